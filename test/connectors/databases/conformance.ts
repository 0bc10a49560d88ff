import fc from 'fast-check';
import { expect, it } from 'vitest';
import { startProxy } from '../../support/servers/proxy.ts';
import { localPipeline } from './local-pipeline.ts';
import { bound, idsIn, readAll, sourceOf } from './reading.ts';

/**
 * What every database must do. `system` gives its `types` and quirks, and once the suite has started: `database`,
 * `settings`, `query(sql)`, and, where a network is involved, `port` and `openAt(port)`.
 */
export function conformance(system) {
  const { types, zone = '' } = system;
  const name = (text) => system.database.syntax.quoteName(text);
  const literal = (value) => {
    if (value === null || typeof value === 'number') return String(value);
    return typeof value === 'string' ? system.database.syntax.quoteText(value) : value.sql;
  };
  const exact = (digits) => ({ sql: digits });
  const open = (...args) => sourceOf(system.database, ...args);
  const time = (text) => `2026-03-01T${text}${zone}`;

  async function create(table, columns, rows) {
    const list = Object.entries(columns).map(([column, type]) => `${name(column)} ${types[type]}`);
    await system.query(`CREATE TABLE ${name(table)} (${list.join(', ')})`);
    for (let from = 0; from < rows.length; from += 1000) {
      const values = rows.slice(from, from + 1000).map((row) => `(${row.map(literal).join(', ')})`);
      await system.query(`INSERT INTO ${name(table)} VALUES ${values.join(', ')}`);
    }
  }

  let big = null;
  const bigTable = () => {
    const rows = Array.from({ length: 2500 }, (_, id) => [id, `é${id}`.padEnd(100, '.')]);
    big ??= create('big', { id: 'integer', note: 'text' }, rows);
    return big;
  };

  it('describes nothing for a table that is not there, alone or in a query', async () => {
    expect(await system.database.describe({ table: 'absent' })).toBeUndefined();
    expect(await system.database.describe({ query: 'SELECT * FROM absent' })).toBeUndefined();
  });

  it('reads many pages of rows, in order', async () => {
    await bigTable();
    const source = await open('big', ['id']);
    expect(await idsIn(source, [])).toEqual(Array.from({ length: 2500 }, (_, id) => id));
    expect(await source.count([bound('>=', '500')])).toBe(2000);
    expect(await source.nth([bound('>', '9')], 2000)).toEqual(['2010']);
    expect(await source.nth([], 2500)).toBeUndefined();
  });

  it('can be used again after a read is left midway', async () => {
    await bigTable();
    const source = await open('big', ['id']);
    for await (const _ of source.read({ selection: [], columns: ['id', 'note'] }).bytes) break;
    await system.query(`UPDATE big SET note = 'changed' WHERE id = 0`);
    expect(await source.count([], "note = 'changed'")).toBe(1);
  });

  it('takes columns that are named like its own aliases', async () => {
    const columns = { id: 'integer', T: 'integer', t1: 'integer', c0: 'integer', one: 'integer' };
    await create('aliased_1', columns, [[1, 20, 0, 9, 0]]);
    await create('aliased_2', columns, [
      [2, 10, 0, 8, 0],
      [3, 30, 0, 7, 0],
    ]);
    const both = await open(['aliased_1', 'aliased_2'], ['T', 'c0']);
    expect(await both.largest([])).toEqual(['30', '7']);
    expect(await idsIn(both, [bound('>', '10')])).toEqual([1, 3]);
    expect(await (await open('aliased_2', ['T'])).nth([], 0)).toEqual(['10']);
    expect(await both.count([], `${name('T')} > 10`)).toBe(2);
  });

  if (system.shortFloat !== undefined) {
    it.each(['short_first', 'short_last'])('invents no digits where dated tables mix floats: %s', async (table) => {
      await system.query(`CREATE TABLE ${table}_a (id ${types.integer}, n ${system.shortFloat.type})`);
      await system.query(`INSERT INTO ${table}_a VALUES (1, 0.1)`);
      await create(`${table}_b`, { id: 'integer', n: 'double' }, [[2, 0.123456789012]]);
      const tables = [`${table}_a`, `${table}_b`];
      const source = await open(table === 'short_first' ? tables : tables.reverse(), ['id']);
      const reading = readAll(source, { columns: ['n'] });
      if (system.shortFloat.stops) await expect(reading).rejects.toMatchObject({ code: 'COLUMN_TYPE_DIFFERS' });
      else expect(await reading).toEqual([['0.1'], ['0.123456789012']]);
      expect(await idsIn(source, [])).toEqual([1, 2]);
    });
  }

  it('takes any name', async () => {
    const [table, odd] = system.oddNames ?? ['order "of" `the` [day]?', 'changed At\'s "é" `a` [b] ?'];
    await create(table, { id: 'integer', [odd]: 'integer', select: 'text', t: 'text' }, [[1, 5, 'a', 'b']]);
    const source = await open(table, [odd], ['id']);
    expect(await source.largest([])).toEqual(['5']);
    expect(await readAll(source, { selection: [bound('>', '4')], columns: [odd, 'select', 't'] })).toEqual([
      ['5', 'a', 'b'],
    ]);
  });

  it('keeps values exact', async () => {
    const texts = ['', 'a,"b"\r\nc', "back\\slash's", ' 😀 ', 'NULL', '\\.', null];
    await create('texts', { id: 'integer', note: 'text' }, [...texts.entries()]);
    const read = await readAll(await open('texts', ['id']), { columns: ['id', 'note'] });
    expect(read.map(([, note]) => note)).toEqual(texts);

    await create('numbers', { id: 'integer', amount: 'decimal', ratio: 'double' }, [
      [{ sql: '-9223372036854775807' }, exact('0.047210'), { sql: '0.30000000000000004e0' }],
      [{ sql: '9007199254740993' }, exact('5.000000'), { sql: '1e300' }],
    ]);
    const source = await open('numbers', ['id']);
    const rows = await readAll(source, { columns: ['id', 'amount', 'ratio'] });
    expect(rows.map(([id, amount, ratio]) => [id, amount.replace(/\.?0*$/, ''), Number(ratio)])).toEqual([
      ['-9223372036854775807', '0.04721', 0.30000000000000004],
      ['9007199254740993', '5', 1e300],
    ]);
    expect(await source.largest([])).toEqual(['9007199254740993']);
    expect(await source.count([bound('>', '9007199254740992')])).toBe(1);
    expect(await source.count([bound('>', '9007199254740993')])).toBe(0);
  });

  it('finds each row again by its own tuple, whatever the type', async () => {
    const columns = { id: 'integer', amount: 'decimal', ratio: 'double', note: 'text', day: 'date', bytes: 'binary' };
    await create('kinds', columns, [
      [1, exact('-0.000001'), { sql: '0.1e0' }, '', '2026-02-28', { sql: system.bytes('00ff') }],
      [
        2,
        exact('0.047210'),
        { sql: '0.30000000000000004e0' },
        "it's \\ é",
        '2026-03-01',
        { sql: system.bytes('ff00') },
      ],
    ]);
    for (const column of Object.keys(columns)) {
      const source = await open('kinds', [column]);
      for (const id of [1, 2]) {
        const values = await source.nth([], id - 1);
        expect(await idsIn(source, [bound('>=', ...values), bound('<=', ...values)]), column).toEqual([id]);
        expect(await source.count([bound('>', ...values)]), column).toBe(2 - id);
      }
    }
    expect(await (await open('kinds', ['day', 'bytes'])).largest([])).toEqual(['2026-03-01', '0xff00']);
  });

  it('compares with numbers that the column cannot hold', async () => {
    await create('small', { id: 'integer' }, [[-2], [-1], [1], [2]]);
    const source = await open('small', ['id']);
    expect(await idsIn(source, [bound('>=', '-1.5'), bound('<', '1.5')])).toEqual([-1, 1]);
    expect(await idsIn(source, [bound('>', '-1e30'), bound('<=', '99999999999999999999999')])).toEqual([-2, -1, 1, 2]);
    expect(await idsIn(source, [bound('>', '1.000')])).toEqual([2]);
    await expect(source.count([bound('>', '1 OR 1=1')])).rejects.toMatchObject({ code: 'BAD_POSITION' });
  });

  it('keeps every digit of a time, and compares with more or fewer', async () => {
    const stamps = ['09:00:00.000000', '09:00:00.123456', '09:00:00.123457'];
    await create(
      'times',
      { id: 'integer', at: 'time' },
      stamps.map((stamp, id) => [id, `2026-03-01T${stamp}`]),
    );
    const source = await open('times', ['at']);
    expect(await source.largest([])).toEqual([time(stamps[2])]);
    expect(await source.nth([], 0)).toEqual([time(stamps[0])]);
    expect(await idsIn(source, [bound('>', time('09:00:00'))])).toEqual([1, 2]);
    expect(await idsIn(source, [bound('>', time('09:00:00.1234569'))])).toEqual([2]);
    expect(await idsIn(source, [bound('>=', time('09:00:00.1234561'))])).toEqual([2]);
    expect(await idsIn(source, [bound('<', time('09:00:00.1234561'))])).toEqual([0, 1]);
    expect(await idsIn(source, [bound('<=', '2026-03-01T10:00:00.123456+01:00')])).toEqual([0, 1]);
    expect(await idsIn(source, [bound('>=', '2026-03-01')])).toEqual([0, 1, 2]);
    expect(await idsIn(source, [bound('>', '0001-01-01'), bound('<', '9999-12-31T23:59:59Z')])).toEqual([0, 1, 2]);
    await expect(source.count([bound('>', 'yesterday')])).rejects.toMatchObject({ code: 'BAD_POSITION' });
  });

  it('agrees with a plain comparison of tuples, for any bounds', async () => {
    const rows = [1, 2, 3].flatMap((a) => [1, 2, 3].flatMap((b) => [0, 1].map((c) => [a, b, a * 100 + b * 10 + c])));
    await create('grid', { a: 'integer', b: 'integer', id: 'integer' }, [
      ...rows.toReversed(),
      [2, null, 7],
      [null, 1, 8],
    ]);
    const source = await open('grid', ['a', 'b'], ['id']);
    const holds = (row, { op, values }) => {
      const difference = values.map((value, place) => row[place] - Number(value)).find((one) => one !== 0) ?? 0;
      return difference === 0 ? op.endsWith('=') : difference > 0 === op.startsWith('>');
    };
    const part = fc.constantFrom('1', '2', '2', '2.5', '3');
    const values = fc.tuple(part, part, fc.constantFrom('220', '221'), fc.integer({ min: 1, max: 3 }));
    const bounds = fc.record({
      op: fc.constantFrom('>', '>=', '<', '<='),
      values: values.map((v) => v.slice(0, v[3])),
    });
    for (const selection of fc.sample(fc.array(bounds, { maxLength: 2 }), { seed: 7, numRuns: 20 })) {
      const expected = rows.filter((row) => selection.every((one) => holds(row, one)));
      const label = JSON.stringify(selection);
      expect(await idsIn(source, selection), label).toEqual(expected.map(([, , id]) => id));
      expect(await source.largest(selection), label).toEqual(expected.at(-1)?.slice(0, 2).map(String));
      expect(await source.nth(selection, 1), label).toEqual(expected[1]?.map(String));
    }
    expect((await idsIn(source, 'nulls')).sort()).toEqual([7, 8]);
    expect(await (await open('grid')).count([])).toBe(20);
  });

  it('gives a digest that agrees with the fingerprints, which tell all different rows apart', async () => {
    const pairs = [
      [null, ''],
      ['', null],
      ['a,', 'b'],
      ['a', ',b'],
      ['-', null],
      ['A', ',b'],
      ['a', ',b '],
    ];
    const rows = [...pairs, pairs[0]].map((pair, id) => [id, ...pair, exact('1.500000'), '2026-03-01T09:00:00.000001']);
    await create('prints', { id: 'integer', a: 'text', b: 'text', amount: 'decimal', at: 'time' }, rows);
    const source = await open('prints', ['id']);
    const covered = ['a', 'b', 'amount', 'at'];
    const read = await readAll(source, { columns: ['id'], fingerprints: [covered, ['amount']] });
    const prints = read.map(([print]) => print);
    for (const print of prints) expect(print).toMatch(/^[\da-f]{32}$/);
    expect(new Set(prints).size).toBe(pairs.length);
    expect(prints.at(-1)).toBe(prints[0]);
    expect(new Set(read.map(([, print]) => print)).size).toBe(1);

    const sum = String(prints.reduce((total, print) => total + BigInt(`0x${print.slice(0, 15)}`), 0n));
    expect(await source.digest([], covered)).toEqual({ rows: 8, sum });
    expect(await (await open({ query: 'SELECT * FROM prints' }, ['id'])).digest([], covered)).toEqual({ rows: 8, sum });
    expect(await source.digest([bound('>', '99')], covered)).toEqual({ rows: 0, sum: '0' });
  });

  it('reads dated tables as one, though their columns differ', async () => {
    await create('log_1', { id: 'integer', note: 'text' }, [
      [1, 'a'],
      [4, 'd'],
    ]);
    await create('log_2', { extra: 'time', note: 'text', id: 'integer' }, [
      [null, 'b', 2],
      ['2026-03-01T09:00:00', 'c', 3],
    ]);
    const source = await open(['log_1', 'log_2'], ['id']);
    const rows = await readAll(source, { columns: ['note', 'extra'] });
    expect(rows.map(([note, extra]) => [note, extra !== null])).toEqual([
      ['a', false],
      ['b', false],
      ['c', true],
      ['d', false],
    ]);
    expect([await source.largest([]), await source.nth([bound('>', '1')], 1)]).toEqual([['4'], ['3']]);
    expect(await source.count([bound('<', '4')], 'extra IS NULL')).toBe(2);
    const alone = await (await open('log_2', ['id'])).digest([], ['id', 'note', 'extra']);
    expect(await source.digest([bound('>=', '2'), bound('<=', '3')], ['id', 'note', 'extra'])).toEqual(alone);
    expect((await idsIn(await open(['log_1', 'log_2'], ['extra']), 'nulls')).sort()).toEqual([1, 2, 4]);
  });

  it('stops at dated tables whose types would have to be cut to fit', async () => {
    await create('pay_1', { id: 'integer', amount: 'decimal' }, [[1, exact('1.500000')]]);
    await create('pay_2', { id: 'integer', amount: 'integer' }, [[2, 2]]);
    const reading = readAll(await open(['pay_1', 'pay_2'], ['id']), { columns: ['amount'] });
    await expect(reading).rejects.toMatchObject({ code: 'COLUMN_TYPE_DIFFERS' });
  });

  it.each([';', ' -- note', '; -- note;\n'])('reads a query that ends in %j', async (end) => {
    await bigTable();
    const source = await open({ query: `SELECT id, ';' AS mark FROM big WHERE id < 3${end}` }, ['id']);
    expect(await idsIn(source, [bound('>', '0')], 'id <> 2 -- note')).toEqual([1]);
  });

  it('names a column that a query gives twice', async () => {
    await bigTable();
    await expect(system.database.describe({ query: 'SELECT id, note AS id FROM big' })).rejects.toMatchObject({
      code: 'DUPLICATE_COLUMN',
      message: expect.stringContaining('named id'),
    });
  });

  it('refuses a condition or query that adds a statement, and reports one that is wrong', async () => {
    await bigTable();
    const source = await open('big', ['id']);
    await expect(source.count([], '1 = 1); DELETE FROM big WHERE (1 = 1')).rejects.toMatchObject({ code: 'BAD_SQL' });
    await expect(open({ query: 'SELECT 1 AS a; DELETE FROM big' })).rejects.toMatchObject({ code: 'BAD_SQL' });
    await expect(idsIn(source, [], 'nonsense = 1')).rejects.toMatchObject({ name: 'Failed', code: 'SQL_FAILED' });
    expect(await source.count([])).toBe(2500);
  });

  it('tells the time in UTC', async () => {
    await bigTable();
    const now = await (await open('big', ['id'])).now();
    expect(now).toMatch(/^[\d-]{10}T[\d:]{8}\.\d{3,7}Z$/);
    expect(Math.abs(Date.parse(now) - Date.now())).toBeLessThan(300_000);
  });

  it('feeds a pipeline each row once, late ties and NULLs too', async () => {
    const [early, late] = ['2020-03-01T09:00:00.123456', '2020-03-01T09:00:00.123457'];
    await create('orders', { id: 'integer', amount: 'decimal', changed: 'time' }, [
      [1, exact('0.047210'), early],
      [7, null, late],
    ]);
    const pipeline = await localPipeline(system.settings, { table: 'orders', bookmark: { column: 'changed' } });
    expect(await pipeline.run()).toMatchObject({ rows: 2, after: [`${late}${zone}`] });
    expect(await pipeline.run()).toMatchObject({ rows: 0 });
    await system.query(`INSERT INTO orders VALUES (3, 5, '${late}'), (4, 5, NULL)`);
    expect(await pipeline.run()).toMatchObject({ rows: 2, after: [`${late}${zone}`] });
    expect(await pipeline.run()).toMatchObject({ rows: 0 });
    const delivered = pipeline.delivered().sort((a, b) => a.id - b.id);
    expect(delivered.map(({ id }) => id)).toEqual([1, 3, 4, 7]);
    expect(delivered[0]).toMatchObject({ amount: 0.04721, changed: expect.stringContaining('09:00:00.123456') });
  });

  if (system.countedKey !== undefined) {
    it('finds the keys, and gives the statement for a missing index', async () => {
      await system.query(`CREATE TABLE counted (id ${system.countedKey}, ${name('changed at')} ${types.time})`);
      await system.query(`CREATE TABLE paired (a int NOT NULL, b int NOT NULL, c int, PRIMARY KEY (b, a))`);
      expect(await system.database.describe({ table: 'counted' })).toMatchObject({
        primaryKey: ['id'],
        autoIncrement: 'id',
      });
      const paired = await system.database.describe({ table: 'paired' });
      expect([paired.primaryKey, paired.autoIncrement]).toEqual([['b', 'a'], undefined]);
      expect(paired.columns.map(({ nullable }) => nullable)).toEqual([false, false, true]);

      const missing = async (...args) =>
        (await (await open(...args)).advise()).filter(({ code }) => code === 'NO_INDEX');
      expect(await missing('counted', ['id'])).toEqual([]);
      expect(await missing('paired', ['a'])).toHaveLength(1);
      expect(await missing({ query: 'SELECT * FROM paired' }, ['a'])).toEqual([]);
      const [{ hint }] = await missing('counted', ['changed at', 'id']);
      await system.query(/CREATE INDEX .*/.exec(hint)[0]);
      expect(await missing('counted', ['changed at', 'id'])).toEqual([]);
    });
  }

  if (system.openAt !== undefined) {
    it('throws when the connection is lost midway, and works again once it is back', async () => {
      await bigTable();
      const proxy = await startProxy(system.port);
      const database = await system.openAt(proxy.port);
      try {
        const source = await sourceOf(database, 'big', ['id']);
        proxy.cutAfter(150_000);
        await expect(readAll(source, { columns: ['id', 'note'] })).rejects.toMatchObject({ name: 'Transient' });
        proxy.restore();
        expect(await source.count([])).toBe(2500);
      } finally {
        await database.close();
        await proxy.stop();
      }
    });

    it('names the connection when nothing answers', async () => {
      const describing = system.openAt(1).then((database) => database.describe({ table: 'big' }));
      await expect(describing).rejects.toMatchObject({
        name: 'Transient',
        code: 'DATABASE_UNREACHABLE',
        message: expect.stringContaining('shop'),
      });
    });
  }
}
