import { attempt } from 'es-toolkit';
import { z } from 'zod';
import { columnTypes, count, DURATION, duration, exact, name, oneOrMore, text, timeZone } from './values.ts';

const anyInput = {
  connection: text.describe('The connection to read from. Its type decides which other settings apply.'),
  formerly: oneOrMore(name).optional().describe('Earlier names of this input, whose bookmarks it keeps.'),
  exclude: oneOrMore(text).optional().describe('Columns to leave out. Their values reach no output, sample or log.'),
  catchUp: z
    .boolean()
    .default(true)
    .describe('With `${date}` in a table or folder name, also read what was left in the days since the last run.'),
};

const timeOrIds = exact.refine(
  (value) => DURATION.test(value) || /^\d+$/.test(value),
  'is neither a length of time nor a number of ids\nWrite 10m or 2h for a date-time column, or 1000 for ids.',
);

export const rowsBookmark = z.strictObject({
  log: z
    .boolean()
    .optional()
    .describe(
      "`true` follows PostgreSQL's log, and so sees every insert, update and delete. It takes no other setting.",
    ),
  column: text.optional().describe("The column that rises as rows arrive. Left out, the table's auto-increment key."),
  columns: oneOrMore(text).optional().describe('Several columns, compared in this order.'),
  startFrom: oneOrMore(exact)
    .optional()
    .describe('Where the first run begins, this value included. A list gives values for several columns.'),
  lookback: timeOrIds
    .optional()
    .describe(
      'How far back to look for late rows, in place of the automatic overlap: a time such as `2h`, or a number of ids. For a date-time, a bare number is minutes.',
    ),
  redeliver: z.boolean().default(false).describe('Deliver the whole lookback span again, not just what is new in it.'),
  nulls: z
    .enum(['load', 'skip', 'fail'])
    .optional()
    .describe('What to do with rows whose bookmark column is NULL. By default `load`, or `skip` with a `startFrom`.'),
  timezone: timeZone.default('UTC').describe('The time zone of a column that has none.'),
  allowFuture: z.boolean().default(false).describe("Let a value later than the database's clock move the bookmark."),
  openTransactions: z
    .enum(['track', 'ignore'])
    .default('track')
    .describe('`ignore` neither waits for open transactions nor keeps the automatic overlap, and may lose late rows.'),
  compare: oneOrMore(text)
    .optional()
    .describe('The columns by which a row that is read again is known as delivered. Left out, all of them.'),
});

export const deletes = z.strictObject({
  compare: duration.optional().describe('Compare keys at most this often, such as `1h`.'),
  column: text.optional().describe('In place of `compare`, a column that is set once a row counts as deleted.'),
});

export const rowsInput = z.strictObject({
  ...anyInput,
  table: text.optional().describe('The table or view to read, as `orders` or `sales.orders`.'),
  schema: text.optional().describe("The table's schema, or its dataset in BigQuery."),
  query: text.optional().describe('A SELECT to read in place of a table.'),
  columns: columnTypes.optional().describe("Types by column name, in place of the database's. No value is rounded."),
  onBadRow: z
    .enum(['fail', 'reject'])
    .optional()
    .describe("`reject` sets aside a row that a declared type or an output can't hold. By default the run stops."),
  bookmark: z
    .union([z.boolean(), rowsBookmark])
    .optional()
    .describe('`true` to follow the auto-increment key, or settings. Left out, every run reads every row.'),
  deletes: z
    .union([z.literal('compare'), deletes])
    .optional()
    .describe('`compare` finds deleted rows by comparing keys at every run. Left out, outputs keep deleted rows.'),
  allowEmpty: z
    .boolean()
    .optional()
    .describe(
      '`true` lets `deletes: compare` empty an output of up to 100 rows. Otherwise an empty source stops the run.',
    ),
  rowSecurity: z
    .boolean()
    .optional()
    .describe(
      '`true` loads only the rows that row-level security shows. Otherwise a policy that applies stops the run.',
    ),
});

function isEncoding(label: string): boolean {
  return attempt(() => new TextDecoder(label))[0] === null;
}

export const filesInput = z.strictObject({
  ...anyInput,
  folder: exact.optional().describe("The folder to read, below the connection's root."),
  pattern: text
    .optional()
    .describe('A glob for paths below the folder, such as `**/*.csv`. Left out, every file, subfolders included.'),
  file: text.optional().describe('The name of the one file to read, in place of a pattern.'),
  bookmark: z.boolean().default(false).describe('Remember each file read. Without it, every run reads every file.'),
  minAge: duration.optional().describe('Leave younger files for a later run. By default `1m` on SFTP, otherwise none.'),
  onBadFile: z.enum(['fail', 'skip']).default('fail').describe("`skip` sets aside a file that can't be read."),
  onChangedFile: z
    .enum(['append', 'replace'])
    .optional()
    .describe("`replace` takes a changed file's earlier rows out of the outputs. By default they stay."),
  onDeletedFile: z
    .enum(['keep', 'remove'])
    .optional()
    .describe("`remove` takes a deleted file's rows out of the outputs. By default they stay."),
  onCutLine: z
    .enum(['fail', 'load'])
    .optional()
    .describe('When a line that was delivered turns out to have been unfinished, runs stop. `load` delivers it whole.'),
  onBadRow: z.enum(['fail', 'reject']).default('fail').describe('`reject` sends bad rows to `_rejected/`.'),
  format: z
    .enum(['csv', 'tsv', 'json', 'jsonl', 'parquet', 'xlsx', 'raw'])
    .optional()
    .describe('Left out, it is worked out from each file. `raw` files are only copied.'),
  columns: columnTypes.optional().describe('Types by column name. CSV and spreadsheet cells are otherwise text.'),
  delimiter: z
    .string()
    .min(1)
    .transform((written) => (written === '\\t' || written === 'tab' ? '\t' : written))
    .optional()
    .describe('What separates the cells of a CSV file. Left out, it is detected.'),
  encoding: z
    .string()
    .refine(isEncoding, 'is not a known encoding\nUse a name such as utf-8, utf-16le, windows-1252 or shift_jis.')
    .optional()
    .describe('The text encoding, such as `windows-1252` or `utf-16le`. Left out, it is UTF-8.'),
  header: z
    .union([count, z.boolean()])
    .optional()
    .describe('The line that holds the header, from 1. With `false`, `columns` names the cells in order.'),
  footer: z.int().min(0).optional().describe('How many rows at the end are not data.'),
  sheet: text.optional().describe('The sheet to read in a spreadsheet.'),
  records: text.optional().describe('The dotted path to the list of records in a JSON file.'),
  decimal: z.enum(['.', ',']).optional().describe('The decimal mark in typed numbers.'),
  dateOrder: z.enum(['dmy', 'mdy', 'ymd']).optional().describe('How to read a typed date such as 01/02/2026.'),
  nullValues: z
    .union([exact, z.array(exact)])
    .transform((values) => [values].flat())
    .optional()
    .describe('Cell texts that mean NULL.'),
});

