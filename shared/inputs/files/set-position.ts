import { inOrder } from '../../base/in-order.ts';
import type { Instant, Scope } from '../../base/scope.ts';
import { daysLeft } from '../../bookmarks/days.ts';
import type { Days, FilesPosition } from '../../bookmarks/position.ts';
import { using } from '../../connectors/connectors.ts';
import { contentHash } from '../../connectors/files/content-hash.ts';
import { FileChanged } from '../../connectors/files/file-store.ts';
import { appendToLedger, Ledger, mergeSegments } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { State } from '../../state/state.ts';
import { mayGrowUnseen } from './earlier-versions.ts';
import { trustedTags } from './file-fate.ts';
import type { FilesContext } from './files-work.ts';
import { daysToList, filesSource, listMatching } from './find-files.ts';
import { lookBackFromNow } from './look-back.ts';

/** A union of more segments than this is merged, to keep heads small and look-ups quick. */
const MOST_SEGMENTS = 12;

export function filesNow(context: FilesContext, left?: Days, modifiedBefore?: Instant): Promise<FilesPosition> {
  return using(context.connectors.files(context.endpoint), async (store) => {
    const days = daysToList(context, left);
    const entries: LedgerEntry[] = [];
    for await (const page of listMatching(context, store, days)) {
      const chosen = page.filter(({ modifiedAt }) => modifiedBefore === undefined || modifiedAt < modifiedBefore);
      const marked = inOrder(chosen, async (file): Promise<LedgerEntry[]> => {
        const tag = trustedTags(store, context.clock.now())(file);
        try {
          const version = store.tagResolution === undefined ? file.tag : await contentHash(store.read(file));
          const hash = mayGrowUnseen(version, file, context.clock.now())
            ? await contentHash(store.read(file))
            : undefined;
          return [{ path: file.path, version, run: context.run, tag, size: file.size, hash, skipped: true }];
        } catch (error) {
          if (error instanceof FileChanged) return [];
          throw error;
        }
      });
      for await (const entry of marked) entries.push(...entry);
    }
    const segments = await appendToLedger(context, context.scope, [], entries);
    return {
      kind: 'files',
      segments,
      files: entries.length,
      source: filesSource(context),
      days: days && (modifiedBefore === undefined ? daysLeft(days) : days),
      lookBack: days && lookBackFromNow(context, days),
    };
  });
}

/** Every file that any of the ledgers has read. */
export async function unite(state: State, scope: Scope, ledgers: FilesPosition[]): Promise<FilesPosition> {
  const distinct = [...new Map(ledgers.flatMap(({ segments }) => segments).map((one) => [one.object, one])).values()];
  const segments = distinct.length > MOST_SEGMENTS ? await mergeSegments(state, scope, distinct) : distinct;
  const days = ledgers
    .flatMap((ledger) => (ledger.days === undefined ? [] : [ledger.days.from, ledger.days.to]))
    .sort();
  const [from, to] = [days[0], days.at(-1)];
  const files = await new Ledger(state, segments).countFiles();
  return { kind: 'files', segments, files, days: from === undefined || to === undefined ? undefined : { from, to } };
}
