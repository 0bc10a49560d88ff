import { afterAll, expect, it } from 'vitest';
import { workbookOf, zipOf } from './archives.ts';
import { openBench } from './reading.ts';

const bench = await openBench();
afterAll(() => bench.close());

const book = (rows, options) => ({ 'a.xlsx': workbookOf({ Data: rows }, options) });

it('reads each kind of cell as the text that it stands for', async () => {
  const cells = [
    ['a &amp; "b"_x000D_', 'a & "b"\r'],
    [{ type: 'inlineStr', xml: '<is><r><t>ri</t></r><r><t>ch</t></r><rPh><t>guide</t></rPh></is>' }, 'rich'],
    [{ type: 'str', xml: '<f>A1</f><v>result</v>' }, 'result'],
    [{ type: 'b', xml: '<v>1</v>' }, 'true'],
    [{ type: 'e', xml: '<v>#N/A</v>' }, '#N/A'],
    [0.1 + 0.2, '0.30000000000000004'],
    [{ money: '0.33333333333333331' }, '0.3333333333333333'],
    [{ money: '123456789012345.6' }, '123456789012345.6'],
    [{ money: '1234.5599999999999' }, '1234.56'],
    [{ money: '1.5E-7' }, '0.00000015'],
    [{ money: '9007199254740993' }, '9007199254740993'],
    [{ zip: 501 }, '00501'],
    [{ date: 46027 }, '2026-01-05'],
    [{ date: 1 }, '1900-01-01'],
    [{ custom: 46027 }, '2026-01-05'],
    [{ date: 46027.5 }, '2026-01-05 12:00:00'],
    [{ datetime: '46027.395833333336' }, '2026-01-05 09:30:00'],
    [{ time: '0.99998842592592596' }, '23:59:59'],
    [{ duration: 1.5 }, '36:00:00'],
    [null, null],
  ];
  const { rows } = await bench.read(book([['Key', 'The Value'], ...cells.map(([cell]) => ['k', cell])]));
  expect(rows.map((row) => row.the_value)).toEqual(cells.map(([, text]) => text));
});

it('counts dates from 1904 if the workbook does', async () => {
  expect((await bench.read(book([['day'], [{ date: 44565 }]], { from1904: true }))).rows).toEqual([
    { day: '2026-01-05' },
  ]);
});

it('finds a table under titles and beside empty columns, and gives rows their own numbers', async () => {
  const sheet = [
    [null, 'Sales report'],
    [],
    [null, 'ID', 'Note'],
    [null, 1, 'two\nlines'],
    [],
    [null, 2],
    [null, 3, null, 'stray'],
  ];
  expect((await bench.read(book(sheet), { lineage: true })).rows).toEqual([
    { id: '1', note: 'two\nlines', column_4: null, _file: 'a.xlsx', _line: '4' },
    { id: '2', note: null, column_4: null, _file: 'a.xlsx', _line: '6' },
    { id: '3', note: null, column_4: 'stray', _file: 'a.xlsx', _line: '7' },
  ]);
});

it('applies the decimal mark to text, and never to a stored number', async () => {
  const { rows } = await bench.read(book([['n'], [1.234], ['1.234']]), {
    columns: { n: 'decimal(9,3)' },
    decimal: ',',
  });
  expect(rows).toEqual([{ n: '1.234' }, { n: '1234.000' }]);
  expect(await bench.refusal(book([['k', 'n'], [], ['x', 1.5]]), { columns: { n: 'integer' } })).toMatchObject({
    line: 3,
    column: 2,
  });
});

it('stops if the only rows are on a hidden sheet, until `sheet` says which is meant', async () => {
  const file = { 'a.xlsx': workbookOf({ Cover: [['Welcome']], Data: [['a'], [1]] }, { hidden: ['Data'] }) };
  expect((await bench.refusal(file)).text).toContain('hidden, on "Data"');
  expect((await bench.read(file, { sheet: 'Data' })).rows).toEqual([{ a: '1' }]);
  expect((await bench.read(file, { sheet: 'Cover' })).rows).toEqual([]);
});

