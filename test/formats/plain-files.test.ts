import fc from 'fast-check';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { CsvReader } from '../../shared/formats/csv/csv-reader.ts';
import { RowCopier } from '../../shared/formats/csv/row-copier.ts';
import { openBench } from './reading.ts';

// Plain rows are taken many at a time, and a small file like the last in one go. Reading cell by cell checks both.

let bench = null;
beforeAll(async () => {
  bench = await openBench();
});
afterAll(() => bench.close());

const USUAL = ['1,a,2.5', '2,é,', '3,"x, y",-1', '4,"""",0', '5,"",7'];
const ODD = [
  ...['', ',,', '1,a', '1,a,2,3', 'x,a,1', '1,a,"1,5"', '1,a,1.234', '1, a, 2', '1,"a\r\nb",2', '1,a"b,2', '1,"a"b,2'],
  ...['id,name,amount', 'name,id,amount', 'Total,,9', '1,\x01\x02\x03,2', '1,a,2\r3,b,4', '1,NA,2', '\uFEFF1,a,2'],
];
const HEADERS = ['id,name,amount', '"id","name","amount"', 'id,amount,name', 'id;name;amount', 'id,name,amount,more'];

const mostly = (usual, odd, weight) =>
  fc.oneof({ weight, arbitrary: fc.constantFrom(...usual) }, fc.constantFrom(...odd));
const fileWith = (header, end) =>
  fc
    .record({
      extension: mostly(['csv'], ['txt', 'tsv', 'json', 'parquet'], 12),
      start: mostly([''], ['\uFEFF'], 6),
      header: mostly([header], HEADERS, 12),
      rows: fc.array(mostly(USUAL, ODD, 8), { maxLength: 4 }),
      last: mostly([end], ['', '\xff'], 6),
    })
    .map(({ extension, start, header, rows, last }) => {
      const text = Buffer.from(start + [header, ...rows].join(end));
      return [extension, Buffer.concat([text, Buffer.from(last, 'latin1')])];
    });
const files = fc
  .tuple(mostly(HEADERS.slice(0, 1), HEADERS, 4), mostly(['\n', '\r\n'], ['\r'], 8))
  .chain(([header, end]) => fc.array(fileWith(header, end), { minLength: 10, maxLength: 20 }))
  .map((list) => Object.fromEntries(list.map(([extension, bytes], index) => [`${index}.${extension}`, bytes])));
const settings = mostly(
  [{}, { columns: { id: 'integer', amount: 'decimal(10,3)' } }],
  [
    { exclude: ['name'] },
    { nullValues: ['NA'] },
    { footer: 1 },
    { footer: 0 },
    { lineage: true },
    { encoding: 'latin1' },
  ],
  3,
);

async function outcomeOf(given, options) {
  const { rows, rejected, messages, badFiles } = await bench.read(given, {
    ...options,
    onBadRow: 'reject',
    onBadFile: 'skip',
  });
  return { rows, rejected, messages, badFiles };
}

it('gives the same rows, rejections and bad files in one go as in full', async () => {
  const take = vi.spyOn(CsvReader.prototype, 'takeIfPlain');
  let taken = 0;
  const property = fc.asyncProperty(files, settings, async (given, options) => {
    const quick = await outcomeOf(given, options);
    taken += take.mock.settledResults.filter(({ value }) => value).length;
    take.mockResolvedValue(false);
    expect(quick).toEqual(await outcomeOf(given, options).finally(() => take.mockReset()));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 }).finally(() => take.mockRestore());
  expect(taken).toBeGreaterThan(200);
});

it('gives the same in runs of rows as cell by cell, however the lines end', async () => {
  const line = fc.tuple(mostly(USUAL, ODD, 12), mostly(['\n', '\r\n', '\r\n'], ['\r', '\r\r\n'], 20));
  // The longer files pass the end of the text that the scanner holds for a pattern.
  const file = fc
    .tuple(fc.array(line, { minLength: 20, maxLength: 60 }), mostly([0], [7000], 5))
    .map(([lines, more]) => `${HEADERS[0]}\r\n${'10,bc,2.5\r\n'.repeat(more)}${lines.flat().join('')}`);
  const pattern = vi.spyOn(RowCopier.prototype, 'patternOfRows');
  let rows = 0;
  const property = fc.asyncProperty(file, settings, async (text, options) => {
    const quick = await outcomeOf({ 'a.csv': text }, options);
    rows += quick.rows.length;
    pattern.mockReturnValue(undefined);
    expect(quick).toEqual(await outcomeOf({ 'a.csv': text }, options).finally(() => pattern.mockReset()));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 }).finally(() => pattern.mockRestore());
  expect(rows).toBeGreaterThan(20_000);
});
