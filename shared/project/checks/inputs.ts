import { own } from '../../base/maps.ts';
import type { FilesInput, LogInput, ReadSettings, RowsBookmark, RowsInput, WindowInput } from '../model.ts';
import { declaredKey, modeOf } from '../output-place.ts';
import type { Place } from '../reading/findings.ts';
import type { PipelineDraft } from '../reading/read-pipeline.ts';
import { changesByRun, namesIn, sourceOf, templatesFor } from '../templates.ts';

/** The formats that each setting means something for. */
const FORMATS_OF: Partial<Record<keyof ReadSettings, ReadSettings['format'][]>> = {
  delimiter: ['csv', 'tsv'],
  encoding: ['csv', 'tsv', 'json', 'jsonl'],
  header: ['csv', 'tsv', 'xlsx'],
  footer: ['csv', 'tsv', 'xlsx'],
  sheet: ['xlsx'],
  records: ['json', 'jsonl'],
};

export function checkInputs(draft: PipelineDraft): void {
  const { pipeline, nodes, place } = draft;
  for (const input of Object.values(pipeline.inputs)) {
    const here = place.node('inputs', input.name);
    if (input.kind === 'files') checkFiles(input, here);
    else if (input.kind === 'window') checkWindow(input, here);
    else if (input.kind === 'log') checkLog(input, draft, here);
    else if (input.bookmark !== undefined) {
      checkRows(input, input.bookmark, here);
      noteUnseenUpdates(input, input.bookmark, draft, here);
    }
  }
  for (const { section, name } of nodes) {
    if ((section !== 'inputs' && section !== 'filters') || nodes.some(({ from }) => from === name)) continue;
    const hint = `Add an output with "from: ${name}". Live runs are refused while a bookmarked input leads to no output or action.`;
    place.node(section, name).warn('UNUSED_NODE', 'feeds no output', hint);
  }
}

function checkRows(input: RowsInput, bookmark: RowsBookmark, place: Place): void {
  const { columns, startFrom = [], lookback } = bookmark;
  const here = place.at('bookmark');
  if (input.query !== undefined && columns.length === 0) {
    place.lacks('a bookmark "column", as a query has no key to follow', 'Name it, as in "bookmark: { column: id }".');
  }
  if (new Set(columns).size < columns.length) {
    here.at('columns').error('BAD_SETTING', 'names a bookmark column twice', 'Name each column once.');
  }
  if (startFrom.length > Math.max(1, columns.length)) {
    const hint = 'Give one value for each bookmark column, or just for the first.';
    here.at('startFrom').error('BAD_SETTING', 'has more "startFrom" values than bookmark columns', hint);
  }
  if (bookmark.redeliver && lookback === undefined) {
    here
      .key('redeliver')
      .warn('NO_EFFECT', 'has "redeliver" but no "lookback" span to deliver again', 'Add a "lookback".');
  }
}

/** Only the source can tell which column would do better, so `check --connect` says more. */
function noteUnseenUpdates(
  input: RowsInput,
  { columns }: RowsBookmark,
  { pipeline }: PipelineDraft,
  place: Place,
): void {
  const merge = Object.values(pipeline.outputs).find(
    (output) =>
      sourceOf(pipeline, output.from) === input &&
      modeOf(output) === 'merge' &&
      columns.every((name) => declaredKey(output).includes(name)),
  );
  if (merge === undefined || input.query !== undefined) return;
  const hint = 'Bookmark a column that every update sets, or on PostgreSQL use "bookmark: { log: true }".';
  place
    .key('bookmark')
    .note('UPDATES_UNSEEN', `has a bookmark on its key, so updated rows never reach ${merge.name}`, hint);
}

function checkLog(input: LogInput, { pipeline, connections }: PipelineDraft, place: Place): void {
  const refuse = (text: string, hint: string): void => place.key('bookmark').error('BAD_SETTING', text, hint);
  const all = Object.values(own(connections, input.connection)?.connection?.settings ?? {});
  const other = all.find(({ type }) => type !== 'postgres');
  if (other !== undefined) {
    const text = `follows a log, which needs PostgreSQL, and ${input.connection} is of the type ${other.type}`;
    refuse(text, 'Bookmark a column, and add "deletes: compare".');
  }
  const varying = [...namesIn(...templatesFor(input, 'table'))].find(
    (name) => changesByRun(name) || own(pipeline.parameters, name),
  );
  if (varying !== undefined) refuse(`follows one table's log, but its name holds \${${varying}}`, 'Name one table.');
  else if (pipeline.splitBy.length > 0) {
    const text = `follows a log, which can't keep a place for each value of \${${pipeline.splitBy[0]}}`;
    refuse(text, 'Use a filter and an output for each value, or "forEach".');
  }
}

function checkFiles({ read, folder, file, exclude }: FilesInput, place: Place): void {
  for (const [key, formats] of Object.entries(FORMATS_OF)) {
    if (read.format === undefined || formats.includes(read.format)) continue;
    if (read[key as keyof ReadSettings] === undefined) continue;
    place.key(key).error('FORMAT_MISMATCH', `has "${key}", which ${read.format} files have no use for`, 'Remove it.');
  }
  if (read.format === 'raw' && (exclude.length > 0 || Object.keys(read.columns).length > 0)) {
    const key = exclude.length > 0 ? 'exclude' : 'columns';
    place
      .key(key)
      .error('FORMAT_MISMATCH', `has "${key}", but raw files are never opened`, 'Remove it, or "format: raw".');
  }
  for (const [key, name] of Object.entries({ folder, file })) {
    if (!name?.includes('*')) continue;
    place.at(key).warn('GLOB_IN_NAME', `has a * in "${key}", which is taken literally`, 'Put wildcards in "pattern".');
  }
}

function checkWindow(input: WindowInput, place: Place): void {
  const { request, bookmark } = input;
  if (request.system !== 'http' || bookmark?.window !== 'time' || place.hasErrors()) return;
  const names = namesIn(...templatesFor(input, 'request'));
  if (names.has('window_start') && names.has('window_end')) return;
  const hint = 'Put ${window_start} and ${window_end} in "search", "path" or "body".';
  const here = place.key('bookmark');
  if (!names.has('window_start')) {
    here.error('WINDOW_NOT_SENT', 'never sends ${window_start}, so every run would load the same records', hint);
  } else if (bookmark.lookback === undefined) {
    const orKey = `${hint} If the API takes no end, name its records' "key".`;
    here.error('WINDOW_NOT_SENT', 'never sends ${window_end}, so the newest records would load twice', orKey);
  }
}
