import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { listHeads, updateHead } from '../../shared/state/heads.ts';
import { headKey, scopeKey } from '../../shared/state/keys.ts';
import { appendToLedger, Ledger } from '../../shared/state/ledger/ledger.ts';
import { findRun } from '../../shared/state/run-records.ts';
import { listItems } from '../../shared/state/stored.ts';
import { here, inbox, scenario } from '../support/scenario.ts';

export const reading = (settings = {}, more = {}) => scenario({ inputs: { files: inbox(settings) }, ...more });
export const remove = (app, path) => rmSync(join(app.folder, 'inbox', path));
export const names = (app) =>
  Object.keys(app.files('inbox'))
    .filter((path) => path !== '.keep')
    .sort();
export const RAGGED = 'id;city;qty\n1;Rome;5\n2;Bay;Area;7\n';
export const TEN = '2025-03-01T10:00:00Z';

/** Sets the host's clock ahead. */
export function later(app, milliseconds) {
  app.services.clock = { ...app.services.clock, now: () => new Date(Date.now() + milliseconds).toISOString() };
}

async function scopeOf(app) {
  const [{ id }] = (await app.operations.listRuns(here)).runs;
  const { pipelineId, environment } = await findRun(app.services, id);
  return { pipelineId, environment };
}

/** Deletes one kind of note from the state. */
export async function forget(app, kind) {
  const partition = `${kind}/${scopeKey(await scopeOf(app))}`;
  const sorts = [];
  for await (const { sort } of listItems(app.services, partition)) sorts.push(sort);
  expect(sorts).not.toEqual([]);
  for (const sort of sorts) await app.services.items.delete({ partition, sort });
}

/** Strips the positions and their entries of every optional field, as the first release wrote them. */
export async function editLedgers(app, edit = (entry) => entry) {
  const scope = await scopeOf(app);
  for (const head of await listHeads(app.services, scope)) {
    for (const { position } of Object.values(head.slots)) {
      const entries = [];
      for await (const versions of new Ledger(app.services, position.segments).paths())
        entries.push(...versions.map(({ path, version, run, tag }) => edit({ path, version, run, tag })));
      position.segments = await appendToLedger(app.services, scope, [], entries);
      position.lookBack = undefined;
    }
    await updateHead(app.services, scope, headKey(head), () => head);
  }
}
