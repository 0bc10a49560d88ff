import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { openBench } from './reading.ts';

const bench = await openBench();
afterAll(() => bench.close());

const CLEAN = 'id,full_name,qty\n1,Zoë €,5\n2,Bo,7\n';
const ROWS = [
  { id: '1', full_name: 'Zoë €', qty: '5' },
  { id: '2', full_name: 'Bo', qty: '7' },
];
const utf16 = (text) => Buffer.from(text, 'utf16le');
const windows1252 = (text) => Buffer.from(text.replaceAll('€', '\x80'), 'latin1');
const rowsOf = async (text, settings) => (await bench.read({ 'a.csv': text }, settings)).rows;
const refusalOf = (text, settings) => bench.refusal({ 'a.csv': text }, settings);

describe('with no settings', () => {
  it.each(
    Object.entries({
      commas: CLEAN,
      semicolons: CLEAN.replaceAll(',', ';'),
      tabs: CLEAN.replaceAll(',', '\t'),
      bars: CLEAN.replaceAll(',', '|'),
      'a byte-order mark': `\uFEFF${CLEAN}`,
      'Windows line ends': CLEAN.replaceAll('\n', '\r\n'),
      'old Mac line ends': CLEAN.replaceAll('\n', '\r'),
      'mixed line ends': 'id,full_name,qty\r\n1,Zoë €,5\r2,Bo,7\n',
      'no last line end': CLEAN.trim(),
      'title rows': `Sales report\nMarch 2026\n\n${CLEAN}`,
      'a title of one word': `Sales\n${CLEAN}`,
      'a title padded with commas': `Sales report,,\n,,\n${CLEAN}`,
      'labelled values above the header': `Exported:,today\nRows,2\n${CLEAN}`,
      'comments above the header': `# made by a tool, v2\n${CLEAN}`,
      'a line that announces the separator': `sep=;\n${CLEAN.replaceAll(',', ';')}`,
      'empty rows': '\nid,full_name,qty\n\n1,Zoë €,5\n,,\n  \n2,Bo,7\n\n\n',
      'headers in another case and spacing': CLEAN.replace('id,full_name,qty', ' ID ,Full  Name,Qty.'),
      'headers in camel case': CLEAN.replace('full_name', 'fullName'),
      'headers in another order': 'qty,id,full_name\n5,1,Zoë €\n7,2,Bo\n',
      'quotes around everything': CLEAN.replace(/[^,\n]+/g, '"$&"'),
      'a space after each comma': 'id, full_name, qty\n1, "Zoë €", 5\n2,"Bo", 7\n',
      'a delimiter at the end of every line': CLEAN.replaceAll('\n', ',\n'),
      'a delimiter at the end of every row': 'id,full_name,qty\n1,Zoë €,5,\n2,Bo,7,\n',
    }),
  )('reads %s like a clean file', async (_, text) => {
    expect(await rowsOf(text)).toEqual(ROWS);
  });

  it('keeps cells as written, and tells NULL from empty text', async () => {
    const cells = ['007', '', '""', '"a\r\nb"', '"say ""hi"""', '5" nail', '#1', ' x ', 'a\0b'];
    const rows = await rowsOf(`a,b\n${cells.map((cell) => `${cell},x`).join('\n')}`);
    expect(rows.map(({ a }) => a)).toEqual(['007', null, '', 'a\r\nb', 'say "hi"', '5" nail', '#1', ' x ', 'a\0b']);
  });

  it('keeps a code as text when a later file shows that it is no number', async () => {
    const { rows } = await bench.read({ 'a.csv': 'code\n123\n', 'b.csv': 'code\nA17\n007\n' });
    expect(rows.map(({ code }) => code)).toEqual(['123', 'A17', '007']);
  });

  it('finds a space after each comma even when an earlier file had the same header without', async () => {
    const { rows } = await bench.read({ 'a.csv': '"a","b"\n"1","x"\n', 'b.csv': '"a","b"\n"2", "y"\n' });
    expect(rows.map(({ b }) => b)).toEqual(['x', 'y']);
  });

  it('loses nothing under repeated or empty names', async () => {
    expect(await rowsOf('a,A,,a_2,%\nv,w,x,y,z\n')).toEqual([
      { a: 'v', a_3: 'w', column_3: 'x', a_2: 'y', column_5: 'z' },
    ]);
    expect(await rowsOf(',name\nx,y\n')).toEqual([{ column_1: 'x', name: 'y' }]);
  });

  it('gives names that differ only in signs the same numbers in any order', async () => {
    const row = { total: '8', total_2: '5' };
    expect([await rowsOf('Total,Total %\n8,5'), await rowsOf('Total %,Total\n5,8')]).toEqual([[row], [row]]);
  });

  it('passes over the header where files were joined, and says so', async () => {
    const { rows, messages } = await bench.read({ 'a.csv': `${CLEAN}\uFEFF${CLEAN}${CLEAN}` });
    expect([rows, messages]).toMatchObject([[...ROWS, ...ROWS, ...ROWS], [{ code: 'HEADER_REPEATED', line: 4 }]]);
    expect(await rowsOf('a,b\nx,b\n')).toEqual([{ a: 'x', b: 'b' }]);
    expect(await rowsOf('word\nword\n')).toEqual([{ word: 'word' }]);
  });

  it('takes quoted empty cells for NULL if asked', async () => {
    expect(await rowsOf('"a","b"\n"x",""\n', { nullValues: [''] })).toEqual([{ a: 'x', b: null }]);
  });

  it('takes no header for a comment or a title', async () => {
    expect(await rowsOf('# of items,name\nmany,Ann\n')).toEqual([{ of_items: 'many', name: 'Ann' }]);
    expect(await refusalOf('name\nLee,Ann\nChen,Bo\n')).toMatchObject({ line: 2 });
    expect(await refusalOf('full name\nLee, Ann\nChen, Bo\n')).toMatchObject({ line: 2 });
  });

  it('passes over a row that only groups the columns, and says so', async () => {
    const { rows, codes } = await bench.read({ 'a.csv': 'Who,,What,\nid,name,qty,unit\n1,Ann,2,kg\n' });
    expect([rows, codes]).toEqual([[{ id: '1', name: 'Ann', qty: '2', unit: 'kg' }], ['TITLE_ROWS']]);
  });

  it('is not misled by decimal commas or by a delimiter inside one cell', async () => {
    expect(await rowsOf('id;total\n1;2,5\n2;3,5\n')).toMatchObject([{ total: '2,5' }, { total: '3,5' }]);
    expect(await rowsOf('note\nplain\na;b\nmore\n')).toHaveLength(3);
  });

  it.each(['', '\n\n', '\uFEFF', 'id,qty\n', 'other', 'sep=;\n', 'A title\nid,b,c'])(
    'gives no rows for %j',
    async (text) => {
      expect((await bench.read({ 'a.csv': text }, { columns: { id: 'integer' } })).tables).toEqual([]);
    },
  );

  it('reads a character, a line end or a quote that falls between two chunks', async () => {
    const tail = '€"",",é\r\nlast,row\r\n';
    for (let cut = 0; cut < 11; cut++) {
      const { rows } = await bench.read(
        { 'a.csv': `a,b\r\n"${'x'.repeat(2 ** 20 - 6 - cut)}${tail}` },
        { lineage: true },
      );
      expect(rows.map(({ a, b, _line }) => [a.slice(-4), b, _line])).toEqual([
        ['x€",', 'é', '2'],
        ['last', 'row', '3'],
      ]);
    }
  });
});

