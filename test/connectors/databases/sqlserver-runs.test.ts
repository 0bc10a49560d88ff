import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startSqlServer } from '../../support/servers/sqlserver.ts';
import { itSentOnlyValidSql } from '../../support/sqlglot.ts';
import { lateCommits } from './late-commits.ts';
import { localPipeline } from './local-pipeline.ts';

describe('runs that read SQL Server, on a stand-in', () => {
  let server = null;
  beforeAll(async () => {
    server = await startSqlServer();
  });
  afterAll(() => server.stop());

  const query = (sql) => server.query(sql);
  const reading = (table, column, more) => localPipeline(server.settings, { table, bookmark: { column }, ...more });

  lateCommits(() => server, { integer: 'bigint', time: 'datetime2(7)' });

  it('waits below a rowversion that is uncommitted, however long', async () => {
    await query('create table versioned (id int, rv rowversion)');
    await query('insert into versioned (id) values (1), (2), (3)');
    const [[held]] = await query('select rv from versioned where id = 2');
    await query('delete from versioned where id = 2');
    server.holdRowversion(held.readUInt32BE(4));
    onTestFinished(() => server.holdRowversion(undefined));
    const pipeline = await reading('versioned', 'rv');
    expect(await pipeline.run()).toMatchObject({ rows: 1 });
    await query(`insert into versioned values (2, 0x${held.toString('hex')})`);
    server.holdRowversion(undefined);
    await pipeline.run();
    await pipeline.run();
    expect(
      pipeline
        .delivered()
        .map(({ id }) => id)
        .sort(),
    ).toEqual([1, 2, 3]);
  });

  it('stops at a rowversion behind a UNION, until openTransactions is ignored', async () => {
    await query('create table east (id int, rv rowversion); insert into east (id) values (1)');
    await query('create view regions as select id, rv from east union all select id, rv from east where id = 0');
    expect(await (await reading('regions', 'rv')).stop()).toMatchObject({ code: 'LATE_COMMITS_UNSEEN' });
    const trusting = await reading('regions', 'rv', { bookmark: { column: 'rv', openTransactions: 'ignore' } });
    expect(await trusting.run()).toMatchObject({ rows: 1 });
  });

  it.each([
    ['truncated', 'truncate table truncated'],
    ['reseeded', 'delete from reseeded', 'DBCC CHECKIDENT (reseeded, RESEED, 0)'],
  ])('stops once an IDENTITY is %s, but not when the newest row is deleted', async (table, ...restart) => {
    await query(`create table ${table} (id bigint identity primary key, n int)`);
    await query(`insert into ${table} (n) values (1), (2), (3)`);
    const pipeline = await reading(table, 'id');
    await pipeline.run();
    await query(`delete from ${table} where id = 3`);
    expect(await pipeline.run()).toMatchObject({ rows: 0 });
    for (const statement of restart) await query(statement);
    await query(`insert into ${table} (n) values (4)`);
    expect(await pipeline.stop()).toMatchObject({ code: 'SOURCE_WENT_BACK' });
  });

  it('stops at a masked column, until it is excluded or unmasked', async () => {
    await query('create table people (id int, email nvarchar(50), salary int)');
    await query("insert into people values (1, 'a@shop.example', 5)");
    await query('create view staff as select id, email, salary from people');
    server.mask('email', 'salary');
    onTestFinished(() => server.mask());
    const whole = await reading('staff', 'id');
    const masked = { code: 'COLUMN_MASKED', text: expect.stringMatching(/values of email, salary$/) };
    expect(await whole.stop()).toMatchObject(masked);
    expect(await (await localPipeline(server.settings, { table: 'people' })).stop()).toMatchObject(masked);

    const part = await reading('staff', 'id', { exclude: ['email', 'salary'] });
    await part.run();
    expect(part.delivered()).toEqual([{ id: 1 }]);
    const byMask = await reading('staff', 'salary', { exclude: ['email', 'salary'] });
    expect(await byMask.stop()).toMatchObject({ code: 'COLUMN_MASKED' });

    server.mask();
    await whole.run();
    expect(whole.delivered()).toEqual([{ id: 1, email: 'a@shop.example', salary: 5 }]);
    server.mask('email');
    await query("insert into people values (2, 'b@shop.example', 6)");
    expect(await whole.stop()).toMatchObject({ code: 'COLUMN_MASKED' });
    expect(whole.delivered()).toHaveLength(1);
  });

  it('stops at a rowversion on a readable secondary, and goes on at the primary', async () => {
    await query('create table copied (id int, rv rowversion)');
    await query('insert into copied (id) values (1)');
    const pipeline = await reading('copied', 'rv');
    server.setReadOnly(true);
    onTestFinished(() => server.setReadOnly(false));
    expect(await pipeline.stop()).toMatchObject({ code: 'ROWVERSION_UNSAFE', hint: expect.stringMatching(/primary/) });
    expect(await (await reading('copied', 'id')).run()).toMatchObject({ rows: 1 });
    server.setReadOnly(false);
    expect(await pipeline.run()).toMatchObject({ rows: 1 });
  });

  it('stops at a rowversion that another database counts', async () => {
    await query('create table near_orders (id int, rv rowversion)');
    await query('create table archive.old_orders as select * from near_orders');
    await query('create view afar as select id, rv from archive.old_orders');
    for (const source of [{ table: 'afar' }, { query: 'select id, rv from archive.old_orders' }]) {
      const pipeline = await localPipeline(server.settings, { ...source, bookmark: { column: 'rv' } });
      expect(await pipeline.stop()).toMatchObject({
        code: 'ROWVERSION_UNSAFE',
        hint: expect.stringContaining('"database" is archive'),
      });
    }
  });

  it('stops at a table that a security policy filters, unless the input expects it', async () => {
    await query('create table tenants (id int); insert into tenants values (1)');
    await query('create view all_tenants as select id from tenants');
    await query("insert into sys.security_predicates values ('by_tenant', 'tenants', 0)");
    await query("insert into sys.security_policies values ('by_tenant', 1)");
    for (const table of ['tenants', 'all_tenants']) {
      expect(await (await localPipeline(server.settings, { table })).stop()).toMatchObject({ code: 'ROW_SECURITY' });
    }
    expect(await (await reading('tenants', 'id', { rowSecurity: true })).run()).toMatchObject({ rows: 1 });
  });

  itSentOnlyValidSql('tsql', () => server.statements);
});
