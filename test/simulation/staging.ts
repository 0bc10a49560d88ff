import { mkdirSync, mkdtempSync, readFileSync, rmSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chunk } from 'es-toolkit';
import { stageForIceberg } from './lakehouse.ts';

// Stand-ins for the parts that need DuckDB. A row passes through as one cell that holds its whole line.
// For a merge, a second cell holds its key.

const COLUMNS = [{ name: 'line', type: 'text' }];
const KEYED_COLUMNS = [...COLUMNS, { name: 'key', type: 'text' }];
const ROWS_IN_A_PART = 3;

const splitLines = (text) => text.split('\n').slice(0, -1);

export const linesOf = (part) => splitLines(part.toString()).map((row) => JSON.parse(row)[0]);

export const keyIn = (line) => line.split(',')[0];

export async function openFileReader({ take }) {
  return {
    add: (file) => take({ kind: 'lines', lines: [file.bytes.toString()] }),
    finish: async () => ({ badFiles: [], messages: [] }),
  };
}

export async function openStager(context, { input, prefix, test, outputs: rules }) {
  const { pipeline, objects } = context;
  const outputs = Object.values(pipeline.outputs).filter(({ from }) => from === input);
  const lines = [];
  async function stage({ name: output, mode }) {
    const columns = mode === 'merge' ? KEYED_COLUMNS : COLUMNS;
    const groups = chunk(
      lines.map((line) => [line, keyIn(line)].slice(0, columns.length)),
      ROWS_IN_A_PART,
    );
    const asLines = (rows) => ({
      bytes: Buffer.from(rows.map((row) => `${JSON.stringify(row)}\n`).join('')),
      rows: rows.length,
      columns,
    });
    const { file } = rules[output];
    const parts = [];
    for (const { bytes, ...part } of file.write ? await stageForIceberg(context, file, groups) : groups.map(asLines)) {
      const object = `${prefix}${output}-${parts.length}`;
      await objects.put(object, bytes);
      parts.push({ ...part, object, size: bytes.length });
    }
    return parts;
  }
  return {
    expectTable() {},
    async add(table) {
      lines.push(...(table.lines ?? splitLines(readFileSync(table.path, 'utf8'))));
      if (table.path !== undefined) unlinkSync(table.path);
    },
    async finish() {
      const staged = { rows: { [input]: lines.length }, parts: {}, rejected: {}, samples: {}, messages: [] };
      for (const output of outputs) {
        staged.rows[output.name] = lines.length;
        if (!test) staged.parts[output.name] = await stage(output);
      }
      return staged;
    },
    close: async () => {},
  };
}

/** Real folders, lent out without waiting on the file system, whose timing no seed decides. */
export class ScratchFolders {
  root = mkdtempSync(join(tmpdir(), 'dogear-simulation-'));
  #all = [];
  #free = [];

  async lend(work) {
    const free = this.#free;
    const folder = free.pop() ?? this.#make();
    try {
      return await work(folder);
    } finally {
      free.push(folder);
    }
  }

  /** Takes back the folders of workers that crashed. */
  reclaim() {
    this.#free = [...this.#all];
  }

  remove() {
    rmSync(this.root, { recursive: true, force: true });
  }

  #make() {
    this.#all.push(join(this.root, String(this.#all.length)));
    mkdirSync(this.#all.at(-1));
    return this.#all.at(-1);
  }
}
