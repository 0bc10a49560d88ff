import type { RunView } from '../../shared/admin/operations.ts';
import { counted } from '../../shared/base/messages.ts';
import { shellWord } from '../../shared/base/scope.ts';
import { dim, green, indented, red, table, yellow } from './text.ts';

/** In place of a verify's status, as "succeeded" would be taken to mean that the outputs are right. */
export function findingOf({ verdicts = {} }: RunView): string {
  return Object.values(verdicts).every(({ equal }) => equal) ? green('found no differences') : red('found differences');
}

/** A line for each output that was compared, and then a few of its rows that differ. */
export function verdictLines({ job, status, verdicts = {}, differences = {}, outputs }: RunView): string[] {
  // A repair's verdicts are from before it mended anything.
  const unequal = job === 'repair' && status === 'succeeded' ? yellow('differed') : red('differs');
  const rows = Object.entries(verdicts).map(([name, found]) => {
    const counts = (['missing', 'extra', 'different', 'unchecked'] as const)
      .filter((what) => found[what] > 0)
      .map((what) => counted(found[what], what, what));
    const size = found.equal ? counted(found.source, 'row') : `${counted(found.source, 'row')} in the source`;
    return [name, found.equal ? green('equal') : unequal, [size, ...counts].join(', '), outputs[name]?.location ?? ''];
  });
  return table(rows).flatMap((line, index) => {
    const shown = (differences[rows[index]?.[0] ?? ''] ?? []).map(({ what, key, columns }) => [
      what,
      Object.entries(key)
        .map(([name, value]) => `${name}=${value === null ? dim('NULL') : shellWord(value)}`)
        .join(' '),
      columns === undefined ? '' : `in ${columns.join(', ')}`,
    ]);
    return [line, ...indented(table(shown))];
  });
}
