import { Failed } from '../base/errors.ts';
import type { Output } from '../project/model.ts';
import { named } from './column-types.ts';
import type { Conformed } from './conform.ts';
import type { OutputColumn } from './staged.ts';

/** The columns in the places that `earlier` gave them, with NULL in those no longer filled, and new ones at the end. */
export function inEarlierPlaces(earlier: OutputColumn[], { columns, values }: Conformed): Conformed {
  const placed = [
    ...earlier.map(
      (column) => named(columns, column.name) ?? { ...column, type: 'text' as const, untyped: true as const },
    ),
    ...columns.filter(({ name }) => !named(earlier, name)),
  ];
  return { columns: placed, values: placed.map((column) => values[columns.indexOf(column)] ?? 'NULL::VARCHAR') };
}

/** Loads that go side by side may each have put another new column in the same place. */
export function requireSamePlaces(output: Output, lists: OutputColumn[][], all: OutputColumn[]): void {
  const moved = lists.flatMap((list) => list.filter(({ name }, place) => named(all, name) !== all[place]))[0];
  if (moved === undefined) return;
  throw new Failed(
    'CATALOG_CONFLICT',
    `Column ${moved.name} would not have the same place in all files of ${output.name}`,
    {
      node: output.name,
      hint: 'Nothing was delivered. Set "maxFiles: 1" until the files with new columns are loaded, or use parquet or jsonl.',
    },
  );
}
