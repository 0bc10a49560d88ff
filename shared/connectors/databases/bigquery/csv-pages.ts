import { csvStream } from '../csv-stream.ts';
import type { ResultPage } from '../database.ts';
import type { Row } from '../sql-system.ts';
import { type BigQueryClient, rowsIn, type Vet } from './client.ts';

/** One job's result as CSV. Whoever goes on from a page's `next` reads the same job, and is not billed again. */
export async function* csvPages(
  client: BigQueryClient,
  query: string,
  spell: (row: Row) => Row,
  from?: string,
  vet?: Vet,
): AsyncIterable<ResultPage> {
  for await (const page of client.pages(query, from === undefined ? undefined : JSON.parse(from), vet)) {
    const rows = rowsIn(page);
    yield { bytes: csvStream([rows], spell).bytes, rows: rows.length, next: page.next && JSON.stringify(page.next) };
  }
}
