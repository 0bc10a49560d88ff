import { afterAll, describe, expect, it } from 'vitest';
import { workbookOf } from './archives.ts';
import { openBench } from './reading.ts';

const bench = await openBench();
afterAll(() => bench.close());

const lines = (rows, delimiter) => rows.map((row) => `${row.join(delimiter)}\n`).join('');
const padded = (rows) => {
  const width = Math.max(...rows.map(({ length }) => length));
  return rows.map((row) => Array.from({ length: width }, (_, cell) => row[cell] ?? ''));
};

const LABELS = [
  ['Exported by', 'A. Name'],
  ['Period', 'March'],
];
const NAMES = ['name', 'city', 'role', 'team', 'qty'];
const TABLE = [NAMES, ['Ann', 'Oslo', 'cook', 'red', 5], ['Bo', 'Rome', 'clerk', 'blue', 7]];
const WORDS = TABLE.map((row) => row.slice(0, 4));
const NARROW = TABLE.map((row) => [row[0], row[4]]);

describe.each([
  ['a sheet', (rows) => ({ 'a.xlsx': workbookOf({ Data: rows }) })],
  ['CSV', (rows) => ({ 'a.csv': lines(rows, ',') })],
  ['CSV saved from a sheet', (rows) => ({ 'a.csv': lines(padded(rows), ',') })],
  ['CSV with semicolons', (rows) => ({ 'a.csv': lines(padded(rows), ';') })],
])('in %s', (_, fileOf) => {
  const rowsOf = async (rows, settings) => (await bench.read(fileOf(rows), settings)).rows;

  it.each([
    [2024, 2025],
    [2026, 2025],
    ['2025-12', '2026-01'],
  ])('takes %j and %j for names, unless such values stand below them', async (first, second) => {
    const header = ['city', first, second];
    expect((await rowsOf([header, ['Oslo', 1, 2]])).flatMap(Object.values).sort()).toEqual(['1', '2', 'Oslo']);
    expect((await bench.refusal(fileOf([header, ['Oslo', first, second]]))).hint).toContain('`header');
  });

  it('takes no years for names that are not successive', async () => {
    const rows = [
      ['Oslo', 1999, 2025],
      ['Rome', 1, 2],
    ];
    expect((await bench.refusal(fileOf(rows))).hint).toContain('`header');
  });

  it('finds the header under labels and their values', async () => {
    expect(await rowsOf([...LABELS, ...TABLE])).toEqual(await rowsOf(TABLE));
    expect(await rowsOf([...LABELS, [], ...WORDS])).toEqual(await rowsOf(WORDS));
  });

  it.each([
    ['a table of words', LABELS, WORDS],
    ['a table of their own width', [...LABELS, []], NARROW],
    [
      'a header of years',
      LABELS,
      [
        ['city', 2025, 2026, 2027],
        ['Oslo', 1, 2, 3],
      ],
    ],
    ['a table, side by side', [['Exported by', 'A. Name', null, 'Period', 'March']], TABLE],
    [
      'a table, as another table',
      [...NARROW, []],
      [
        ['city', 'size'],
        ['Oslo', 3],
      ],
    ],
  ])('stops at labels above %s, until `header` is set', async (_, titles, table) => {
    const rows = [...titles, ...table];
    expect((await bench.refusal(fileOf(rows))).hint).toContain('`header');
    expect(await rowsOf(rows, { header: titles.length + 1 })).toEqual(await rowsOf(table, { header: 1 }));
  });

  it.each([5, '2026-01-05', '$5.00', 'ann@example.com'])('takes no row with %j for a header', async (value) => {
    const rows = [
      ['Ann', value],
      ['Bo', value],
    ];
    expect(await bench.refusal(fileOf(rows))).toMatchObject({ line: 1 });
    expect(await rowsOf(rows, { header: false, columns: { name: 'text', value: 'text' } })).toHaveLength(2);
    expect(await rowsOf(rows, { header: 1 })).toHaveLength(1);
  });

  it.each([
    [[['Total', null, null, null, 12]], 1],
    [[[null, null, null, 'GRAND TOTAL:', '$12.00']], 1],
    [
      [
        ['Subtotal', null, null, null, 12],
        ['Total', null, null, null, 12],
        ['Printed today', null, null, null, null],
      ],
      3,
    ],
  ])('stops at the total %j, until `footer` is set', async (end, footer) => {
    const rows = [...TABLE, ...end];
    const refusal = await bench.refusal(fileOf(rows));
    expect(refusal).toMatchObject({ line: 4, hint: expect.stringContaining(`\`footer: ${footer}\``) });
    expect(await rowsOf(rows, { footer })).toEqual(await rowsOf(TABLE));
    expect(await rowsOf(rows, { footer: 0 })).toHaveLength(2 + footer);
  });

  it('stops where a table with its columns in another order is joined on', async () => {
    const rows = [...TABLE, ...TABLE.map((row) => row.toReversed())];
    expect(await bench.refusal(fileOf(rows), { onBadRow: 'reject' })).toMatchObject({ line: 4 });
    expect(await rowsOf(rows, { header: 1 })).toHaveLength(5);
  });

  it('loads rows that are merely called Total', async () => {
    expect(await rowsOf([...NARROW, ['Total', 3], ['Cy', 4]])).toHaveLength(4);
    expect(await rowsOf([...TABLE, ['Total', 'Paris', 'oil', 'red', 3]])).toHaveLength(3);
  });
});
