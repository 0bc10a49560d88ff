import { expect, it } from 'vitest';
import { needs } from '../../support/servers/needs.ts';
import { onlyNull, recordsOf, rowsOf } from '../support.ts';
import { icebergSuite, MERGE, meanwhile, people } from './support.ts';

const amounts = (type, ...rows) => rowsOf({ id: 'integer', amount: type }, ...rows.map((row) => row.split(' ')));
const ADD_SCORE = 'writer().update_schema().add_column("score", LongType()).commit()';

needs('pyiceberg')('the columns of an Iceberg table', () => {
  const { table } = icebergSuite();
  const withCity = rowsOf({ ID: 'integer', city: 'text', name: 'text' }, ['2', 'Oslo', 'b']);

  it('gain a new one, which earlier rows and snapshots lack', async () => {
    const out = table(MERGE);
    await out.load(people('1 a'));
    expect((await out.load(withCity)).codes).toEqual(['NEW_COLUMN']);
    expect(await out.lines()).toEqual(['1 a null', '2 b Oslo']);
    expect(await out.lines('"city is null"')).toEqual(['1 a null']);
    expect(await out.lines('snapshot_id=table.snapshots()[0].snapshot_id')).toEqual(['1 a']);
    await out.compact();
    expect(await out.lines()).toEqual(['1 a null', '2 b Oslo']);
  });

  it("can't gain one for the key, which earlier rows would lack", async () => {
    const out = table(MERGE);
    await out.load(people('2 a'));
    out.output.key = ['id', 'city'];
    await expect(out.load(withCity)).rejects.toMatchObject({ code: 'KEY_MISSING' });
    expect(await out.lines()).toEqual(['2 a']);
  });

  it("leave room for more places than JSON's first values had", async () => {
    const out = table(MERGE);
    for (const record of ['{"id":1,"price":9.5}', '{"id":2,"price":0.30000000000000004}'])
      await out.load(recordsOf(record));
    expect(await out.lines()).toEqual(['1 9.500000000000000000', '2 0.300000000000000040']);
  });

  it('follow onNewColumn', async () => {
    const [ignoring, failing] = [table({ onNewColumn: 'ignore' }), table({ onNewColumn: 'fail' })];
    for (const out of [ignoring, failing]) await out.load(people('1 a'));
    await ignoring.load(withCity);
    await expect(failing.load(withCity)).rejects.toMatchObject({ code: 'NEW_COLUMN' });
    expect([await ignoring.lines(), await failing.lines()]).toEqual([['1 a', '2 b'], ['1 a']]);
  });

  it("keep their type while it holds the values, and widen a decimal's precision", async () => {
    const out = table({ ...MERGE, partitionBy: { amount: 'amount' } });
    await out.load(amounts('decimal(4,2)', '1 -12.34', '2 1.00'));
    expect((await out.load(amounts('decimal(9,4)', '3 5.5000'), amounts('integer', '4 7'))).codes).toEqual([]);
    expect((await out.load(amounts('decimal(30,2)', '2 123456789012345678901.00'))).codes).toEqual(['COLUMN_WIDENED']);
    const expected = ['1 -12.34', '2 123456789012345678901.00', '3 5.50', '4 7.00'];
    expect([await out.types(), await out.lines()]).toEqual([{ id: 'long', amount: 'decimal(30, 2)' }, expected]);
    expect(await out.lines('LessThan("amount", decimal.Decimal("0.00"))')).toEqual(['1 -12.34']);
    await out.compact();
    expect(await out.lines()).toEqual(expected);
  });

  it.each([
    ['decimal(4,2)', '1.25', 'decimal(5,3)', '1.255'],
    ['integer', '1', 'double', '1.5'],
    ['integer', '1', 'text', '007'],
    ['date', '2026-01-01', 'timestamp', '2026-01-01T10:00:00'],
  ])(
    'stop at a change from %s that Iceberg has no rule for, unless all rows are replaced',
    async (was, before, type, value) => {
      const [out, replaced] = [table(MERGE), table({ mode: 'replace' })];
      for (const each of [out, replaced]) await each.load(amounts(was, `1 ${before}`));
      const files = out.fingerprint();
      const error = await out.load(amounts(type, `2 ${value}`)).catch((thrown) => thrown);
      expect([error.code, out.fingerprint()]).toEqual(['COLUMN_TYPE_CHANGED', files]);

      const [, select] = /select: \["(.*?)"\]/.exec(error.details.hint);
      out.pipeline.filters.renamed = { name: 'renamed', from: 'source', select: [select] };
      out.output.from = 'renamed';
      await out.load(amounts(type, `2 ${value}`));
      expect(await out.lines()).toEqual([`1 ${before} null`, `2 null ${value}`]);

      await replaced.load(amounts(type, `2 ${value}`));
      expect(await replaced.lines()).toEqual([`2 ${value}`]);
      expect(await replaced.lines('snapshot_id=table.snapshots()[0].snapshot_id')).toEqual([`1 ${before}`]);
    },
  );

  it("agree among the parts of one batch, and refuse one whose doubles can't hold another's integers", async () => {
    const out = table(MERGE);
    const deliverParts = async (...tables) => {
      const context = out.batch();
      const staged = [];
      for (const one of tables) staged.push(await out.stage(context, [one]));
      return (await out.deliverStaged(context, staged))[0];
    };
    const refused = await deliverParts(amounts('integer', '1 9007199254740993'), amounts('double', '2 0.5'));
    expect(refused).toMatchObject({ status: 'void', message: { code: 'DATA_REFUSED' } });
    const unknown = {
      ...onlyNull,
      sql: 'SELECT 3::BIGINT AS id, NULL::VARCHAR AS amount',
      untyped: ['amount'],
      ...amounts('text'),
    };
    await deliverParts(unknown, amounts('integer', '1 4', '2 5'), amounts('decimal(2,1)', '2 0.5'));
    expect([await out.types(), await out.lines()]).toEqual([
      { id: 'long', amount: 'decimal(20, 1)' },
      ['1 4.0', '2 0.5', '3 null'],
    ]);
  });

  it("are matched again if another writer changes them after the rows were staged, and keep that writer's values", async () => {
    const out = table(MERGE);
    await out.load(people('1 a', '2 x'));
    const attempt = await out.sealed([withCity]);
    const rival = `${ADD_SCORE}\nit = writer()\nit.overwrite(arrow(it, [{"id": 2, "name": "x", "score": 9}]), "id = 2")`;
    await attempt(meanwhile(() => out.py(rival)));
    expect(await out.lines()).toEqual(['1 a null null', '2 b 9 Oslo']);
    await out.py('writer().update_schema().rename_column("score", "points").delete_column("name").commit()');
    await out.load(people('2 c', '3 d'));
    expect(await out.rows('"id > 1"')).toEqual([
      { id: '2', points: '9', city: null, name: 'c' },
      { id: '3', points: null, city: null, name: 'd' },
    ]);
  });

  it("fit a table that PyIceberg made, and widen its int and float only when they can't hold a value", async () => {
    const out = table(MERGE);
    await out.py(`
      it = create(place, pa.schema([pa.field("id", pa.int32(), nullable=False), ("amount", pa.float32())]))
      it.append(arrow(it, [{"id": 1, "amount": 0.25}, {"id": 2, "amount": 1.0}]))`);
    await out.load(amounts('double', '2 0.5'));
    expect([await out.types(), await out.lines()]).toEqual([{ id: 'int', amount: 'float' }, ['1 0.25', '2 0.5']]);
    await out.load(amounts('double', '1 0.1', '4294967296 1'));
    expect([await out.types(), await out.lines()]).toEqual([
      { id: 'long', amount: 'double' },
      ['1 0.1', '2 0.5', '4294967296 1.0'],
    ]);
    // PyIceberg can't filter by the bounds that a file got before its column was widened.
    await out.compact();
    expect(await out.lines('"id = 2"')).toEqual(['2 0.5']);
  });

  it('are found by name in a plain Parquet file that was added to the table', async () => {
    const out = table(MERGE);
    await out.load(people('1 a'));
    await out.py(`
      pq.write_table(pa.table({"name": ["b", "c"], "id": [2, 3]}), f"{place}/data/plain.parquet")
      writer().add_files([f"{place}/data/plain.parquet"])`);
    await out.load(people('2 d'));
    await out.compact();
    expect(await out.lines()).toEqual(['1 a', '2 d', '3 c']);
  });

  it('may be partitioned anew, and a merge finds rows in the old partitions', async () => {
    const out = table(MERGE);
    await out.load(people('1 a', '2 b', '3 c'));
    const attempt = await out.sealed([people('3 b')]);
    out.output.partitionBy = { initial: 'name' };
    await attempt();
    await out.load(people('1 b', '4 a'));
    out.output.partitionBy = {};
    await out.load(people('4 b'));
    const expected = ['1 b', '2 b', '3 b', '4 b'];
    expect([await out.lines(), await out.lines('"name = \'b\'"')]).toEqual([expected, expected]);
    expect(await out.py('[[field.name for field in spec.fields] for spec in table.specs().values()]')).toEqual([
      [],
      ['initial'],
    ]);
    await out.compact();
    expect(await out.lines()).toEqual(expected);
  });
});
