import { hash } from 'node:crypto';
import { chunk, groupBy } from 'es-toolkit';
import { inGroups } from '../../../base/in-groups.ts';
import { uploadOf } from '../../../connectors/files/file-store.ts';
import {
  buildManifest,
  type ContentFile,
  type Entry,
  type Manifest,
  manifestListBytes,
  total,
} from '../../../formats/iceberg/manifests.ts';
import { currentSnapshot, type Metadata, type TableSnapshot, withSnapshot } from '../../../formats/iceberg/metadata.ts';
import { filesOf } from './live-rows.ts';
import type { IcebergTable, ReadManifest, TableState } from './table.ts';

export interface FileChanges {
  operation: 'append' | 'overwrite' | 'replace';
  added: ContentFile[];
  removed: ContentFile[];
  /** More for the snapshot's summary. */
  summary?: Record<string, string>;
}

/** `unknown`: it may have taken effect, and so much has happened since that the table no longer shows it. */
export type CommitResult = 'won' | 'lost' | 'unknown';

/** Dogear's files from before this time are removed unless a snapshot has them, so none may be added any more. */
export const SWEPT_BEFORE = 'dogear.swept-before';

const FULL_MANIFEST = 1000;
const MOST_SMALL_MANIFESTS = 4;

export function sweptBefore(metadata: Metadata): number {
  return Number(metadata.properties?.[SWEPT_BEFORE] ?? 0);
}

/** A time for the next commit and its files. It never goes back, whatever the writers' clocks say. */
export function nextTime({ context }: IcebergTable, metadata: Metadata): number {
  return Math.max(Date.parse(context.clock.now()), metadata['last-updated-ms'] + 1, sweptBefore(metadata));
}

export function removesOldMetadata({ properties }: Metadata): boolean {
  return properties?.['write.metadata.delete-after-commit.enabled'] === 'true';
}

/** Puts `next` in the place of `base`. False doesn't prove that it failed. */
export async function commitMetadata(table: IcebergTable, base: TableState, next: Metadata): Promise<boolean> {
  const { version, metadata } = base;
  const last = version && { 'metadata-file': version.address, 'timestamp-ms': metadata['last-updated-ms'] };
  const log = [...(metadata['metadata-log'] ?? []), ...(last ? [last] : [])];
  const dropped = log.splice(
    0,
    log.length - Math.max(1, Number(next.properties?.['write.metadata.previous-versions-max']) || 100),
  );
  const time = Math.max(nextTime(table, metadata), next['last-updated-ms'], sweptBefore(next));
  if (!(await table.pointer.swap(version, { ...next, 'last-updated-ms': time, 'metadata-log': log }))) return false;
  // Whatever stays is removed by a later sweep.
  for (const old of removesOldMetadata(next) ? dropped : [])
    await table.folder.remove(old['metadata-file']).catch(() => undefined);
  return true;
}