describe('text that is not UTF-8', () => {
  it.each([
    ['windows-1250', Buffer.from('city\n\xA3\xF3d\x9F\n', 'latin1'), [{ city: 'Łódź' }]],
    ['windows-1252', windows1252(CLEAN), ROWS],
    ['utf-16le', utf16(`\uFEFF${CLEAN}`), ROWS],
    ['utf-16le', utf16('id,name\n1,Bo\n'), [{ id: '1', name: 'Bo' }]],
    ['utf-16be', utf16(`\uFEFF${CLEAN}`).swap16(), ROWS],
    ['shift_jis', Buffer.from('city\n\x93\x8C\x8B\x9E', 'latin1'), [{ city: '東京' }]],
  ])('stops until `encoding` says %s (%#)', async (encoding, bytes, rows) => {
    const refusal = await refusalOf(bytes, { onBadRow: 'reject' });
    expect(refusal).toMatchObject({ file: 'a.csv', hint: expect.stringContaining('`encoding`') });
    expect(await rowsOf(bytes, { encoding })).toEqual(rows);
  });

  it('stops at a bad byte far into the file, and at a last character that is cut short', async () => {
    const start = `a,b\n${`${'x'.repeat(999)},y\n`.repeat(1100)}`;
    expect(await refusalOf(windows1252(`${start}é,€\n`))).toMatchObject({ line: 1102 });
    expect(await refusalOf(Buffer.from(`${start}x,€`).subarray(0, -1))).toMatchObject({ line: 1102 });
  });
});

