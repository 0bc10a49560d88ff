import { daysLeft } from '../../bookmarks/days.ts';
import type { FilesPosition } from '../../bookmarks/position.ts';
import type { FilesInput } from '../../project/model.ts';
import { appendToLedger } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { InputContext, InputReader, Settled } from '../input.ts';
import { reloadedMessages } from './changed-files.ts';
import { settingsMark } from './file-fate.ts';
import type { FetchedFile, FilesResult, FilesShare, FilesWork } from './files-work.ts';
import { loadFiles } from './load-files.ts';
import { lookedBack } from './look-back.ts';
import { deferredMessages, planFiles } from './plan-files.ts';

const PATHS_SHOWN = 100;

export const filesReader: InputReader<FilesInput, FilesWork, FilesShare, FilesResult, number> = {
  plan: planFiles,
  load: loadFiles,

  async settle(context, work, results) {
    const fetched = results.flatMap((result) => result.files);
    const changed = results.flatMap((result) => result.changed);
    const read = fetched.filter((file) => file.bad === undefined);
    const settled: Settled = {
      moved: context.remembers && read.length > 0,
      files: read.map(({ path, name, size, modifiedAt, tag, hash }) => ({ path, name, size, modifiedAt, tag, hash })),
      deferred: work.deferred || changed.length > 0,
      suggestedColumns: results.find((result) => result.suggestedColumns !== undefined)?.suggestedColumns,
      messages: [
        ...results.flatMap((result) => result.messages),
        ...reloadedMessages(read.filter((file) => file.reloaded).map(({ path }) => path)),
        ...deferredMessages(changed, 'changed or removed during the run'),
      ],
    };
    const allFetched = changed.length === 0 && !results.some((result) => result.withheld);
    return context.remembers
      ? { ...settled, after: await positionOnceRead(context, work, fetched, allFetched) }
      : settled;
  },

  async forecast(_context, { shares }) {
    const files = shares.flat();
    return { files: files.length, paths: files.slice(0, PATHS_SHOWN).map(({ path }) => path) };
  },
};

async function positionOnceRead(
  context: InputContext<FilesInput>,
  { before, source, days, lookBack, complete, retagged }: FilesWork,
  fetched: FetchedFile[],
  allFetched: boolean,
): Promise<FilesPosition | undefined> {
  if (before === undefined && days === undefined && fetched.length === 0) return undefined;
  const settings = settingsMark(context.input);
  const entries = fetched.map(
    ({ path, tag, size, hash, contents, text, lastRejected, trusted, bad }): LedgerEntry => ({
      path,
      version: hash ?? tag,
      run: context.run,
      tag: trusted ? tag : undefined,
      size,
      hash: contents,
      text,
      lastRejected,
      bad: bad === undefined ? undefined : { settings, reason: bad },
    }),
  );
  return {
    kind: 'files',
    segments: await appendToLedger(context, context.scope, before?.segments ?? [], [...retagged, ...entries]),
    files: (before?.files ?? 0) + fetched.filter((file) => file.bad === undefined && file.again !== true).length,
    source,
    days: days && (complete && allFetched ? daysLeft(days) : days),
    lookBack: lookBack && (complete && allFetched ? lookedBack(context, lookBack) : lookBack),
  };
}
