import { linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { csvOf } from '../processes/command-project.ts';

/** Keeps each transaction open for a while, so that its rows commit after later ones have been read. */
export async function commitLate(query, random, signal) {
  while (!signal.aborted) {
    await query('begin');
    await query('insert into orders (note) select md5(n::text) from generate_series(1, $1) n', [1 + random(20)]);
    await sleep(random(4) === 0 ? random(4000) : random(400));
    await query(random(10) === 0 ? 'rollback' : 'commit');
  }
}

export const STOCK_ROWS = 200;

export async function updateStock(query, random, signal) {
  while (!signal.aborted) {
    await query('update stock set amount = amount + 1, changed_at = now() where id = $1', [1 + random(STOCK_ROWS)]);
    await sleep(random(200));
  }
}

/** Drops new versions under a few names, each with ids of its own, and now and then the same bytes again. */
export class Dropper {
  /** The ids of each version, by its text. */
  versions = new Map();
  /** Versions that were written over, perhaps before any run could read them. */
  overwritten = new Set();
  #folder;

  constructor(folder) {
    this.#folder = folder;
    mkdirSync(folder, { recursive: true });
  }

  async run(random, signal) {
    while (!signal.aborted) {
      const path = join(this.#folder, `file-${random(12)}.csv`);
      this.#drop(path, (random(5) === 0 && textOf(path)) || this.#newVersion());
      await sleep(random(600));
    }
  }

  #newVersion() {
    const ids = [1, 2, 3].map((place) => this.versions.size * 3 + place);
    this.versions.set(csvOf(ids), ids);
    return csvOf(ids);
  }

  #drop(path, text) {
    const upload = `${path}.part`;
    writeFileSync(upload, text);
    try {
      // Unlike a rename, this fails if the name is taken.
      linkSync(upload, path);
      rmSync(upload);
    } catch {
      if (textOf(path) !== text) this.overwritten.add(textOf(path));
      renameSync(upload, path);
    }
  }
}

function textOf(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}
