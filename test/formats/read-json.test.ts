import { afterAll, describe, expect, it } from 'vitest';
import { jsonRecordsTable } from '../../shared/formats/json-table.ts';
import { openBench } from './reading.ts';

const bench = await openBench();
afterAll(() => bench.close());

const ROWS = [
  { id: '1', fullName: 'a "b" \\' },
  { id: '2', fullName: '}],' },
];
const [A, B] = [String.raw`{"id":1,"fullName":"a \"b\" \\"}`, '{"fullName":"}],","id":2}'];
const pretty = (text) => JSON.stringify(JSON.parse(text), null, 2);

describe('JSON files', () => {
  it.each([
    ['a.jsonl', `${A}\n${B}\n`],
    ['a.ndjson', `\uFEFF${A}\r\n\r\n${B}`],
    ['a.jsonl', `${A}\r${B}\r`],
    ['a.json', `[${A},${B}]`],
    ['a.json', pretty(`[${A},${B}]`)],
    ['a.json', `${A}\n${B}`],
    ['a.json', `${A}${B}`],
    ['a.jsonl', `[${A},\n${B}]`],
    ['a.jsonl', `${pretty(A)}\n${pretty(B)}`],
    ['no-extension', `${A}\n${B}`],
  ])('reads the records of %s (%#)', async (name, text) => {
    expect((await bench.read({ [name]: text })).rows).toEqual(ROWS);
  });

  it.each(['a.json', 'a.jsonl'])('keeps every character of %s with a few very long lines', async (name) => {
    const v = '€'.repeat(2 ** 20);
    const { rows } = await bench.read({ [name]: JSON.stringify({ v }) });
    expect(rows.map((row) => row.v === v)).toEqual([true]);
  });

  it('gives a declared key to the first table of a large file that has it only at its end', async () => {
    const text = `${`{"pad":"${'x'.repeat(2 ** 20)}"}\n`.repeat(16)}{"late":7}`;
    const { rows, tables } = await bench.read({ 'a.jsonl': text }, { columns: { late: 'integer' }, only: 'late' });
    expect([tables.length, rows.map(({ late }) => late)]).toEqual([2, [...Array(16).fill(null), '7']]);
  });

  it('finds records under a path, and suggests one', async () => {
    const file = { 'a.json': `{"skip":{"items":[1]},"data":{"items":[${A},${B}],"next":null}}` };
    expect((await bench.read(file, { records: 'data.items' })).rows).toEqual(ROWS);
    expect((await bench.refusal(file, { records: 'data.rows' })).hint).toContain('`records`');
    expect((await bench.read({ 'a.json': `{"items":[${A}]}` })).messages[0].hint).toContain('`records: items`');
  });

  it.each([
    ['data.items', `{"data":{"items":[${A},${B}]}}`],
    ['a.b.c', pretty(`{"tags":["x"],"a":{"none":[],"text":"[{","b":{"c":[${A},${B}]}}}`)],
    ['items', `{"meta":{"links":[{"to":1}]},"items":[${A},${B}]}`],
    ['data.items', `{"data":{"v1.0":[{"id":3}],"items":[${A},${B}]}}`],
  ])('suggests `records: %s` for a document that became one row (%#)', async (records, text) => {
    const { messages } = await bench.read({ 'a.json': text });
    expect(messages).toMatchObject([{ code: 'ONE_RECORD', hint: expect.stringContaining(`\`records: ${records}\``) }]);
    expect((await bench.read({ 'a.json': text }, { records })).rows).toEqual(ROWS);
  });

  it('suggests nothing for a record with no list of objects', async () => {
    expect((await bench.read({ 'a.json': '{"data":{"ids":[1,2],"text":"[{}]"}}' })).messages).toEqual([]);
  });

  it('reads one record that has a nested list and lacks a declared key', async () => {
    const file = { 'a.json': '{"id":1,"buyer":{"phones":[{"n":1}]}}' };
    const { rows, messages } = await bench.read(file, { columns: { note: 'text' } });
    expect(rows).toMatchObject([{ id: '1', note: null }]);
    expect(messages.map(({ code }) => code)).toEqual(['ONE_RECORD', 'KEY_ABSENT']);
  });

  it.each([
    [['9007199254740993', '-1'], 'integer'],
    [['1.10', '-0.05'], 'decimal(21,2)'],
    [['123456789012345678901234567890'], 'decimal(38,0)'],
    [['0.123456789012345678901234567890'], 'decimal(38,30)'],
    [['1'.repeat(45), '1.10'], 'text'],
    [['true', 'false'], 'boolean'],
    [['{"n":12345678901234567890.10}', '["a b"]'], 'json'],
    [['1.10', 'true', '[1]'], 'text'],
  ])('keeps %j exactly, as %s', async (values, type) => {
    const { rows, types } = await bench.read({ 'a.jsonl': values.map((value) => `{"v": ${value} }\n`).join('') });
    expect([rows.map(({ v }) => v), types.v]).toEqual([values, type]);
  });

  it.each(['a.jsonl', 'a.json'])('reads NaN and Infinity in %s, as Python writes them', async (name) => {
    const text =
      '{"n": NaN, "list": [1, NaN], "s": ["NaN"], "big": NaN}\n{"n": -Infinity, "big": 9007199254740993}\n{"n": 1.5}';
    const { rows, types } = await bench.read({ [name]: text });
    expect(types).toEqual({ n: 'double', list: 'text', s: 'json', big: 'text' });
    expect(rows).toMatchObject([{ n: 'nan', list: '[1,NaN]' }, { n: '-inf', big: '9007199254740993' }, { n: '1.5' }]);
  });

  it('keeps the sign of a zero in a declared double', async () => {
    const { rows } = await bench.read({ 'a.jsonl': '{"n": -0.0}\n{"n": 0.0}' }, { columns: { n: 'double' } });
    expect(rows).toEqual([{ n: '-0.0' }, { n: '0.0' }]);
  });

  it('puts NaN only in a declared type that holds it, or makes it NULL if asked', async () => {
    const file = { 'a.jsonl': '{"n": NaN}' };
    expect((await bench.read(file, { columns: { n: 'double' } })).rows).toEqual([{ n: 'nan' }]);
    for (const n of ['integer', 'json'])
      expect(await bench.refusal(file, { columns: { n } })).toMatchObject({ line: 1 });
    expect((await bench.read(file, { columns: { n: 'integer' }, nullValues: ['NaN'] })).rows).toEqual([{ n: null }]);
  });

  it('reads exponents exactly', async () => {
    expect((await bench.read({ 'a.jsonl': '{"a":1.5e-7,"b":1e300,"c":2E3}' })).rows).toEqual([
      { a: '0.00000015', b: '1e+300', c: '2000' },
    ]);
  });

  it('joins files into one table whose types hold them all', async () => {
    const { rows, tables } = await bench.read({ 'a.jsonl': '{"n":1,"z":null}', 'b.json': '[{"n":1.5,"new":""},{}]' });
    expect(rows).toEqual([
      { n: '1.0', z: null, new: null },
      { n: '1.5', z: null, new: '' },
      { n: null, z: null, new: null },
    ]);
    expect(tables).toMatchObject([{ untyped: ['z'] }]);
  });

  it('keeps keys apart that differ only in case or are empty', async () => {
    const { rows } = await bench.read({ 'a.jsonl': '{"a":1}\n{"A":2,"a":3,"":4,"__proto__x":5}\n{"A":6}' });
    expect(rows.map(Object.values)).toEqual([
      ['1', null, null, null],
      ['3', '2', '4', '5'],
      [null, '6', null, null],
    ]);
  });

  it('applies declared types and exclusions by any spelling of the name', async () => {
    const text = '{"paidOn":"01/02/2026","n":1.234,"Card":1,"_n":"x"}\n{"paidOn":"13/02/2026","n":"2,5"}';
    const { rows } = await bench.read(
      { 'a.jsonl': text },
      { columns: { paid_on: 'date', n: 'decimal(9,3)' }, exclude: ['card'] },
    );
    expect(rows).toEqual([
      { paidOn: '2026-02-01', n: '1.234', _n: 'x' },
      { paidOn: '2026-02-13', n: '2.500', _n: null },
    ]);
  });

  it('reads a list whose records fall between chunks', async () => {
    const text = '\\"€'.repeat(150_000);
    const { rows } = await bench.read({ 'a.json': `[${Array(4).fill(`{"v":"${text}"}`)}]` });
    expect(rows.map(({ v }) => v === '"€'.repeat(150_000))).toEqual([true, true, true, true]);
  });

  it.each([
    ['a.jsonl', `${A}\n{"id":1NaN}`, 2, 'not valid JSON'],
    ['a.jsonl', `${A}\n\n7`, 3, 'not a JSON object'],
    ['a.jsonl', '{"a":1,"a":2}', 1, '"a" twice'],
    ['a.jsonl', String.raw`{"a":["\ud800"]}`, 1, 'surrogate'],
    ['a.jsonl', `{"a":${'['.repeat(200)}${']'.repeat(200)}}`, 1, 'nested deeper'],
    ['a.json', `[${A},\r\n${B}`, 2, 'cut short'],
    ['a.json', `[${A}\n${B}]`, 2, 'malformed'],
    ['a.json', `[${A},{"a":01}]`, 1, 'record 2'],
  ])('refuses %s with its line (%#)', async (name, text, line, words) => {
    expect(await bench.refusal({ [name]: text })).toMatchObject({ line, text: expect.stringContaining(words) });
  });

  it('gives NULL and a warning for a declared key that no record has, unless the records lie deeper', async () => {
    const columns = { price: 'integer' };
    expect(await bench.read({ 'a.jsonl': A, 'b.jsonl': B }, { columns })).toMatchObject({
      rows: ROWS.map((row) => ({ ...row, price: null })),
      types: columns,
      codes: ['KEY_ABSENT'],
    });
    expect((await bench.refusal({ 'a.json': '{"items":[{"price":1}]}' }, { columns })).text).toContain('"price"');
    expect((await bench.read({ 'a.json': '[]' }, { columns })).tables).toEqual([]);
  });

  it('rejects bad lines without their excluded values', async () => {
    const text = '{"id":1}\n{"id":"x","card":"4111"}\n{"card":"4111",\n{"id":4}';
    const { rows, rejected } = await bench.read(
      { 'a.jsonl': text },
      { columns: { id: 'integer' }, exclude: ['card'], onBadRow: 'reject', lineage: true },
    );
    expect(rows.map(({ _line }) => _line)).toEqual(['1', '4']);
    expect(rejected).toMatchObject([
      { line: 2, text: '{"id":"x"}' },
      { line: 3, text: '' },
    ]);
  });
});

describe('records from a service', () => {
  const tableOf = (records, columns = {}) =>
    jsonRecordsTable(records, { scratch: bench.scratch, columns, exclude: ['secret'], label: 'page 1' });

  it('become a table, with NULL for a declared column that none has', async () => {
    const table = await tableOf([' {"n": 1.10,\n"secret": 1}', '{"on": "2026-01-05"}'], {
      on: 'date',
      gone: 'integer',
    });
    expect(await bench.load(table)).toEqual([
      { n: '1.10', on: null, gone: null },
      { n: null, on: '2026-01-05', gone: null },
    ]);
  });

  it('fail with the place of a value that does not fit', async () => {
    const failure = { code: 'BAD_RECORD', message: expect.stringContaining('page 1, record 2: the value of "n"') };
    await expect(tableOf(['{"n":1}', '{"n":1.5}'], { n: 'integer' })).rejects.toMatchObject(failure);
  });
});
