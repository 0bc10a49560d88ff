import { columnsBlock } from '../../shared/admin/columns-block.ts';
import type { InputForecast, RunView } from '../../shared/admin/operations.ts';
import { counted } from '../../shared/base/messages.ts';
import type { Sample } from '../../shared/staging/staged.ts';
import { bold, dim, durationText, indented, positionText, table, valuesText, verdict } from './text.ts';
import { findingOf, verdictLines } from './verdicts.ts';

const SAMPLE_ROWS = 5;
const WIDEST_CELL = 32;

export function rowsIn({ inputs }: Pick<RunView, 'inputs'>): number {
  return Object.values(inputs).reduce((sum, { rows }) => sum + (rows ?? 0), 0);
}

export function foundNothing({ inputs }: { inputs: Record<string, InputForecast> }): boolean {
  return Object.values(inputs).every(({ rows, files }) => !rows && !files);
}

export function amount({ rows, files }: { rows: number | null; files?: number }): string {
  if (!files) return rows === null ? 'not counted' : counted(rows, 'row');
  return !rows ? counted(files, 'file') : `${counted(rows, 'row')} in ${counted(files, 'file')}`;
}

export function movement({ before, after }: InputForecast): string {
  if (after == null) return before == null ? '' : `at ${positionText(before)}`;
  const [from, to] = [positionText(before), positionText(after)];
  return from === to ? `at ${to}` : `${from} → ${to}`;
}

export function subjectOf(run: Pick<RunView, 'pipeline' | 'environment' | 'parameters'>): string {
  return [bold(run.pipeline), valuesText(run.parameters), `in ${run.environment}`].filter(Boolean).join(' ');
}

/** A heading, then a line for each node. */
export function runLines(run: RunView): string[] {
  const succeeded = run.status === 'succeeded';
  const took = durationText(run.startedAt, run.endedAt);
  const notes = [
    succeeded && run.mode === 'test' && 'as a Test run, so nothing was written',
    succeeded &&
      run.mode === 'live' &&
      run.batchId === null &&
      run.job === undefined &&
      foundNothing(run) &&
      'with nothing new',
    run.more && run.job === undefined && 'with more to come',
  ].filter(Boolean);
  const status = [
    ...(run.job === undefined ? [] : [run.job]),
    run.job === 'verify' && succeeded ? findingOf(run) : verdict(run.refused ? 'refused' : run.status),
    ...notes,
  ].join(' ');
  const detail = [`run ${run.id}`, run.session && `session ${run.session}`, took].filter(Boolean).join(', ');
  const nodes = [
    ...Object.entries(run.inputs).map(([name, input]) => [
      dim('input'),
      name,
      amount(input),
      succeeded ? movement(input) : '',
    ]),
    ...Object.entries(run.filters).map(([name, filter]) => [dim('filter'), name, amount(filter), '']),
    ...Object.entries(run.outputs).map(([name, output]) => [
      dim('output'),
      name,
      (run.job === 'undo' && succeeded ? 'as it was before' : amount(output)) +
        (output.removed ? `, ${counted(output.removed, 'removed', 'removed')}` : ''),
      output.location,
    ]),
  ];
  const body = run.job === 'verify' ? verdictLines(run) : table(nodes);
  return [`${subjectOf(run)}: ${status} ${dim(`(${detail})`)}`, ...indented(body), ...testLines(run)];
}

function testLines({ samples = {}, inputs }: RunView): string[] {
  // An output usually gets just what its input gave, which is shown once.
  const texts = Object.values(samples).map((sample) => JSON.stringify(sample));
  const shown = Object.entries(samples).filter(
    ([, { rows }], index) => rows.length > 0 && texts.indexOf(texts[index] ?? '') === index,
  );
  const suggested = Object.entries(inputs).filter(([, input]) => Object.keys(input.suggestedColumns ?? {}).length > 0);
  return [
    ...shown.flatMap(([node, { columns, rows }]) => [
      '',
      `First rows of ${bold(node)}:`,
      ...indented(sampleLines({ columns, rows: rows.slice(0, SAMPLE_ROWS) })),
    ]),
    ...suggested.flatMap(([name, { suggestedColumns = {} }]) => [
      '',
      `To give its cells types, add this to input ${bold(name)}:`,
      ...indented(columnsBlock(suggestedColumns)),
    ]),
  ];
}

export function sampleLines({ columns, rows }: Sample): string[] {
  const cell = (value: string | null): string => {
    if (value === null) return dim('NULL');
    return value.length > WIDEST_CELL ? `${value.slice(0, WIDEST_CELL - 1)}…` : value || "''";
  };
  return table(
    rows.map((row) => row.map(cell)),
    columns.map(({ name }) => name),
  );
}
