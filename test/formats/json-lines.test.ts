import fc from 'fast-check';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { LineCopier } from '../../shared/formats/json/line-copier.ts';
import { openBench } from './reading.ts';

// Lines are copied from their bytes where that is possible. Taking every record apart as text is the check on it.

let bench = null;
beforeAll(async () => {
  bench = await openBench();
});
afterAll(() => bench.close());

const GOOD = [
  ...['null', 'true', 'false', '0', '-0', '7', '-12', '1.5', '-0.250', '1.234', '123456789012345', '1e3', '2E-2'],
  ...['9223372036854775808', '0.30000000000000004', 'NaN', '-Infinity', '[]', '{"x": [1, "]\\""]}', '[NaN]'],
  ...['""', '"a"', '"NA"', '" 7"', '"1,5"', '"é😀, and more than a word"', '"a\\"b\\\\"', '"\\u00e9\\n"', '"true"'],
  ...['"2026-01-31"', '"2026-02-30"', '"2026-01-31T01:02:03Z"', '"01/02/2026"', '"\uFEFF"', `"${'x'.repeat(300)}"`],
];
const BAD = ['01', '1.', '-', '.5', '1e', '1e+', 'tru', 'nulll', '"a', '"\t"', '"\\x"', '"\\ud800"', '[1', '[1}', ''];
const KEYS = ['"a"', '"A"', '"b"', '"c"', '"\\u0063"', '"é"', '"hidden"', '""'];
const TYPES = ['text', 'integer', 'decimal(20,3)', 'double', 'boolean', 'date', 'timestamptz', 'json'];

const oneOf = (...weighted) =>
  fc.oneof(...weighted.map(([weight, values]) => ({ weight, arbitrary: fc.constantFrom(...values) })));
const member = fc.tuple(
  oneOf([5, KEYS.slice(2, 4)], [2, KEYS]),
  oneOf([3, ['null', '7', '1.5']], [12, GOOD], [1, BAD]),
);
const line = fc
  .tuple(
    fc.array(member, { maxLength: 2 }),
    oneOf([9, ['']], [1, [' ']]),
    oneOf([30, ['}']], [1, ['', ',}', '}}', '} ', '} 1']]),
    oneOf([9, ['\n']], [1, ['\r\n', '\r', '\n\n']]),
  )
  .map(([members, space, close, end]) => {
    const texts = [['"id"', '1'], ...members].map((pair) => pair.join(`:${space}`));
    return `{${texts.join(`,${space}`)}${close}${end}`;
  });
const file = fc.array(line, { minLength: 20, maxLength: 40 }).map((lines) => lines.join(''));
const settings = fc.record(
  {
    columns: fc.record({ b: fc.constantFrom(...TYPES), c: fc.constantFrom(...TYPES) }, { requiredKeys: [] }),
    exclude: fc.constantFrom(['hidden'], ['c']),
    nullValues: fc.constant(['NA', '', 'NaN']),
    decimal: fc.constant(','),
    lineage: fc.boolean(),
  },
  { requiredKeys: [] },
);

async function outcomeOf(files, options) {
  const { rows, types, rejected, messages } = await bench.read(files, {
    ...options,
    onBadRow: 'reject',
    onBadFile: 'skip',
  });
  return { rows, types, rejected, messages };
}

it('gives the same rows, types and rejections from bytes as from text', async () => {
  const copy = vi.spyOn(LineCopier.prototype, 'copy');
  let copied = 0;
  const property = fc.asyncProperty(file, file, settings, async (first, second, options) => {
    const files = { 'a.jsonl': first, 'b.jsonl': second.trimEnd() };
    const quick = await outcomeOf(files, options);
    copied += copy.mock.results.reduce((sum, { value }) => sum + value, 0);
    copy.mockReturnValue(0);
    const slow = await outcomeOf(files, options).finally(() => copy.mockReset());
    expect(quick).toEqual(slow);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 }).finally(() => copy.mockRestore());
  expect(copied).toBeGreaterThan(2000);
});

it('fills in the earlier rows of a large file when a key first comes late', async () => {
  const note = 'n'.repeat(100);
  const lines = Array.from({ length: 30_000 }, (_, id) => `{"id":${id},"note":"${note}"}\r\n`);
  const { rows } = await bench.read({ 'a.jsonl': `${lines.join('')}{"late":"a\\nb","id":30000}` }, { lineage: true });
  const wrong = (row, id) => row.id !== `${id}` || row._line !== `${id + 1}` || row.note !== note || row.late !== null;
  expect(rows.filter(wrong)).toEqual([{ id: '30000', note: null, late: 'a\nb', _file: 'a.jsonl', _line: '30001' }]);
  expect(rows).toHaveLength(30_001);
});
