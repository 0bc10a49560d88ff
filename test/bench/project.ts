import { equal } from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { BUILT } from '../support/built-command.ts';
import { measure } from './measure.ts';
import { checkOrders, projectColumns } from './orders.ts';

export const folderInput = { connection: 'source', bookmark: true, columns: projectColumns };
export const tableInput = { connection: 'source', table: 'orders', bookmark: { columns: ['updated_at', 'id'] } };

/** A project in `folder` whose one pipeline, `orders`, has one input and one output, by default Parquet in `lake/`. */
export function benchProject(
  folder,
  { source, input, target = { type: 'folder', path: 'lake' }, output = { path: 'orders' } },
) {
  mkdirSync(join(folder, 'lake'), { recursive: true });
  const pipeline = { inputs: { source: input }, outputs: { target: { connection: 'target', ...output } } };
  const project = { connections: { source, target }, pipelines: { orders: pipeline } };
  writeFileSync(join(folder, 'dogear.yaml'), stringify(project));

  async function command(...args) {
    const usage = await measure([process.execPath, BUILT, ...args, '--json'], {
      cwd: folder,
    });
    return { usage, result: JSON.parse(usage.stdout) };
  }

  /** One committed run, which must deliver `rows` rows. */
  async function run(rows) {
    const { usage, result } = await command('run', 'orders');
    equal(result.status, 'succeeded');
    equal(result.inputs.source.rows, rows);
    return usage;
  }

  /** Leaves the project as one that has been checked, but has never run. */
  async function forget() {
    for (const path of ['.dogear', 'lake/orders']) rmSync(join(folder, path), { recursive: true, force: true });
    mkdirSync(join(folder, '.dogear'));
    await command('status');
  }

  /** A first run, after `prepare`. What `read` gives must hold the orders exactly, and a second run find nothing. */
  async function firstLoad(
    rows,
    { prepare, read = () => `'${folder}/lake/orders/*.parquet'`, names, like = rows } = {},
  ) {
    await forget();
    await prepare?.();
    const usage = await run(rows);
    await run(0);
    await checkOrders(await read(), like, names);
    return usage;
  }

  return { folder, command, run, forget, firstLoad };
}
