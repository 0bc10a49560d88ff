import { stringOf } from '../../base/split-json.ts';
import type { Chunks } from '../read/content.ts';
import { Fault } from '../read/fault.ts';
import { MOST_ROW_BYTES } from '../read/limits.ts';
import { JsonCursor } from './json-cursor.ts';
import { recordTextProblem } from './json-text.ts';
import { LineCursor } from './line-cursor.ts';

export interface JsonRecord {
  /** Not yet known to be valid. */
  text: string;
  line: number;
}

const RECORDS_AT_ONCE = 1000;

/** One record to a line, so a line that is not JSON spoils no other. */
export async function* recordsByLine(chunks: Chunks): AsyncGenerator<JsonRecord[]> {
  const cursor = new LineCursor();
  for await (const _ of cursor.over(chunks)) {
    const records: JsonRecord[] = [];
    while (cursor.hasMore) records.push(cursor.take());
    yield records.filter(({ text }) => text !== '');
  }
}

/** The items of each top-level list, or of the list at `path`. Any other value there is one record. */
export async function* recordsByValue(chunks: Chunks, path: string[]): AsyncGenerator<JsonRecord[]> {
  const cursor = new JsonCursor(chunks);
  try {
    while ((await cursor.peek()) !== '') yield* recordsAt(cursor, path);
  } finally {
    await cursor.close();
  }
}

async function* recordsAt(cursor: JsonCursor, path: string[]): AsyncGenerator<JsonRecord[]> {
  if (path.length > 0) return yield* recordsUnder(cursor, path);
  if (!(await cursor.skip('['))) return yield [await cursor.value()];
  let [records, size]: [JsonRecord[], number] = [[], 0];
  for (let more = !(await cursor.skip(']')); more; more = await cursor.continues(']')) {
    const record = await cursor.value();
    size += record.text.length;
    if (records.push(record) < RECORDS_AT_ONCE && size < MOST_ROW_BYTES) continue;
    yield records;
    [records, size] = [[], 0];
  }
  yield records;
}

async function* recordsUnder(cursor: JsonCursor, [wanted, ...path]: string[]): AsyncGenerator<JsonRecord[]> {
  let found = false;
  const opens = await cursor.skip('{');
  for (let more = opens && !(await cursor.skip('}')); more; more = await cursor.continues('}')) {
    const key = await validValue(cursor);
    if (!key.startsWith('"') || !(await cursor.skip(':'))) throw cursor.malformed();
    const isWanted = stringOf(key) === wanted;
    found ||= isWanted;
    if (isWanted && (await cursor.peek()) !== 'n') yield* recordsAt(cursor, path);
    else await validValue(cursor);
  }
  if (found) return;
  const hint = 'Set `records` to the dotted path of the list of records.';
  throw new Fault({ reason: `there is no "${wanted}" where \`records\` points`, hint }, { line: cursor.line });
}

async function validValue(cursor: JsonCursor): Promise<string> {
  const { text } = await cursor.value();
  if (recordTextProblem(text) !== undefined) throw cursor.malformed();
  return text;
}