it('reads the one sheet that is meant, and stops if there may be more', async () => {
  const sheets = {
    Old: [
      ['a', 'b'],
      [0, 0],
    ],
    Cover: [['Welcome']],
    First: [
      ['a', 'b'],
      [1, 2],
    ],
    Second: [
      ['c', 'd', 'e'],
      [3, 4, 5],
    ],
    Empty: [],
  };
  const file = { 'a.xlsx': workbookOf(sheets, { hidden: ['Old'] }) };
  expect((await bench.refusal(file)).text).toContain('more than one sheet: "First", "Second"');
  expect(await bench.read(file, { columns: { c: 'integer' } })).toMatchObject({
    rows: [{ c: '3', d: '4' }],
    messages: [
      { code: 'HIDDEN_SHEETS', text: expect.stringContaining('"Old"') },
      { level: 'warning', text: expect.stringContaining('not "Cover", "First"') },
    ],
  });
  const { Cover, First } = sheets;
  expect((await bench.read({ 'a.xlsx': workbookOf({ Cover, First }) })).rows).toEqual([{ a: '1', b: '2' }]);
  for (const More of [First, [First[1], First[1]]]) {
    const refusal = await bench.refusal({ 'a.xlsx': workbookOf({ First, More }) }, { columns: { a: 'integer' } });
    expect(refusal.hint).toContain('`sheet`');
  }
  expect(await bench.read(file, { sheet: 'second', onDisk: true })).toMatchObject({ rows: [{ c: '3' }], messages: [] });
  expect((await bench.read(file, { sheet: 'Empty' })).rows).toEqual([]);
  expect((await bench.refusal(file, { sheet: 'Third' })).hint).toContain('"Second"');
});

it.each([
  ['cut short', book([['a'], [1]])['a.xlsx'].subarray(0, 300), 'damaged'],
  ['not XML', zipOf({ 'xl/workbook.xml': '<workbook><a></workbook>' }), 'well-formed'],
  ['built on entities', zipOf({ 'xl/workbook.xml': '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>' }), 'well-formed'],
  ['another kind of document', zipOf({ '[Content_Types].xml': '<a/>' }), 'Office document'],
  ['not yet calculated', book([['a'], [{ type: 'n', xml: '<f>1+1</f><v/>' }]])['a.xlsx'], 'line 2, column 1'],
  ['an old workbook', Buffer.from('d0cf11e0a1b11ae1', 'hex'), '.xls'],
])('refuses a workbook that is %s', async (_, bytes, words) => {
  expect((await bench.refusal({ 'a.xlsx': bytes })).text).toContain(words);
});

it.each(['', 'other/place/'])('finds the workbook in the folder %j of its package', async (folder) => {
  expect((await bench.read(book([['day'], [{ date: 46027 }]], { folder }))).rows).toEqual([{ day: '2026-01-05' }]);
});

it.each([
  ['date', 46027, '2026-01-05'],
  ['date', '46027', '2026-01-05'],
  ['date', 20260105, '2026-01-05'],
  ['timestamp', 46027.5, '2026-01-05 12:00:00'],
  ['time', 0.75, '18:00:00'],
  ['decimal(9,2)', 0.1 + 0.2, '0.30'],
  ['decimal(20,17)', 0.1 + 0.2, '0.30000000000000004'],
  ['integer', 0.07 * 100, '7'],
  ['double', 1 / 3, '0.3333333333333333'],
])('reads a number in a declared %s column (%d)', async (v, cell, text) => {
  expect((await bench.read(book([['v'], [cell]]), { columns: { v } })).rows).toEqual([{ v: text }]);
});

it.each([
  ['date', 2026],
  ['date', 46027.5],
  ['decimal(20,15)', 1 / 3],
  ['integer', 123456789012349.6],
])('refuses a cell that a declared %s would alter (%j)', async (v, cell) => {
  expect(await bench.refusal(book([['v'], [cell]]), { columns: { v } })).toMatchObject({ line: 2 });
});

it('counts a serial number from 1904 if the workbook does', async () => {
  const file = book([['v'], [44565]], { from1904: true });
  expect((await bench.read(file, { columns: { v: 'date' } })).rows).toEqual([{ v: '2026-01-05' }]);
});

const formula = (text, result) => ({ type: 'n', xml: `<f>${text}</f><v>${result}</v>` });

it('stops at a row that adds up its column, until `footer` says what it is', async () => {
  const rows = [
    ['k', 'n'],
    ['a', 1],
    ['b', formula('SUM(C3:D3)', 2)],
  ];
  const file = book([...rows, [null, formula('SUM(B2:B3)', 3)]]);
  expect(await bench.refusal(file)).toMatchObject({ line: 4, hint: expect.stringContaining('`footer: 0`') });
  expect((await bench.read(file, { footer: 1 })).rows).toEqual((await bench.read(book(rows))).rows);
  expect((await bench.read(file, { footer: 0 })).rows).toHaveLength(3);
});

it('takes no zeros that stand in for results as values', async () => {
  const rows = [['n'], [formula('1+1', 0)]];
  expect((await bench.refusal(book(rows, { uncalculated: true }))).text).toContain('no stored result');
  expect((await bench.read(book(rows))).rows).toEqual([{ n: '0' }]);
  expect((await bench.read(book([...rows, [formula('2+1', 3)]], { uncalculated: true }))).rows).toHaveLength(2);
});

it('counts a shared string towards the unpacked size each time that it is used', async () => {
  const again = [{ type: 's', xml: '<v>0</v>' }];
  const file = book([['x'.repeat(2 ** 22)], ...Array(130).fill(again)]);
  expect((await bench.refusal(file)).text).toContain('unpacks to more');
});
