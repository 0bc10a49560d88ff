import { Refused } from '../base/errors.ts';
import type { Instant } from '../base/scope.ts';
import { daysLeft } from '../bookmarks/days.ts';
import type { Days, FilesPosition, Position } from '../bookmarks/position.ts';
import { setCommand } from '../bookmarks/refusals.ts';
import { using } from '../connectors/connectors.ts';
import { contentHash } from '../connectors/files/content-hash.ts';
import { FileChanged } from '../connectors/files/file-store.ts';
import type { FilesInput } from '../project/model.ts';
import { appendToLedger } from '../state/ledger/ledger.ts';
import type { LedgerEntry } from '../state/ledger/segment.ts';
import { mayGrowUnseen } from './files/earlier-versions.ts';
import { trustedTag } from './files/file-fate.ts';
import { daysToList, listMatching } from './files/find-files.ts';
import { inOrder } from './files/in-order.ts';
import { filesSource } from './files/plan-files.ts';
import type { InputContext } from './input.ts';
import { rowsNow } from './rows/rows-now.ts';
import { positionAfter } from './set-position.ts';

/** The position of a start from now: what the source holds counts as read. */
export async function positionNow(context: InputContext, modifiedBefore?: Instant, left?: Days): Promise<Position> {
  const { input } = context;
  if (input.kind === 'files') return filesNow({ ...context, input }, modifiedBefore, left);
  if (modifiedBefore !== undefined) {
    throw new Refused('WRONG_KIND_OF_VALUE', `${input.name} reads no files, so --modified-before doesn't apply`, {
      hint: `Use "${setCommand(context.subject)}", or --latest.`,
    });
  }
  return input.kind === 'window' ? positionAfter(context, [context.clock.now()]) : rowsNow({ ...context, input }, left);
}

function filesNow(
  context: InputContext<FilesInput>,
  modifiedBefore: Instant | undefined,
  left: Days | undefined,
): Promise<FilesPosition> {
  return using(context.connectors.files(context.endpoint), async (store) => {
    const days = daysToList(context, left);
    const entries: LedgerEntry[] = [];
    for await (const page of listMatching(context, store, days)) {
      const chosen = page.filter(({ modifiedAt }) => modifiedBefore === undefined || modifiedAt < modifiedBefore);
      const marked = inOrder(chosen, async (file): Promise<LedgerEntry[]> => {
        const tag = trustedTag(store, file, context.clock.now());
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
      lookBack: days && { since: days.from },
    };
  });
}
