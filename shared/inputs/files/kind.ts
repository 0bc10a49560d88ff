import { Refused } from '../../base/errors.ts';
import { daysLeft } from '../../bookmarks/days.ts';
import type { FilesPosition } from '../../bookmarks/position.ts';
import { resetCommand, setCommand } from '../../bookmarks/refusals.ts';
import { using } from '../../connectors/connectors.ts';
import type { FilesInput } from '../../project/model.ts';
import { templatesFor } from '../../project/templates.ts';
import { mentions } from '../../project/variables.ts';
import { takesFilesAway } from '../../staging/flow.ts';
import { appendToLedger, Ledger } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { InputKind, InputOutcome } from '../input.ts';
import { wasEdited } from '../source-note.ts';
import { deletedMessages, reloadedMessages } from './changed-files.ts';
import { explainFile } from './explain-file.ts';
import { settingsMark } from './file-fate.ts';
import type { FetchedFile, FilesContext, FilesResult, FilesShare, FilesWork } from './files-work.ts';
import { filledPlace, listMatching } from './find-files.ts';
import { loadFiles } from './load-files.ts';
import { lookBackOnceSet, lookedBack } from './look-back.ts';
import { otherValuesFiles } from './other-values.ts';
import { deferredMessages, noFiles, planFiles } from './plan-files.ts';
import { unsettledFiles, withRowsKept } from './read-back.ts';
import { hasReadMore, withRowsAsDelivered } from './rewind.ts';
import { filesNow, unite } from './set-position.ts';

const PATHS_SHOWN = 100;

export const filesInput: InputKind<FilesInput, FilesPosition, FilesWork, FilesShare, FilesResult, number> = {
  wording: { holds: 'a list of files', resetTo: 'read every file again', afterReset: 'reads every file again' },
  plan: planFiles,
  load: loadFiles,

  async positionAfter(context, work, results) {
    const fetched = results.flatMap((result) => result.files);
    if (work.readBack !== undefined)
      return { moved: false, after: await withRowsKept(context, work.before, fetched), messages: [] };
    const deleted = work.deleted?.files.map(({ path }) => path) ?? [];
    const changed = results.flatMap((result) => result.changed);
    const read = fetched.filter((file) => file.bad === undefined);
    const deferred = work.deferred || changed.length > 0;
    const outcome: InputOutcome = {
      moved: context.remembers && read.length + deleted.length > 0,
      files: read.map(({ path, name, size, modifiedAt, tag, hash }) => ({ path, name, size, modifiedAt, tag, hash })),
      deferred,
      missed: deferred && isReadOnce(context.input),
      suggestedColumns: results.find((result) => result.suggestedColumns !== undefined)?.suggestedColumns,
      messages: [
        ...results.flatMap((result) => result.messages),
        ...reloadedMessages(
          context.input,
          read.filter((file) => file.reloaded || file.replaces).map(({ path }) => path),
        ),
        ...deletedMessages(deleted),
        ...deferredMessages(changed, 'changed or removed during the run'),
      ],
    };
    const allFetched = changed.length === 0 && !results.some((result) => result.withheld);
    return context.remembers
      ? { ...outcome, after: await positionOnceRead(context, work, fetched, allFetched) }
      : outcome;
  },

  async forecast(_context, { shares }) {
    const files = shares.flat();
    return { files: files.length, paths: files.slice(0, PATHS_SHOWN).map(({ path }) => path) };
  },

  check: (context) =>
    using(context.connectors.files(context.endpoint), async (store) => {
      for await (const page of listMatching(context, store, undefined)) if (page.length > 0) return [];
      return [{ ...noFiles(context, store), level: 'warning' }];
    }),

  async positionAt({ subject }) {
    throw new Refused('WRONG_KIND_OF_VALUE', `${subject.input} remembers files, and has no position to set`, {
      hint: `Use "${setCommand(subject, '--latest')}", --modified-before TIME, or "${resetCommand(subject)}".`,
    });
  },

  async positionOnceSet({ position }, before, state, scope) {
    // A file that was really read keeps the run that read it, so the old ledger comes last.
    const united = await unite(state, scope, before === undefined ? [position] : [position, before]);
    const lookBack = lookBackOnceSet(position.lookBack, before?.lookBack);
    return { ...united, source: position.source, days: position.days, lookBack };
  },

  positionOnceRewound: withRowsAsDelivered,
  isPast: hasReadMore,
  unsettled: unsettledFiles,
  explain: explainFile,
  positionNow: filesNow,
  unite,
  show: ({ files }) => ({ files }),
  objectsOf: ({ segments }) => segments.map(({ object }) => object),
  parsePosition: async (json) => (await import('./position-schema.ts')).positionSchema.parse(json),
  isWhole: async (state, { segments, files }) => (await new Ledger(state, segments).countFiles()) === files,
  files: {
    countIn: (share) => share.length,
    pathsIn: ({ files }) => files.map(({ path }) => path),
    leaving({ before, source, deleted = { files: [], isEmptied: false } }, results) {
      const read = results.flatMap(({ files }) => files).filter(({ bad }) => bad === undefined);
      const changed = read.flatMap(({ path, replaces }) =>
        replaces ? { path, kept: replaces, isDeleted: false } : [],
      );
      const files = [...changed, ...deleted.files.map((file) => ({ ...file, isDeleted: true }))];
      return { files, isEmptied: deleted.isEmptied, isEdited: wasEdited(before?.source, source) };
    },
    versions: (state, { segments }, after) => new Ledger(state, segments).paths(after),
    listed: (work) => work.listed,
    place: filledPlace,
  },
};

/** With no bookmark, files that are named for a session or its day are looked at by no later run. */
function isReadOnce(input: FilesInput): boolean {
  const names = ['session_time', 'last_session_time', 'date'];
  return !input.bookmark && names.some((name) => templatesFor(input, 'files').some((path) => mentions(path, name)));
}

async function positionOnceRead(
  context: FilesContext,
  { before, source, days, lookBack, complete, retagged, deleted, replaced }: FilesWork,
  fetched: FetchedFile[],
  allFetched: boolean,
): Promise<FilesPosition | undefined> {
  const others = await otherValuesFiles(context, replaced);
  if (before === undefined && days === undefined && fetched.length + others.entries.length === 0) return undefined;
  const settings = settingsMark(context.input);
  const taken = takesFilesAway(context) || undefined;
  const gone = (deleted?.files ?? []).map(
    ({ path }): LedgerEntry => ({ path, version: 'none', run: context.run, only: true, removed: true }),
  );
  const entries = fetched.map(
    ({ path, tag, size, hash, contents, text, lastRejected, trusted, bad, replaces, keptAs }): LedgerEntry => ({
      path,
      version: hash ?? tag,
      run: context.run,
      tag: trusted ? tag : undefined,
      size,
      hash: contents,
      text,
      lastRejected,
      ...(bad === undefined
        ? { only: replaces && true, kept: keptAs === undefined ? undefined : [keptAs], taken }
        : { bad: { settings, reason: bad } }),
    }),
  );
  return {
    kind: 'files',
    segments: await appendToLedger(context, context.scope, before?.segments ?? [], [
      ...others.entries,
      ...retagged,
      ...entries,
      ...gone,
    ]),
    files:
      (before?.files ?? others.files) +
      fetched.filter((file) => file.bad === undefined && file.again !== true).length -
      gone.length,
    source,
    days: days && (complete && allFetched ? daysLeft(days) : days),
    lookBack: lookBack && days && complete && allFetched ? lookedBack(context, lookBack, days) : lookBack,
  };
}
