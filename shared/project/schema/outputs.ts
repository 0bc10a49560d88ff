import { z } from 'zod';
import { duration, environment, exact, oneOrMore, text } from './values.ts';

const from = text.optional().describe('The input or filter that feeds it. May be left out where only one could.');

export const filter = z.strictObject({
  from,
  where: text.optional().describe('A condition in DuckDB SQL. Rows that fail it are left out.'),
  select: oneOrMore(text).optional().describe('The columns to pass on, as DuckDB SQL expressions. Left out, all.'),
});

const anyOutput = {
  from,
  lineage: z.boolean().default(false).describe('Add `_batch_id` and `_loaded_at`, and from files `_file` and `_line`.'),
  onNewColumn: z.enum(['add', 'ignore', 'fail']).default('add').describe('What to do when the source gains a column.'),
  history: z
    .boolean()
    .optional()
    .describe('For an output that was added later, `false` turns off the warning that it lacks the earlier rows.'),
};

const shared = z.boolean().optional().describe('`true` lets several environments append to the same place.');

const key = oneOrMore(text)
  .optional()
  .describe('The columns that identify a row: in a `merge`, or for `verify` and `deletes` after a query.');
const onFiltered = z
  .enum(['remove', 'keep'])
  .optional()
  .describe('By default a row that no longer passes a filter leaves a `merge`. `keep` leaves its last version there.');

export const catalog = z.strictObject({
  database: text.describe('The Glue database.'),
  table: text.describe('The Glue table.'),
});

export const filesOutput = z.strictObject({
  connection: text.describe('The file store to write to.'),
  ...anyOutput,
  path: exact.default('').describe("The folder to write to, below the connection's root."),
  format: z
    .enum(['parquet', 'iceberg', 'jsonl', 'csv', 'raw'])
    .optional()
    .describe(
      'By default `parquet`, or `raw` after a raw input. `iceberg` keeps a table. `raw` copies files unchanged.',
    ),
  mode: z
    .enum(['append', 'merge', 'replace'])
    .default('append')
    .describe('`replace` removes what earlier runs wrote. `merge` is for Iceberg.'),
  key,
  onFiltered,
  shared,
  compression: z
    .enum(['none', 'gzip', 'snappy', 'zstd'])
    .optional()
    .describe('By default `snappy` for Parquet files, and `none` for text files. `snappy` is for Parquet only.'),
  spreadsheetSafe: z.boolean().default(false).describe('Write CSV so that no cell runs as a formula in a spreadsheet.'),
  partitionBy: z
    .record(z.string().regex(/^[A-Za-z]\w*$/, 'is not a usable name\nUse letters, digits and underscores.'), text)
    .optional()
    .describe(
      'A name for each partition, with the DuckDB SQL for its value. For Iceberg: a column, or `year`, `month`, `day` or `hour` of one.',
    ),
  catalog: catalog.optional().describe('A Glue table to keep up to date, for Athena.'),
  keepSnapshots: duration
    .optional()
    .describe('How long Iceberg keeps a snapshot that is no longer current. By default `7d`.'),
});

export const tableOutput = z.strictObject({
  connection: text.describe('The PostgreSQL or MySQL database to write to.'),
  ...anyOutput,
  table: text.describe('The table. It is created if need be.'),
  schema: text.optional().describe("The table's schema."),
  mode: z.enum(['append', 'merge', 'replace']).default('append').describe('How a batch enters the table.'),
  shared,
  key,
  onFiltered,
});

export const functionOutput = z.strictObject({
  function: text.describe("The name or ARN of a Lambda to call with each batch's id and files."),
  ...anyOutput,
  format: z.enum(['parquet', 'jsonl', 'csv']).default('parquet').describe('The format of those files.'),
});

export const outputSchemas = { files: filesOutput, table: tableOutput, function: functionOutput };

const environments = oneOrMore(environment)
  .optional()
  .describe('The environments in which it runs. Left out, all; a `move` or `delete` must give it.');

const fileInput = text.optional().describe('The file input whose files it takes. May be left out if there is one.');

export const transferAction = z.strictObject({
  type: z.enum(['move', 'copy']).describe('What to do with the files that were read.'),
  from: fileInput,
  destination: text.describe("The folder that gets them. Each keeps its path below the input's folder."),
  connection: text.optional().describe("The destination's file store. Left out, the input's."),
  environments,
});

export const deleteAction = z.strictObject({
  type: z.literal('delete').describe('Delete the files that were read.'),
  from: fileInput,
  environments,
});

export const emailAction = z.strictObject({
  type: z.literal('email').describe('Send an email.'),
  to: oneOrMore(text).describe('The recipients.'),
  subject: text.describe('The subject.'),
  body: text.optional().describe('The text. Left out, a summary of the run.'),
  connection: text.optional().describe('The `email` connection to send through.'),
  environments,
});

export const queueAction = z.strictObject({
  type: z.literal('queue').describe('Send a message to an SQS queue.'),
  queue: text.describe("The queue's URL, ARN or name."),
  body: text.optional().describe('The message. Left out, a summary of the run.'),
  environments,
});

export const eventAction = z.strictObject({
  type: z.literal('event').describe('Send an event to EventBridge for each committed batch.'),
  bus: text
    .refine(
      (bus) => /^(arn:[\w-]+:events:[\w-]+:\d{12}:event-bus\/)?[\w./-]{1,256}$/.test(bus),
      'is not an event bus\nGive its name, or arn:aws:events:REGION:ACCOUNT:event-bus/NAME.',
    )
    .optional()
    .describe("The event bus's name or ARN. Left out, the account's default bus."),
  environments,
});

export const action = z.discriminatedUnion('type', [
  transferAction,
  deleteAction,
  emailAction,
  queueAction,
  eventAction,
]);
