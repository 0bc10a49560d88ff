import { renameSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { inShop } from '../../released/history.ts';
import { codesIn, here, jsonl, messageIn, scenario } from '../../support/scenario.ts';
import { follow } from '../../support/scenario-command.ts';

const pipeline = ({ columns = undefined, path = 'ice' } = {}) => ({
  inputs: { rows: { connection: 'shop', table: 'orders', bookmark: { column: 'id' }, columns } },
  outputs: { ice: { connection: 'lake', path, format: 'iceberg' }, beside: jsonl('beside') },
});

async function loaded() {
  const app = await scenario(pipeline(), { shop: { type: 'sqlite', path: 'shop.db' } });
  inShop(app.folder, 'create table orders (id integer primary key, total numeric); insert into orders values (1, 1.5)');
  return { app, run: await app.load() };
}

/** Does as the hint says, and gives what the table then holds. The output beside it must have each row once. */
async function remade(app, { hint }, ids, path = 'ice') {
  expect(hint).not.toMatch(/reset/i);
  rmSync(join(app.folder, 'lake', path), { recursive: true });
  await follow(app, { hint: hint.replace('PIPELINE', 'load').replace('NAME', 'ice') }, /refresh/);
  await app.idle();
  expect(codesIn(await app.load())).not.toContain('NUMERIC_AS_TEXT');
  expect(app.ids('beside')).toEqual(ids);
  const { sample } = await app.operations.preview({ ...here, output: 'ice' });
  expect(sample.rows).toHaveLength(ids.length);
  return sample;
}

it('makes a decimal of a numeric that was held as text', async () => {
  const { app, run } = await loaded();
  const message = messageIn(run, 'NUMERIC_AS_TEXT');
  expect(message.hint).toContain('columns: { total: "decimal(38,9)" }');
  await app.edit(pipeline({ columns: { total: 'decimal(38,9)' } }));
  expect((await remade(app, message, [1])).columns).toContainEqual({ name: 'total', type: 'decimal(38,9)' });
});

it('loads a damaged table again', async () => {
  const { app } = await loaded();
  truncateSync(join(app.folder, 'lake/ice/metadata/v1.metadata.json'), 20);
  inShop(app.folder, 'insert into orders values (2, 2.5)');
  await remade(app, await app.stopped('TABLE_DAMAGED'), [1, 2]);
});

it('loads a moved table again', async () => {
  const { app } = await loaded();
  renameSync(join(app.folder, 'lake/ice'), join(app.folder, 'lake/moved'));
  await app.edit(pipeline({ path: 'moved' }));
  inShop(app.folder, 'insert into orders values (2, 2.5)');
  await remade(app, await app.stopped('TABLE_MOVED'), [1, 2], 'moved');
});
