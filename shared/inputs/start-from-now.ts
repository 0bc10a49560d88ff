import { daysLeft } from '../bookmarks/days.ts';
import { Refused } from '../bookmarks/errors.ts';
import type { Days, EdgeRef, FilesPosition, Position, RowsPosition } from '../bookmarks/position.ts';
import { setCommand } from '../bookmarks/refusals.ts';
import type { Instant } from '../bookmarks/scope.ts';
import { between } from '../bookmarks/spans.ts';
import { using } from '../connectors/connectors.ts';
import type { Selection } from '../connectors/databases/database.ts';
import { contentHash } from '../connectors/files/content-hash.ts';
import { FileChanged } from '../connectors/files/file-store.ts';
import type { FilesInput, RowsBookmark, RowsInput } from '../project/model.ts';
import { Edge } from '../state/edge.ts';
import { appendToLedger } from '../state/ledger.ts';
import type { LedgerEntry } from '../state/segment.ts';
import { mayGrowUnseen } from './files/earlier-versions.ts';
import { trustedTag } from './files/file-fate.ts';
import { daysToList, listMatching } from './files/find-files.ts';
import { inOrder } from './files/in-order.ts';
import { filesSource } from './files/plan-files.ts';
import type { InputContext } from './input-reader.ts';
import { comparedColumns } from './rows/comparison.ts';
import { eachFingerprint } from './rows/csv-records.ts';
import { checkEdgeSize, saveEdge } from './rows/load-rows.ts';
import { openRows } from './rows/open-rows.ts';
import { survey } from './rows/survey.ts';
import { positionAfter, setAt } from './set-position.ts';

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

function rowsNow(context: InputContext<RowsInput>, left: Days | undefined): Promise<RowsPosition> {
  const bookmark = context.input.bookmark as RowsBookmark;
  return using(context.connectors.database(context.endpoint), async (database) => {
    const opened = await openRows(context, database, left);
    const rows = database.source(opened.request);
    const { largest, ahead } = await survey(rows, {
      before: { floor: null, top: null },
      bookmark,
      cursor: opened.cursor,
      within: [],
    });
    const compared = comparedColumns(context.input, opened);
    const remember = async (selection: Selection): Promise<EdgeRef | undefined> => {
      checkEdgeSize(await rows.count(selection));
      const edge = new Edge();
      await eachFingerprint(rows, selection, compared, (fingerprint) => edge.add(fingerprint));
      return saveEdge(context, { compared }, edge);
    };
    const loadsNulls = bookmark.nulls === 'load' && opened.cursor.some(({ nullable }) => nullable);
    return {
      ...setAt(opened, largest),
      ahead,
      edge: ahead && (await remember(between(ahead.from, ahead.to))),
      nullEdge: loadsNulls ? await remember('nulls') : undefined,
    };
  });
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
    };
  });
}
