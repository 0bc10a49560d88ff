// DuckDB tries a dictionary for each column of each row group, and gives up once it holds a fifth as many values as a
// full group has rows. Those tries are a fifth of its work, so they are cut short where they are bound to fail.

import type { DuckDb } from '../duckdb.ts';
import { quoteText } from '../duckdb-sql.ts';

const GROUP_ROWS = 122_880;
/** A dictionary of this many bytes has well under this many values. */
const SMALL = 4096;
const FILES_BETWEEN_LOOKS = 8;

/** For a file of fewer rows than a group. It is rounded, so that files of about one length share a statement. */
function dictionaryLimitFor(rows = GROUP_ROWS): number | undefined {
  const rounded = 2 ** Math.round(Math.log2(rows));
  return rounded < GROUP_ROWS ? Math.ceil(rounded / 5) : undefined;
}

/** After a file whose every column had a few values or far too many, the next ones get only small dictionaries. */
export class DictionaryWatch {
  readonly #db: DuckDb;
  #filesLeft = 0;

  constructor(db: DuckDb) {
    this.#db = db;
  }

  /** `write` fills the Parquet file at `path`. `expected` is its number of rows, if that is known. */
  async writing<Written extends { rows: number }>(
    path: string,
    write: (limit?: number) => Promise<Written>,
    expected?: number,
  ): Promise<Written> {
    const limit = dictionaryLimitFor(expected);
    if (limit !== undefined) return write(limit);
    if (this.#filesLeft > 0) {
      this.#filesLeft--;
      return write(SMALL);
    }
    const written = await write();
    if (written.rows < GROUP_ROWS) return written;
    const large = `FROM parquet_metadata(${quoteText(path)}) WHERE data_page_offset - dictionary_page_offset > ${SMALL}`;
    const { count } = await this.#db.reportBeside(`SELECT count(*) AS count ${large}`);
    if (count === 0n) this.#filesLeft = FILES_BETWEEN_LOOKS;
    return written;
  }
}