it('keeps a character whose last byte starts a chunk that has as many characters as bytes', async () => {
  const rows = await rowsOf(`a,b\n${'x'.repeat(2 ** 20 - 7)}😀,é\n`);
  expect(rows.map(({ a, b }) => a.slice(-3) + b)).toEqual(['x😀é']);
});

describe('refusing', () => {
  it.each([
    ['a ragged row', 'id;city;qty\n2;Bay;Area;7\n', { line: 2, column: 4 }, '`delimiter`'],
    ['rows that are all wider than the header', 'id;city;qty\n2;Bay;Area;7\n3;Big;Sur;8\n', { line: 2 }, '`header`'],
    ['rows of text wider than the header', 'id;city\na;Bay;Area\nb;Big;Sur\n', { line: 2 }, '`header`'],
    ['a short row after a cell of two lines', 'a,b\n"x\ny",1\nz\n', { line: 4 }, '`footer`'],
    ['a total', 'a,b,c\nx,1,2\nTotal,3\n', { line: 3 }, '`footer`'],
    ['an unclosed quote', 'a,b\n1,2\n3,"x\n4,5\n', { line: 3 }, 'Close the quote'],
    ['text after a quote', 'a,b\n1,"x"y\n', { line: 2, column: 2 }, 'Double any quote'],
    ['a file with no header', '1,Ann\n2,Bo\n', { line: 1 }, '`header: false`'],
    ['two delimiters that fit equally', 'a;b|c\nd;e|f\n', { line: 1 }, '`delimiter`'],
    ['another encoding', Buffer.from('a,b\nx,\xCF\xF0\xE8\xE2\xE5\xF2\n', 'latin1'), { line: 2 }, '`encoding`'],
    ['UTF-8 with a broken byte', Buffer.from('a,b\nx,\xC3\xA9\ny,\xFF\n', 'latin1'), { line: 3 }, '`encoding`'],
    ['too many columns', `${'a,'.repeat(5000)}b\n`, { line: 1 }, 'split the file'],
    ['too long a row', `a,b\n1,2\n3,${'x'.repeat(18 * 2 ** 20)}`, { line: 3 }, 'never closed'],
  ])('names the place and the fix for %s', async (_, text, place, fix) => {
    const message = await refusalOf(text);
    expect(message).toMatchObject({ file: 'a.csv', ...place, hint: expect.stringContaining(fix) });
    expect(message.text).toContain(`a.csv, line ${place.line}`);
  });

  it('names a declared column that the file lacks', async () => {
    expect((await refusalOf(CLEAN, { columns: { price: 'integer' } })).text).toContain('"price"');
  });

  it('drops no rows that stand above a second header', async () => {
    await refusalOf('id,a,b\n1,2,3\nid,a,price\n4,5,6\n', { columns: { price: 'integer' } });
  });
});

