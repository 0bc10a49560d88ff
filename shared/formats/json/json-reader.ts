import { info, warning } from '../../base/messages.ts';
import { TypedColumn } from '../cells/typed-column.ts';
import type { Chunks } from '../read/content.ts';
import { nothingLeft } from '../read/names.ts';
import type { Joiner } from '../read/outbox.ts';
import { quoteCell } from '../read/part-table.ts';
import type { Reading } from '../read/reading.ts';
import { JsonFields } from './json-fields.ts';
import { type JsonRecord, recordsByLine, recordsByValue } from './json-records.ts';
import { type JsonField, JsonRows } from './json-rows.ts';
import { recordTextProblem } from './json-text.ts';
import { LineCopier } from './line-copier.ts';
import { LineCursor } from './line-cursor.ts';
import { pathToList } from './record-list.ts';

/** How far the reading of one file has got. */
interface JsonFile {
  fields: JsonFields;
  /** Earlier lines were delivered by an earlier run. */
  firstLine: number;
  byLine: boolean;
  /** How many records were met, which is kept up only if they aren't `byLine`, and how many became rows. */
  seen: number;
  count: number;
  /** The last record that was taken apart. */
  last: JsonField[];
}

/** Reads JSON and JSON Lines. */
export class JsonReader implements Joiner {
  readonly #reading: Reading;
  readonly #rows: JsonRows;

  constructor(reading: Reading) {
    this.#reading = reading;
    this.#rows = new JsonRows(reading.lineage);
  }

  /** No chunk may end inside a character. */
  async read(chunks: Chunks, head: Buffer, format: 'json' | 'jsonl'): Promise<void> {
    const { settings, declarations, outbox } = this.#reading;
    await outbox.switchTo(this);
    const path = settings.records?.split('.').filter(Boolean) ?? [];
    const byLine = path.length === 0 && hasRecordPerLine(head, format);
    const batches = (): AsyncIterable<JsonRecord[]> => (byLine ? recordsByLine(chunks) : recordsByValue(chunks, path));
    const fields: JsonFields = new JsonFields(declarations, settings, async function* () {
      for await (const batch of batches()) yield batch.map(({ text }) => fields.observe(text));
    });
    const firstLine = (await this.#reading.growth?.firstNewRecord(chunks, byLine)) ?? 1;
    const file: JsonFile = { fields, firstLine, byLine, seen: 0, count: 0, last: [] };
    if (byLine) await this.#readLines(chunks, file);
    else await this.#readBatches(batches(), file);
    if (file.count === 0) return;
    if (fields.keys.every((key) => declarations.excludes(key))) throw nothingLeft();
    if (file.count === 1 && format === 'json' && path.length === 0) this.#noticeListIn(file.last, fields.keys);
    this.#declareMissing(fields.keys);
  }

  async cut(): Promise<void> {
    const { outbox, scratch } = this.#reading;
    const committed = this.#rows.takeCommitted(scratch);
    if (committed !== undefined) await outbox.send(committed);
    if (this.#rows.count > 0) await outbox.sendIfGood(this.#rows.take(scratch));
  }

  commit(): void {
    this.#rows.commit();
  }

  rollBack(): void {
    this.#rows.rollBack();
  }

  async #readLines(chunks: Chunks, file: JsonFile): Promise<void> {
    const { settings, outbox } = this.#reading;
    const cursor = new LineCursor();
    const copier = new LineCopier(file.fields, this.#rows, settings.nullValues ?? [], this.#originOf());
    for await (const _ of cursor.over(chunks)) {
      while (cursor.hasMore) {
        // Before the first record, no key has a column.
        const copied = file.count > 0 ? copier.copy(cursor) : 0;
        file.count += copied;
        if (copied === 0) await this.#readRecord(cursor.take(), file);
        if (this.#rows.isFull) await this.#cutWithin(file);
      }
      await outbox.flushRejects();
    }
  }

  async #readBatches(batches: AsyncIterable<JsonRecord[]>, file: JsonFile): Promise<void> {
    for await (const batch of batches) {
      for (const record of batch) {
        await this.#readRecord(record, file);
        if (this.#rows.isFull) await this.#cutWithin(file);
      }
      await this.#reading.outbox.flushRejects();
    }
  }

  async #readRecord({ text, line }: JsonRecord, file: JsonFile): Promise<void> {
    const { fields } = file;
    file.seen++;
    if (line < file.firstLine || text === '') return;
    let read = fields.read(text);
    for (; read instanceof TypedColumn; read = fields.read(text)) await fields.survey.decide(read);
    if (!Array.isArray(read)) {
      const reason = file.byLine ? read.reason : `${read.reason} (record ${file.seen})`;
      return this.#reading.badRow({ ...read, reason, line }, () => fields.shown(text));
    }
    file.count++;
    file.last = read;
    this.#rows.add(read, this.#originOf()?.(line));
  }

  async #cutWithin({ fields }: JsonFile): Promise<void> {
    // A filter may need a declared key that only later records have.
    this.#rows.declareMissing(this.#reading.declarations, fields.keys);
    await this.cut();
  }

  #originOf(): ((line: number) => string) | undefined {
    if (!this.#reading.lineage) return undefined;
    const label = quoteCell(this.#reading.label);
    return (line) => `,${label},${line}`;
  }

  /** Many writers leave out a key whose value is null, so a file may well lack a declared one. */
  #declareMissing(keys: string[]): void {
    const missing = this.#rows.declareMissing(this.#reading.declarations, keys);
    if (missing.length === 0) return;
    const text = `no record has ${missing.map((name) => `"${name}"`).join(' or ')}, so it is NULL`;
    this.#reading.notice(warning('KEY_ABSENT', text, { hint: 'If the key has another name, correct `columns`.' }));
  }

  #noticeListIn(record: JsonField[], keys: string[]): void {
    const path = pathToList(record);
    if (path === undefined) return;
    // A deeper list is often just part of a true record, which may lack a declared key.
    if (path.length === 1) this.#reading.declarations.requireIn(keys);
    const list = path.join('.');
    const hint = `For a row from each item of "${list}", set \`records: ${list}\`.`;
    this.#reading.notice(info('ONE_RECORD', 'read as one row, with its lists as JSON', { hint }));
  }
}

/** Either kind of JSON is often saved under the other's extension. */
function hasRecordPerLine(head: Buffer, format: 'json' | 'jsonl'): boolean {
  const lines = head
    .toString('utf8', 0, 65_536)
    .trim()
    .split(/[\r\n]+/, 2);
  const [first = '', second = ''] = lines.map((line) => line.trim());
  if (format === 'jsonl') return first !== '{' && !/^\[\s*(\{|\]|$)/.test(first);
  return first.startsWith('{') && second.startsWith('{') && recordTextProblem(first) === undefined;
}