const anyService = {
  ...anyInput,
  catchUp: anyInput.catchUp.describe("Has no effect on an API input, where `${date}` is always the run's own day."),
  columns: columnTypes.optional().describe('Types by field name.'),
};

export const httpPaging = z.strictObject({
  next: text.optional().describe("The dotted path to the next page's address in a reply."),
  cursor: text.optional().describe('The dotted path to a token for the next page.'),
  last: text.optional().describe("The dotted path to a record's id. The last one on a page asks for the next page."),
  parameter: text.optional().describe('The parameter that carries the `cursor` token or the `last` id back.'),
  page: text.optional().describe('The parameter that takes a page number.'),
  first: z.int().min(0).optional().describe('The number of the first `page`.'),
  offset: text.optional().describe('The parameter that takes the number of records read so far.'),
  in: z
    .enum(['search', 'body'])
    .optional()
    .describe('Where the parameter goes. By default in the `body` if there is one, unless `search` names it.'),
});

const windowLookback = duration
  .optional()
  .describe('How far each window goes back into the last, for records that appear late. By default `1h`.');

export const timeWindow = z.strictObject({
  field: text
    .optional()
    .describe(
      "The dotted path to a time or numeric id in the records. Its largest value is then the position, in place of a window's end.",
    ),
  start: text.describe('Where the first run starts: a time, or for a `field` of ids a number.'),
  end: text.optional().describe('Where the first window ends. Left out, at the time of the run.'),
  precision: z
    .enum(['HOURLY', 'DAILY', 'MONTHLY'])
    .optional()
    .describe('Start each window one unit after the last end. Only for APIs that return whole buckets.'),
  fetchDays: count.optional().describe('The most days that one window covers. Left out, there is no limit.'),
  lookback: timeOrIds
    .optional()
    .describe('How far each run goes back, for records that appear late. By default `1h`, or 1000 ids.'),
  delay: duration
    .optional()
    .describe(
      'How long before the present a window ends, to leave time for late records. By default `5m`, or none if windows overlap.',
    ),
});

export const httpInput = z.strictObject({
  ...anyService,
  path: exact.default('').describe("The path to request, after the connection's `url`."),
  search: z
    .record(z.string(), exact)
    .optional()
    .describe("The URL's query parameters. `${window_start}` and `${window_end}` usually stand here."),
  body: z
    .union([z.string(), z.record(z.string(), z.unknown())])
    .transform((body) => (typeof body === 'string' ? body : JSON.stringify(body)))
    .optional()
    .describe('A map, or JSON text, to send in a POST. Left out, requests are GETs.'),
  records: text.optional().describe('The dotted path to the list of records in a reply.'),
  key: oneOrMore(text)
    .optional()
    .describe('The fields that identify a record, as dotted paths. With a key, windows overlap.'),
  errors: text.optional().describe('The dotted path to a field that holds an error in a 200 reply.'),
  paging: httpPaging
    .optional()
    .describe('How to get the next page: one of `next`, `cursor`, `last`, `page` and `offset`.'),
  bookmark: timeWindow
    .optional()
    .describe('The first time window, or a field to follow. Left out, every run makes the same request.'),
});

export const dayWindow = z.strictObject({
  column: text.describe('The date field that places a record in a window.'),
  fromDate: text.describe('The day on which the first window starts.'),
  fetchDays: count.default(1).describe('How many days a window covers.'),
  lookback: windowLookback,
  nulls: z
    .enum(['load', 'skip'])
    .default('load')
    .describe('Whether rows whose date field is empty are loaded, each once.'),
});

export const marketingCloudInput = z.strictObject({
  ...anyService,
  dataExtension: text.describe('The Data Extension to read.'),
  bookmark: dayWindow
    .optional()
    .describe('The date field to follow, and the day to start on. Left out, every run reads every record.'),
});

export const changedWindow = z.strictObject({
  fromDatetime: text.optional().describe('The first run loads the records changed after this time.'),
  lookback: windowLookback,
});

export const netsuiteInput = z.strictObject({
  ...anyService,
  target: text.describe('A SuiteQL table with an `id`, such as Customer, or a kind of transaction, such as Invoice.'),
  bookmark: z
    .union([z.boolean(), changedWindow])
    .optional()
    .describe('`true` or settings, to load only changed records. Left out, every run reads every record.'),
});

export const inputSchemas = {
  rows: rowsInput,
  files: filesInput,
  http: httpInput,
  'marketing-cloud': marketingCloudInput,
  netsuite: netsuiteInput,
};
