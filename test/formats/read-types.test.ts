import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { isPlain } from '../../shared/formats/cells/plain-cells.ts';
import { TypedColumn } from '../../shared/formats/cells/typed-column.ts';
import { openBench } from './reading.ts';

const bench = await openBench();
afterAll(() => bench.close());

const fileOf = (cells, delimiter = ';') => ({
  'a.csv': `k${delimiter}v\n${cells.map((cell) => `x${delimiter}"${cell.replaceAll('"', '""')}"\n`).join('')}`,
});
async function valuesOf(type, cells, settings = {}, delimiter = ';') {
  return (await bench.read(fileOf(cells, delimiter), { columns: { v: type }, ...settings })).rows.map(({ v }) => v);
}

describe('a declared type', () => {
  it.each([
    [
      'integer',
      {
        '007': '7',
        '+5': '5',
        ' 12 ': '12',
        '12.0': '12',
        '1e3': '1000',
        '1 234': '1234',
        '1,234,567': '1234567',
        '−4': '-4',
        '-9223372036854775808': '-9223372036854775808',
        '': null,
      },
    ],
    [
      'decimal(12,2)',
      {
        '1,5': '1.50',
        '1.234,56': '1234.56',
        '1,234.56': '1234.56',
        "1'234.5": '1234.50',
        '12,34,567.8': '1234567.80',
        '(3.25)': '-3.25',
        '3.25-': '-3.25',
        '.5': '0.50',
        '1.2000': '1.20',
      },
    ],
    [
      'decimal(38,6)',
      { '0.047210': '0.047210', '12345678901234567890123456789012.123456': '12345678901234567890123456789012.123456' },
    ],
    [
      'double',
      {
        '1.5e-7': '1.5e-07',
        '0.30000000000000004': '0.30000000000000004',
        '0.10000000000000001': '0.1',
        NaN: 'nan',
        '-inf': '-inf',
      },
    ],
    ['boolean', { TRUE: 'true', f: 'false', Yes: 'true', n: 'false', 1: 'true' }],
    [
      'date',
      {
        '2024-02-29': '2024-02-29',
        '2026/1/5': '2026-01-05',
        20260105: '2026-01-05',
        '31/01/2026': '2026-01-31',
        '5 Jan 2026': '2026-01-05',
        '05-JAN-26': '2026-01-05',
        'Monday, January 5th, 2026': '2026-01-05',
        '2026-01-05 00:00:00': '2026-01-05',
      },
    ],
    [
      'timestamp',
      {
        '2026-03-08T02:30:00.123456': '2026-03-08 02:30:00.123456',
        '2026-01-05': '2026-01-05 00:00:00',
        '1/31/2026 12:05 AM': '2026-01-31 00:05:00',
        '2026-01-05 10:00:00.1234560Z': '2026-01-05 10:00:00.123456',
      },
    ],
    [
      'timestamptz',
      {
        '2026-01-05T10:00:00+05:30': '2026-01-05 04:30:00+00',
        '2026-01-05 10:00 -0800': '2026-01-05 18:00:00+00',
        '2026-01-05 10:00:00 UTC': '2026-01-05 10:00:00+00',
      },
    ],
    ['time', { '9:05 pm': '21:05:00', '23:59:59,5': '23:59:59.5' }],
    ['json', { '{"n": 1.10}': '{"n": 1.10}' }],
    ['binary', { '0xff00': '\\xFF\\x00' }],
  ])('reads the usual spellings of %s', async (type, spellings) => {
    expect(await valuesOf(type, Object.keys(spellings))).toEqual(Object.values(spellings));
  });

  it.each([
    ['integer', '1.75', 'a decimal'],
    ['integer', '9223372036854775808', 'decimal(38,0)'],
    ['integer', '1.23457E+15', 'as text'],
    ['integer', '1,23,4', '`nullValues`'],
    ['integer', 'n/a', '`nullValues`'],
    ['decimal(12,2)', '0.125', 'more places'],
    ['decimal(4,2)', '100', 'more digits'],
    ['decimal(12,2)', '1e999999999', 'more digits'],
    ['decimal(12,3)', '12.500', '`decimal'],
    ['double', '9007199254740993', 'a decimal'],
    ['double', '1e999', 'a decimal'],
    ['boolean', 'maybe', '`nullValues`'],
    ['date', '01/02/2026', '`dateOrder`'],
    ['date', '13/02/25', '`dateOrder`'],
    ['date', '46027', 'exported as dates'],
    ['date', '2026-02-29', '`nullValues`'],
    ['date', '0000-00-00', '`nullValues`'],
    ['date', '2026-01-05 10:00', 'timestamp'],
    ['timestamp', '2026-01-05T10:00:00+02:00', 'timestamptz'],
    ['timestamp', '2026-01-05 10:00:00.1234567', 'text'],
    ['timestamp', '2026-01-05 24:00:00', '`nullValues`'],
    ['timestamptz', '2026-01-05 10:00:00', 'timestamp'],
    ['json', '{"a": NaN}', 'NaN'],
  ])('%s refuses %s, without quoting it', async (type, cell, fix) => {
    const message = await bench.refusal(fileOf([cell]), { columns: { v: type } });
    expect(message).toMatchObject({ file: 'a.csv', line: 2, column: 2, hint: expect.stringContaining(fix) });
    expect(message.text).toContain('"v"');
    expect(message.text).not.toContain(cell);
  });
});

