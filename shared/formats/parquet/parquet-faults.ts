import { damaged, Fault, type Problem } from '../read/fault.ts';

export const INT96_OUT_OF_RANGE: Problem = {
  reason: 'an INT96 time lies too far from the present to be read exactly',
  hint: 'Have the times written as TIMESTAMP_MICROS, or put the column in `exclude`.',
};

/** What a file that isn't damaged may hold, by the words that DuckDB has for it. */
const CAUSES: [words: RegExp, problem: Problem][] = [
  [
    /^Out of Memory Error/,
    {
      reason: 'a row group is too large to hold in memory',
      hint: 'Have it written with smaller row groups, or leave large columns out with `exclude`.',
    },
  ],
  [
    /^[\w ]+: BYTE_STREAM_SPLIT encoding is only supported/,
    {
      reason: "a decimal or other fixed-length column is in the BYTE_STREAM_SPLIT encoding, which can't be read",
      hint: 'Have the column written in another encoding, or put it in `exclude`.',
    },
  ],
  [
    /^[\w ]+: MAP_KEY_VALUE requires two children/,
    {
      reason: "it has a map with keys and no values, which can't be read",
      hint: 'Have the column written as a list.',
    },
  ],
  [
    /^[\w ]+: Invalid string encoding/,
    {
      reason: 'a text column holds bytes that are not valid UTF-8',
      hint: 'Have the column written as binary or as UTF-8, or put it in `exclude`.',
    },
  ],
  [
    /^Not implemented Error/i,
    {
      reason: "it uses a Parquet type or feature that can't be read",
      hint: "Have it written with the writer's default settings.",
    },
  ],
];

/** DuckDB's own words may quote a row, so they are never passed on. */
export function parquetFault({ message }: Error): Fault {
  const problem = CAUSES.find(([words]) => words.test(message))?.[1];
  if (problem !== undefined) return new Fault(problem);
  return damaged('Parquet file', /^[\w ]+ Error/.exec(message)?.[0] ?? 'it could not be decoded');
}
