import { constants, copyFile, rm, stat, writeFile } from 'node:fs/promises';
import { awaitedLater } from '../base/awaited-later.ts';
import { counted, type Message, warning } from '../base/messages.ts';
import { type DuckDb, openDuckDb } from '../formats/duckdb.ts';
import type { RejectedRow } from '../formats/file-reader.ts';
import type { Table } from '../formats/table.ts';
import { REJECTED_COLUMNS } from './bad-rows.ts';
import { Converter } from './converter.ts';
import { nodesBelow } from './flow.ts';
import { PartStore } from './part-store.ts';
import type { OpenStager, Part, Staged } from './staged.ts';

const REJECTED_PART = 8 * 2 ** 20;

export const openStager: OpenStager = async (context, options) => {
  const { filters, outputs } = nodesBelow(context.pipeline, options.input);
  const copiers = outputs.filter(({ name }) => options.outputs[name] === 'copies');
  const store = new PartStore(context, options.prefix);
  const staged: Staged = {
    rows: Object.fromEntries([{ name: options.input }, ...filters, ...outputs].map(({ name }) => [name, 0])),
    parts: Object.fromEntries(outputs.map(({ name }) => [name, []])),
    rejected: {},
    trails: Object.fromEntries(outputs.map(({ name }) => [name, []])),
    samples: {},
    messages: [],
  };
  let opening: Promise<DuckDb> | undefined;
  let converter: Converter | undefined;
  let converting: Promise<void> = Promise.resolve();
  let rejected = { lines: [] as string[], size: 0 };
  const sampled: { first?: RejectedRow; rows: number } = { rows: 0 };
  const copies: { path: string; output: string; part: Part }[] = [];
  const dropped = new Set<string>();

  function report(message: Message): void {
    if (!staged.messages.some(({ text }) => text === message.text)) staged.messages.push(message);
  }

  function duckDb(): Promise<DuckDb> {
    opening ??= openDuckDb(context.scratch);
    return opening;
  }

  async function closeDuckDb(): Promise<void> {
    await (await opening?.catch(() => undefined))?.close();
  }

  async function convert(table: Table): Promise<void> {
    const files = table.kind === 'csv' ? [table.path] : table.files;
    const size = (await Promise.all(files.map((file) => stat(file)))).reduce((sum, file) => sum + file.size, 0);
    const remove = async (): Promise<void> => void (await Promise.all(files.map((file) => rm(file, { force: true }))));
    if (size === 0 && table.kind === 'csv') return remove();
    converter ??= await Converter.open({ context, options, db: await duckDb(), report }, store, staged);
    await converter.add(table, size, remove);
  }

  async function stageRejected(): Promise<void> {
    const { lines } = rejected;
    rejected = { lines: [], size: 0 };
    if (lines.length === 0) return;
    for (const { name } of outputs.filter((output) => !copiers.includes(output))) {
      const part = await store.stage('.jsonl', (path) => writeFile(path, lines.join('')).then(() => lines.length));
      if (part) staged.rejected[name] = [...(staged.rejected[name] ?? []), { ...part, columns: REJECTED_COLUMNS }];
    }
  }

  return {
    expectTable: () => void awaitedLater(duckDb()),

    add(table) {
      const room = converting;
      // A failure is thrown by the next call.
      converting = awaitedLater(room.then(() => convert(table)));
      return room;
    },

    async addRaw(file, place) {
      const copy = (path: string): Promise<void> =>
        'localPath' in file
          ? copyFile(file.localPath, path, constants.COPYFILE_FICLONE)
          : writeFile(path, 'bytes' in file ? file.bytes : file.chunks());
      for (const { name } of options.test || options.trails?.withoutParts ? [] : copiers) {
        const part = await store.stage('', (path) => copy(path).then(() => 0));
        if (part) copies.push({ path: file.path, output: name, part: { ...part, columns: [], place } });
      }
    },

    dropRaw: (path) => void dropped.add(path),

    async reject(rows) {
      sampled.first ??= rows[0];
      sampled.rows += rows.length;
      for (const { file, line, reason, text } of options.test ? [] : rows) {
        const json = `${JSON.stringify({ file, line, reason, text, batch_id: context.batchId })}\n`;
        rejected.lines.push(json);
        rejected.size += json.length;
      }
      if (rejected.size >= REJECTED_PART) await stageRejected();
    },

    async finish() {
      converting = converting.then(() => converter?.finish());
      await converting;
      await stageRejected();
      await Promise.all([store.finish(), closeDuckDb()]);
      for (const { path, output, part } of copies) if (!dropped.has(path)) staged.parts[output]?.push(part);
      if (options.test && sampled.first) report(wouldReject(options.input, sampled.rows, sampled.first));
      return staged;
    },

    async close() {
      await closeDuckDb();
      await converting.catch(() => undefined);
      // A table that was waiting may have opened it since.
      await closeDuckDb();
      await converter?.idle();
      await store.idle();
    },
  };
};

/** A Test run keeps no rejected rows for a person to look at, so it gives the first one's reason. */
function wouldReject(node: string, rows: number, { file, line, reason }: RejectedRow): Message {
  const text = `${counted(rows, 'row')} would be rejected, starting at ${file}, line ${line}`;
  return warning('ROWS_REJECTED', text, { node, file, line, hint: `There, ${reason}` });
}