describe('an ambiguous value', () => {
  it('follows the setting', async () => {
    expect(await valuesOf('date', ['01/02/2026'], { dateOrder: 'mdy' })).toEqual(['2026-01-02']);
    expect(await valuesOf('date', ['01/02/25'], { dateOrder: 'dmy' })).toEqual(['2025-02-01']);
    expect(await valuesOf('decimal(12,3)', ['12.500', '12,500'], { decimal: ',' })).toEqual(['12500.000', '12.500']);
    await bench.refusal(fileOf(['1.5']), { columns: { v: 'decimal(12,3)' }, decimal: ',' });
  });

  it('with a two-digit year follows nothing but the setting', async () => {
    const file = { 'a.csv': 'due,v\n13/02/2026,26-03-01\n' };
    expect(await bench.refusal(file, { columns: { due: 'date', v: 'date' } })).toMatchObject({ line: 2, column: 2 });
  });

  it('follows the other values of its column, however far down', async () => {
    const file = { 'a.csv': `k;v\nx;01/02/2026\n${`${'x'.repeat(999)};\n`.repeat(1100)}x;01/13/2026\n` };
    expect((await bench.read(file, { columns: { v: 'date' } })).rows[0].v).toBe('2026-01-02');
    expect(await valuesOf('decimal(12,3)', ['1.234', '2,5'], {}, ',')).toEqual(['1234.000', '2.500']);
  });

  it('follows another column of the file, but not another file', async () => {
    const columns = { a: 'date', b: 'date' };
    const settled = 'a,b\n01/02/2026,13/02/2026\n';
    expect((await bench.read({ 'a.csv': settled }, { columns })).rows).toEqual([{ a: '2026-02-01', b: '2026-02-13' }]);
    expect(await bench.refusal({ 'a.csv': settled, 'b.csv': 'a,b\n01/02/2026,\n' }, { columns })).toMatchObject({
      file: 'b.csv',
    });
  });

  it('is refused if the other values disagree', async () => {
    const file = fileOf(['13/01/2026', '01/13/2026', '01/02/2026']);
    expect(await bench.refusal(file, { columns: { v: 'date' } })).toMatchObject({ line: 4 });
  });

  it('has a decimal point in a file separated by commas', async () => {
    expect(await valuesOf('decimal(12,3)', ['1.234'], {}, ',')).toEqual(['1.234']);
    expect(await valuesOf('integer', ['1,234'], {}, ',')).toEqual(['1234']);
    await bench.refusal(fileOf(['12.000'], ','), { columns: { v: 'integer' } });
  });
});

it('never passes a cell as plain that the full check would refuse', () => {
  const samples = {
    integer: '-123456789012345678',
    'decimal(5,3)': '12.34',
    double: '1.25',
    boolean: 'false',
    date: '2024-02-29',
    timestamp: '2026-12-31 23:59:59.123456',
    timestamptz: '2026-01-30T10:00:00+15:30',
  };
  const edit = fc.tuple(fc.nat(30), fc.nat(1), fc.constantFrom('', ...'012369-+.:, TZt/'));
  let passed = 0;
  const agrees = fc.property(
    fc.constantFrom(...Object.keys(samples)),
    fc.array(edit, { maxLength: 3 }),
    (type, edits) => {
      const cell = edits.reduce(
        (text, [at, drop, put]) => text.slice(0, at) + put + text.slice(at + drop),
        samples[type],
      );
      const column = new TypedColumn('v', type, {});
      if (cell === '' || !isPlain(column.plainTest, Buffer.from(`${cell}9`), 0, cell.length)) return true;
      passed++;
      return typeof column.spell(cell, false) === 'string';
    },
  );
  fc.assert(agrees, { seed: 5, numRuns: 5000 });
  expect(passed).toBeGreaterThan(500);
});
