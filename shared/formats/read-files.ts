import { rm } from 'node:fs/promises';
import { Failed } from '../base/errors.ts';
import { type MessageDetails, warning } from '../base/messages.ts';
import { CsvReader } from './csv/csv-reader.ts';
import { textHead } from './csv/sample.ts';
import type {
  EarlierReading,
  FileNote,
  FileReader,
  OpenFileReader,
  ReadOptions,
  ReadOutcome,
  SourceFile,
} from './file-reader.ts';
import { JsonReader } from './json/json-reader.ts';
import { ParquetReader } from './parquet/parquet-reader.ts';
import { firstBytes } from './read/beginning.ts';
import { asOneChunk, type Content, chunksOf } from './read/content.ts';
import { decoded } from './read/decode.ts';
import { isParquet, namedFormat, refuseBinary, textFormatOf } from './read/detect-format.ts';
import { Fault } from './read/fault.ts';
import { type Covered, Growth } from './read/growth.ts';
import { Reading } from './read/reading.ts';
import { unpack } from './read/unpack.ts';
import { readWorkbook } from './xlsx/read-workbook.ts';

export const openFileReader: OpenFileReader = async (options) => new AnyFileReader(options);

class AnyFileReader implements FileReader {
  readonly #skipsBadFiles: boolean;
  readonly #reading: Reading;
  readonly #csv: CsvReader;
  readonly #json: JsonReader;
  readonly #parquet: ParquetReader;
  readonly #badFiles: ReadOutcome['badFiles'] = [];

  constructor(options: ReadOptions) {
    this.#skipsBadFiles = options.onBadFile === 'skip';
    this.#reading = new Reading(options);
    this.#csv = new CsvReader(this.#reading);
    this.#json = new JsonReader(this.#reading);
    this.#parquet = new ParquetReader(this.#reading, this.#csv);
  }

  async add(file: SourceFile, earlier?: EarlierReading[]): Promise<FileNote | undefined> {
    this.#reading.growth = undefined;
    try {
      const format = namedFormat(file.path, this.#reading.settings) ?? 'unknown';
      const isTaken = 'bytes' in file && !earlier?.length && (await this.#csv.takeIfPlain(file.bytes, format));
      const note = isTaken ? earlier && {} : await this.#read(file, earlier);
      // A plain file has no messages or rejected rows to hand on.
      if (!isTaken || this.#skipsBadFiles) await this.#reading.commit();
      return note;
    } catch (error) {
      await this.#failOrSkip(error, file);
      return undefined;
    } finally {
      if ('localPath' in file) await rm(file.localPath, { force: true });
    }
  }

  async finish(): Promise<ReadOutcome> {
    const { outbox, suggestions, messages } = this.#reading;
    await this.#parquet.close();
    await outbox.switchTo(undefined);
    await outbox.taken();
    const suggestedColumns = suggestions?.columns ?? {};
    const suggested = Object.keys(suggestedColumns).length > 0 ? { suggestedColumns } : {};
    return { badFiles: this.#badFiles, messages, ...suggested };
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#reading.outbox.taken(), this.#parquet.close()]);
  }

  async #failOrSkip(error: unknown, file: SourceFile): Promise<void> {
    const isSkipped = error instanceof Fault && this.#skipsBadFiles;
    if (!isSkipped) await this.close();
    if (!(error instanceof Fault)) throw error;
    const [text, details] = [error.describe(this.#reading.label), detailsOf(error, file)];
    if (!isSkipped) throw new Failed('BAD_FILE', text, details);
    this.#badFiles.push({ path: file.path, message: warning('BAD_FILE', text, details) });
    await this.#reading.rollBack();
  }

  async #read(file: SourceFile, earlier: EarlierReading[] | undefined): Promise<FileNote | undefined> {
    const reading = this.#reading;
    const bytes =
      'chunks' in file ? { chunks: file.chunks, copyTo: file.copyTo } : { chunks: chunksOf(file), stored: file };
    const content = { label: file.path, name: file.path, ...bytes };
    const begun = earlier?.find((each) => each.bytes !== undefined);
    const byBytes = begun && (await this.#covered(content, begun));
    await unpack(content, file.size, {
      scratch: reading.scratch,
      entering: ({ label }) => {
        reading.label = label;
      },
      plain: (unpacked, head) => {
        // A member of a zip has a label of its own, and is always read whole.
        if (earlier !== undefined && unpacked.label === file.path) {
          const footer = reading.settings.footer ?? 0;
          reading.growth = new Growth({ earlier, byBytes, footer, isPacked: unpacked !== content });
        }
        return this.#readPlain(unpacked, head);
      },
      workbook: (members) => readWorkbook(members, reading, this.#csv),
    });
    return reading.growth?.note;
  }

  /** Measures the text in the bytes that an earlier reading had. */
  async #covered({ label, name, chunks }: Content, earlier: EarlierReading): Promise<Covered | undefined> {
    const { scratch, settings } = this.#reading;
    const size = earlier.bytes as number;
    let textSize = 0;
    try {
      await unpack({ label, name, chunks: firstBytes(chunks, size) }, size, {
        scratch,
        entering: () => undefined,
        workbook: async () => undefined,
        async plain(unpacked) {
          for await (const text of decoded(unpacked.chunks, settings.encoding)()) textSize += text.length;
        },
      });
    } catch (error) {
      // Bytes that can't be read gave no rows.
      if (error instanceof Fault) return undefined;
      throw error;
    }
    return { ...earlier, textSize };
  }

  async #readPlain(content: Content, bytes: Buffer): Promise<void> {
    const { settings } = this.#reading;
    if (bytes.length === 0) return;
    if (isParquet(content.name, bytes, settings)) return this.#parquet.read(content);
    if (settings.encoding === undefined) refuseBinary(bytes, settings);
    const decoding = decoded(content.chunks, settings.encoding);
    const head = await textHead(decoding);
    // A text that is all in memory goes on in one piece, as cutting it by size could split a character.
    const whole = head.isWhole ? asOneChunk(head.bytes) : decoding;
    const text = this.#reading.growth?.watched(whole) ?? whole;
    const format = textFormatOf(content.name, head.bytes, settings);
    if (format === 'json' || format === 'jsonl') return this.#json.read(text, head.bytes, format);
    return this.#csv.read(text, head, format);
  }
}

function detailsOf({ hint, place }: Fault, { path }: SourceFile): MessageDetails {
  return { hint, file: path, line: place.line, column: place.column };
}
