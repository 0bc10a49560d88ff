import { join } from 'node:path';
import Libsql from 'libsql';
import { expect, it, onTestFinished } from 'vitest';
import { openSqlite } from '../../../shared/connectors/databases/sqlite/database.ts';
import { temporaryFolder } from '../../support/surroundings.ts';
import { context, sightOf } from './reading.ts';

it('proves sight of a SQLite integer key, and gives the id that it hands out next', async () => {
  const path = join(temporaryFolder(), 'shop.db');
  const writer = new Libsql(path);
  writer.exec(`create table kept (id integer primary key autoincrement, at text); create table reused (id integer primary key);
    insert into kept (at) values ('a'), ('b'), ('c'); insert into reused select id from kept;
    delete from kept where id > 1; delete from reused where id > 1; create view renamed as select id as k from kept`);
  writer.close();
  const database = await openSqlite({ type: 'sqlite', path }, context);
  onTestFinished(() => database.close());
  const blindSpot = { reason: expect.any(String) };
  expect(await sightOf(database, 'kept', 'id')).toEqual({ counter: { next: '4' } });
  expect(await sightOf(database, 'reused', 'id')).toEqual({ counter: { next: '2' } });
  expect(await sightOf(database, 'renamed', 'k')).toEqual({ blindSpot, counter: { next: '4' } });
  expect(await sightOf(database, 'kept', 'at')).toEqual({ blindSpot });
  const query = 'select id from reused union all select 9 union all select id from reused';
  expect(await sightOf(database, { query }, 'id')).toEqual({ blindSpot });
});
