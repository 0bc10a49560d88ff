import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { type LocalHost, openLocalHost } from '../../cli/local-host.ts';
import { loadProject } from '../../shared/project/load-project.ts';
import { onDrops, onSchedule } from '../../shared/runs/triggers/triggers.ts';
import { Host } from './hosts.ts';

export function writeIn(folder, path, text) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
}

/** The text of each file under a folder, by path, other than the record of who writes there. */
export function filesIn(folder) {
  const paths = existsSync(folder) ? readdirSync(folder, { recursive: true }) : [];
  const files = paths.filter((path) => !path.includes('_dogear/') && statSync(join(folder, path)).isFile());
  return Object.fromEntries(files.map((path) => [path, readFileSync(join(folder, path), 'utf8')]));
}

/** The engine as the command runs it, with folders for the inbox and the lake. */
export class FolderHost extends Host {
  #folder = '';
  #local: LocalHost;
  #drops = [];

  get operations() {
    return this.#local.operations;
  }

  override async start(pipelines) {
    await super.start(pipelines);
    this.#folder = mkdtempSync(join(tmpdir(), 'dogear-host-'));
    const connections = {
      shop: { type: 'postgres', url: this.database.url },
      inbox: { type: 'folder', path: 'inbox' },
      lake: { type: 'folder', path: 'lake' },
    };
    writeIn(this.#folder, 'dogear.yaml', JSON.stringify({ connections, pipelines }));
    this.#local = await openLocalHost(loadProject(join(this.#folder, 'dogear.yaml')).project);
  }

  override async stop() {
    await this.#local?.close();
    await super.stop();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async tick(pipeline, time) {
    await onSchedule(this.#local.services, { pipeline, environment: 'production', trigger: 0, time });
    await this.settle();
  }

  async put(path, text) {
    writeIn(join(this.#folder, 'inbox'), path, text);
  }

  async drop(path, text) {
    await this.put(path, text);
    this.#drops = [{ connection: 'inbox', environment: 'production', path }];
    await this.repeatDrops();
  }

  async repeatDrops() {
    await onDrops(this.#local.services, this.#drops);
    await this.settle();
  }

  settle() {
    return this.#local.idle();
  }

  async lakeFiles(folder) {
    return filesIn(join(this.#folder, 'lake', folder));
  }
}