/** Commits `next` with one more snapshot. */
export async function commitSnapshot(
  table: IcebergTable,
  base: TableState,
  next: Metadata,
  changes: FileChanges,
): Promise<CommitResult> {
  const { folder, context } = table;
  const time = nextTime(table, base.metadata);
  // Short enough for a double, so that any JSON reader keeps it exact.
  const id = hash('sha256', context.randomId(), 'buffer').readUIntBE(0, 6) + 1;
  const sequence = base.metadata['last-sequence-number'] + 1;
  const before = await table.manifests(base.metadata);
  const { kept, regrouped } = planManifests(before, changes, { snapshotId: id, sequence, fileSequence: sequence });

  const written: string[] = [];
  const write = async (name: string, bytes: Buffer): Promise<string> => {
    written.push(folder.addressOf(name));
    return folder.write(name, uploadOf(bytes));
  };
  const fresh: Manifest[] = [];
  await inGroups([...regrouped.entries()], async ([index, entries]) => {
    const name = `manifests/${folder.newId(time)}.avro`;
    const { bytes, manifest } = await buildManifest(next, { id, sequence }, folder.addressOf(name), entries);
    await write(name, bytes);
    fresh[index] = manifest;
  });
  const header = {
    'snapshot-id': id,
    'parent-snapshot-id': currentSnapshot(base.metadata)?.['snapshot-id'],
    'sequence-number': sequence,
    'timestamp-ms': time,
    'schema-id': next['current-schema-id'],
    summary: summaryOf(before, changes),
  };
  const list = await manifestListBytes(header, [...fresh, ...kept]);
  const snapshot: TableSnapshot = {
    ...header,
    'manifest-list': await write(`manifests/snap-${folder.newId(time)}.avro`, list),
  };
  if (await commitMetadata(table, base, withSnapshot(next, snapshot))) return 'won';

  // Only one snapshot ever gets a sequence number.
  const { metadata: now } = await table.load();
  const holder = now.snapshots?.find((each) => each['sequence-number'] === sequence);
  if (holder?.['snapshot-id'] === id) {
    await table.pointer.announce?.();
    return 'won';
  }
  if (holder === undefined && now['last-sequence-number'] >= sequence) return 'unknown';
  await inGroups(written, (address) => folder.remove(address));
  return 'lost';
}

/** Writes again the manifests that lose a file, and gathers small ones, so that there are never many. */
function planManifests(
  before: ReadManifest[],
  { added, removed }: FileChanges,
  own: Omit<Entry, 'status' | 'file'>,
): { kept: Manifest[]; regrouped: [Entry, ...Entry[]][] } {
  const going = new Set(removed.map(({ address }) => address));
  const kindOf = ({ file }: Entry): string => `${file.content} ${file.specId}`;
  const live = before.filter(({ entries }) => entries.length > 0);
  const small = live.filter(({ entries }) => entries.length < FULL_MANIFEST / 2);
  const crowds = Object.values(groupBy(small, ({ entries }) => kindOf(entries[0] as Entry)));
  const rewritten = new Set([
    ...crowds.filter((crowd) => crowd.length >= MOST_SMALL_MANIFESTS).flat(),
    ...live.filter(({ entries }) => entries.some(({ file }) => going.has(file.address))),
  ]);
  const carried = (entry: Entry): Entry =>
    going.has(entry.file.address)
      ? { ...entry, status: 'deleted', snapshotId: own.snapshotId }
      : { ...entry, status: 'existing' };
  const entries = [
    ...[...rewritten].flatMap((manifest) => manifest.entries.map(carried)),
    ...added.map((file): Entry => ({ ...own, status: 'added', file })),
  ];
  return {
    kept: live.filter((manifest) => !rewritten.has(manifest)).map(({ manifest }) => manifest),
    regrouped: Object.values(groupBy(entries, kindOf)).flatMap((alike) => chunk(alike, FULL_MANIFEST) as [Entry][]),
  };
}

function summaryOf(
  before: ReadManifest[],
  { operation, added, removed, summary }: FileChanges,
): Record<string, string> {
  const measures = (files: ContentFile[]): number[] => {
    const { data = [], deletes = [] } = groupBy(files, ({ content }) => content);
    return [data.length, total(data, 'rows'), deletes.length, total(deletes, 'rows'), total(files, 'size')];
  };
  const [had, gained, lost] = [before.flatMap(({ entries }) => filesOf(entries)), added, removed].map(measures);
  const counts = ['data-files', 'records', 'delete-files', 'position-deletes', 'files-size'].flatMap((name, index) => {
    const [earlier = 0, more = 0, fewer = 0] = [had?.[index], gained?.[index], lost?.[index]];
    const changes = [
      [`added-${name}`, more],
      [`${index < 2 ? 'deleted' : 'removed'}-${name}`, fewer],
    ];
    return [...changes.filter(([, count]) => count !== 0), [`total-${name}`, earlier + more - fewer]];
  });
  return {
    operation,
    ...summary,
    ...Object.fromEntries(counts.map(([name, count]) => [name, String(count)])),
    'total-equality-deletes': '0',
  };
}