describe('settings', () => {
  it.each([
    [{ delimiter: '||' }, 'a||b\n1|x||2\n', { a: '1|x', b: '2' }],
    [{ delimiter: '§' }, 'a§b\n1©§2\n', { a: '1©', b: '2' }],
    [{ encoding: 'windows-1251' }, Buffer.from('a\n\xC4\xE0\n', 'latin1'), { a: 'Да' }],
    [{ header: 2 }, 'x,y\n2025,2026\n1,2\n', { 2025: '1', 2026: '2' }],
    [{ header: false, columns: { id: 'integer', name: 'text' } }, '01,Ann\n', { id: '1', name: 'Ann' }],
    [{ header: false }, '1,Ann\n', { column_1: '1', column_2: 'Ann' }],
    [{ footer: 2 }, 'a,b\n1,2\n\nTotal,2\nThe end\n\n', { a: '1', b: '2' }],
    [{ nullValues: ['NA'], columns: { b: 'integer' } }, 'a,b,c\nNA,"NA",NAN\n', { a: null, b: null, c: 'NAN' }],
    [{ exclude: ['Card Number'], columns: { OrderID: 'integer' } }, 'order id,card_number\n01,4\n', { order_id: '1' }],
  ])('follows %j', async (settings, text, row) => {
    expect(await rowsOf(text, settings)).toEqual([row]);
  });

  it('suggests the narrowest types that hold the values', async () => {
    const text =
      'n,code,price,day,at,ok,big,none,id\n1,007,1.5,13/01/2026,2026-01-01T10:00Z,yes,1e-40,,1\n20,8,2.25,01/02/2026,,no,2,,2\n';
    const { suggestedColumns } = await bench.read({ 'a.csv': text }, { suggest: true, columns: { id: 'integer' } });
    expect(suggestedColumns).toEqual({
      n: 'integer',
      code: 'text',
      price: 'decimal(18,2)',
      day: 'date',
      at: 'timestamptz',
      ok: 'boolean',
      big: 'double',
      none: 'text',
    });
    expect(await rowsOf(text, { columns: suggestedColumns })).toHaveLength(2);
  });
});

it('reads back random tables written in random dialects', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab é€,;|\t"\r\n#\\\'0'), maxLength: 8 });
  const row = fc.record({
    id: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(String),
    note: fc.option(text),
    total: fc.option(fc.integer({ min: -9_999_999, max: 9_999_999 }).map((cents) => (cents / 100).toFixed(2))),
    day: fc.option(
      fc.integer({ min: 0, max: 40_000 }).map((days) => new Date(days * 864e5).toISOString().slice(0, 10)),
    ),
  });
  const dialect = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
    encode: fc.constantFrom(String, (all) => `\uFEFF${all}`),
    names: fc.shuffledSubarray(['id', 'note', 'total', 'day'], { minLength: 4 }),
    title: fc.constantFrom([], ['Monthly report'], ['Report', '']),
    quoteAll: fc.boolean(),
    european: fc.boolean(),
    lastLineEnd: fc.boolean(),
  });
  function written(rows, { delimiter, lineEnd, encode, names, title, quoteAll, european, lastLineEnd }) {
    const local = {
      total: (value) => value.replace('.', ',').replace(/\B(?=(\d{3})+,)/g, '.'),
      day: (value) => value.split('-').reverse().join('.'),
    };
    const cell = (value, name) => {
      if (value === null) return '';
      const shown = (european && local[name]?.(value)) || value;
      return quoteAll || shown === '' || /["\r\n]/.test(shown) || shown.includes(delimiter)
        ? `"${shown.replaceAll('"', '""')}"`
        : shown;
    };
    const lines = rows.map((each) => names.map((name) => cell(each[name], name)).join(delimiter));
    return encode(
      [...title, names.join(delimiter).toUpperCase(), ...lines].join(lineEnd) + (lastLineEnd ? lineEnd : ''),
    );
  }
  const columns = { id: 'integer', total: 'decimal(12,2)', day: 'date' };
  const files = fc.array(fc.tuple(fc.array(row, { maxLength: 8 }), dialect), {
    minLength: 1,
    maxLength: 8,
    size: 'max',
  });
  const readsBack = fc.asyncProperty(files, async (tables) => {
    const contents = Object.fromEntries(tables.map(([rows, how], at) => [`${at}.csv`, written(rows, how)]));
    expect((await bench.read(contents, { columns })).rows).toEqual(tables.flatMap(([rows]) => rows));
  });
  await fc.assert(readsBack, { seed: 5, numRuns: 50 });
});
