import { createHash } from 'node:crypto';
import { DogearError } from '../../base/errors.ts';
import { type Instant, later } from '../../base/scope.ts';
import { contentHasher, spellDigest } from '../../connectors/files/content-hash.ts';
import { FileChanged, type FileEntry, type FileStore } from '../../connectors/files/file-store.ts';
import type { FilesInput } from '../../project/model.ts';
import { standingVersions } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import { keyHash } from '../../state/stored.ts';
import { digestOf } from './earlier-versions.ts';

/** What the next run does about a file that the input matches. */
export type Fate =
  /** `hash`: its contents were hashed to find this out. */
  | { is: 'new'; hash?: string }
  /** `retag`: the contents are known, but under another tag. */
  | { is: 'known'; entry: LedgerEntry; retag?: string }
  | { is: 'young' | 'changing' };

/** A hash of the settings under which a file was found bad. */
export function settingsMark(input: FilesInput): string {
  return keyHash(JSON.stringify([input.read, input.exclude, input.onBadFile])).slice(0, 12);
}

/** Gives a file's tag if a write after `now` is sure to change it. One in the same tick of the store's clock might not. */
export function trustedTags({ tagResolution }: FileStore, now: Instant): (file: FileEntry) => string | undefined {
  const settled = tagResolution === undefined ? undefined : later(now, -tagResolution);
  return ({ modifiedAt, tag }) => (settled !== undefined && modifiedAt < settled ? tag : undefined);
}

/** The versions that aren't read again. Where new contents replace the old, older contents that come back are new. */
export function knownVersions({ onChangedFile }: FilesInput, versions: LedgerEntry[] = []): LedgerEntry[] {
  const standing = standingVersions(versions);
  if (onChangedFile !== 'replace') return standing;
  return standing.slice(
    Math.max(
      0,
      standing.findLastIndex(({ bad }) => bad === undefined),
    ),
  );
}

export class FateJudge {
  readonly #store: FileStore;
  readonly #now: Instant;
  readonly #settings: string;
  readonly #youngAfter?: Instant;
  readonly #input: FilesInput;

  constructor(input: FilesInput, store: FileStore, now: Instant) {
    const minAge = input.minAge ?? store.defaultMinAge;
    this.#input = input;
    this.#store = store;
    this.#now = now;
    this.#settings = settingsMark(input);
    this.#youngAfter = minAge > 0 ? later(now, -minAge) : undefined;
  }

  /** The fate as far as the listing tells. Undefined if only the contents can. */
  byListing(file: FileEntry, versions: LedgerEntry[] = []): Fate | undefined {
    const known = this.#standing(versions);
    const hashes = this.#store.tagResolution !== undefined;
    const entry = known.find((one) => one.tag === file.tag || one.version === file.tag);
    if (entry !== undefined) return { is: 'known', entry };
    if (this.#youngAfter !== undefined && file.modifiedAt > this.#youngAfter) return { is: 'young' };
    // The same bytes may be uploaded again under another tag. Only an object store's sizes are sure to be true.
    const mayBeKnown = (one: LedgerEntry): boolean =>
      digestOf(one) !== undefined && (hashes || (one.size ?? file.size) === file.size);
    return known.some(mayBeKnown) ? undefined : { is: 'new' };
  }

  async byContents(file: FileEntry, versions: LedgerEntry[] = []): Promise<Fate> {
    try {
      const known = this.#standing(versions);
      const hasher = contentHasher();
      const md5 = known.some((one) => digestOf(one)?.startsWith('md5:')) ? createHash('md5') : undefined;
      for await (const piece of this.#store.read(file)) {
        hasher.update(piece);
        md5?.update(piece);
      }
      const hash = hasher.finish();
      const digests = md5 === undefined ? [hash] : [hash, spellDigest('md5', md5.digest())];
      const entry = known.find((one) => digests.includes(digestOf(one) ?? ''));
      const retag = this.#store.tagResolution === undefined ? file.tag : trustedTags(this.#store, this.#now)(file);
      return entry === undefined ? { is: 'new', hash } : { is: 'known', entry, retag };
    } catch (error) {
      if (error instanceof FileChanged) return { is: 'changing' };
      // Load meets the same fault, and follows `onBadFile`.
      if (error instanceof DogearError && error.code === 'BAD_FILE') return { is: 'new' };
      throw error;
    }
  }

  /** A bad file is tried again once the settings change. */
  #standing(versions: LedgerEntry[]): LedgerEntry[] {
    return knownVersions(this.#input, versions).filter(
      ({ bad }) => bad === undefined || bad.settings === this.#settings,
    );
  }
}
