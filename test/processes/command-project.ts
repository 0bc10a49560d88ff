import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { BUILT } from '../support/built-command.ts';
import { filesIn, writeIn } from '../support/folder-host.ts';
import { idsIn } from '../support/hosts.ts';

const WATCH = new URL('watch.mjs', import.meta.url).href;

export const jsonl = (from, path = from) => ({ from, connection: 'lake', path, format: 'jsonl' });
export const csvOf = (ids) => `id\n${ids.join('\n')}\n`;

/** A project for the built command, with the connections `shop` (PostgreSQL), `inbox` and `lake` (folders). */
export class CommandProject {
  folder = mkdtempSync(join(tmpdir(), 'dogear-processes-'));
  command = BUILT;

  constructor(url, pipelines, others = {}) {
    const folders = { inbox: { type: 'folder', path: 'inbox' }, lake: { type: 'folder', path: 'lake' } };
    const connections = { shop: { type: 'postgres', url }, ...folders, ...others };
    writeIn(this.folder, 'dogear.yaml', JSON.stringify({ connections, pipelines }));
    writeIn(this.folder, 'inbox/.keep', '');
  }

  /**
   * Runs the command to its end, or to its death. `stopAt` is explained in watch.mjs. `onNews(news, child)` hears what
   * that tells. Gives the command's JSON, with the last step that the run reached.
   */
  async dogear(line, { stopAt = {}, onNews = (_news, _child) => {}, env = {} } = {}) {
    const child = spawn(process.execPath, ['--import', WATCH, this.command, ...line.split(' '), '--json'], {
      cwd: this.folder,
      env: { ...process.env, STOP_AT: JSON.stringify(stopAt), ...env },
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    });
    const told = {};
    createInterface({ input: child.stdio[3] }).on('line', (json) => {
      Object.assign(told, JSON.parse(json));
      onNews(JSON.parse(json), child);
    });
    const [stdout, stderr, [code, signal]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { ...told, code, stderr, killed: signal === 'SIGKILL', ...(signal === null && JSON.parse(stdout || '{}')) };
  }

  put(path, contents) {
    writeIn(this.folder, `inbox/${path}`, contents);
  }

  files(path) {
    return filesIn(join(this.folder, path));
  }

  /** The ids in a JSON Lines output, sorted, with any repeats. */
  delivered(path) {
    return idsIn(this.files(`lake/${path}`));
  }

  remove() {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
