import { cpSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { scenario } from './scenario.ts';

/** The same project, inbox and lake in another folder: a fresh checkout, or with `copy`, a copy of the state. */
export async function anotherState(app, { copy = false } = {}) {
  const text = readFileSync(app.file, 'utf8');
  const other = await scenario(text);
  rmSync(join(other.folder, 'inbox'), { recursive: true });
  for (const name of ['inbox', 'lake']) symlinkSync(join(app.folder, name), join(other.folder, name));
  if (!copy) return other;
  await other.host.close();
  other.host = undefined;
  rmSync(join(other.folder, '.dogear'), { recursive: true, force: true });
  cpSync(join(app.folder, '.dogear'), join(other.folder, '.dogear'), { recursive: true });
  await other.edit(text);
  return other;
}

/** Replaces methods of a connection's file store. Each gets the real store, and then its own arguments. */
export function aroundFiles(app, connection, methods) {
  const { connectors } = app.services;
  async function files(endpoint) {
    const store = await connectors.files(endpoint);
    if (endpoint.name !== connection) return store;
    return new Proxy(store, {
      get(_, key) {
        if (Object.hasOwn(methods, key)) return (...given) => methods[key](store, ...given);
        return typeof store[key] === 'function' ? store[key].bind(store) : store[key];
      },
    });
  }
  app.services.connectors = { ...connectors, files };
}

/** Makes every lease look an hour old, as if its holder had frozen. */
export function outliveLeases(app) {
  const { clock } = app.services;
  app.services.clock = { ...clock, now: () => new Date(Date.parse(clock.now()) + 3_600_000).toISOString() };
}
