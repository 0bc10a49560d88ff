import { stringOf } from '../../base/split-json.ts';
import type { Chunks } from '../read/content.ts';
import { Fault } from '../read/fault.ts';
import { MOST_ROW_BYTES, rowTooLong } from '../read/limits.ts';
import { JsonCursor } from './json-cursor.ts';
import { recordTextProblem } from './json-text.ts';

export interface JsonRecord {
  /** Not yet known to be valid. */
  text: string;
  line: number;
}

const RECORDS_AT_ONCE = 1000;

/** One record to a line, so a line that is not JSON spoils no other. */
export async function* recordsByLine(chunks: Chunks): AsyncGenerator<JsonRecord[]> {
  let [rest, line] = ['', 1];
  for await (const chunk of chunks()) {
    const text = rest + chunk.toString();
    // A carriage return at the very end may be the first half of a line end.
    const lines = text.includes('\r') ? text.split(/\r\n|\n|\r(?!$)/) : text.split('\n');
    if (Buffer.byteLength(lines[0] ?? '') > MOST_ROW_BYTES) throw rowTooLong(line);
    rest = lines.pop() ?? '';
    yield lines.map((each) => ({ text: each.trim(), line: line++ })).filter((record) => record.text !== '');
  }
  if (rest.trim() !== '') yield [{ text: rest.trim(), line }];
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
