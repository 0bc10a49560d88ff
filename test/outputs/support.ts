import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { DAY_MS } from '../../shared/base/scope.ts';
import { createConnectors } from '../../shared/connectors/registry.ts';
import { jsonRecordsTable } from '../../shared/formats/json-table.ts';
import { deliver, prepareDeliveries } from '../../shared/outputs/deliveries.ts';
import { partRulesOf } from '../../shared/outputs/needs.ts';
import { openStager } from '../../shared/staging/stager.ts';
import { folderObjects } from '../../shared/state/stores/folder-objects.ts';
import { openSqliteItems } from '../../shared/state/stores/sqlite-items.ts';
import { surroundings, temporaryFolder } from '../support/surroundings.ts';

const common = { from: 'source', lineage: false, onNewColumn: 'add', mode: 'append' };
const defaults = {
  files: { ...common, connection: 'lake', path: 'out', format: 'jsonl', spreadsheetSafe: false, partitionBy: {} },
  iceberg: {
    ...common,
    connection: 'lake',
    path: 'out',
    format: 'iceberg',
    key: [],
    partitionBy: {},
    keepSnapshots: 7 * DAY_MS,
  },
  table: { ...common, connection: 'warehouse', table: 'target', key: [] },
  function: { ...common, format: 'jsonl' },
};

const withNames = (nodes, base) =>
  Object.fromEntries(Object.entries(nodes).map(([name, node]) => [name, { ...base(node), name, ...node }]));

/** Columns by name and type, and rows of texts and nulls. */
export function rowsOf(columns, ...rows) {
  return { columns: Object.entries(columns).map(([name, type]) => ({ name, type })), rows };
}

/** Rows from the texts of JSON objects, with inferred types. */
export const recordsOf = (...records) => ({ records });

function tableIn(scratch, given) {
  if (given.kind) return given;
  if (given.records) return jsonRecordsTable(given.records, { scratch, columns: {}, exclude: [] });
  const path = join(scratch, `${surroundings.randomId()}.csv`);
  const cell = (text) => (text === null ? '' : `"${text.replaceAll('"', '""')}"`);
  writeFileSync(path, given.text ?? given.rows.map((row) => `${row.map(cell).join(',')}\n`).join(''));
  return { kind: 'csv', path, columns: given.columns };
}

/** One row, whose column `a` has nothing to tell its type by. */
export const onlyNull = {
  kind: 'query',
  sql: 'SELECT NULL::VARCHAR AS a',
  files: [],
  lineage: false,
  untyped: ['a'],
  ...rowsOf({ a: 'text' }),
};

export function filesIn(folder) {
  if (!existsSync(folder)) return [];
  const paths = readdirSync(folder, { recursive: true });
  return paths.filter((path) => !path.includes('_dogear/') && statSync(join(folder, path)).isFile()).sort();
}

/** A project folder with real state, and the steps that a run takes through staging and delivery. */
export function project(outputs, { filters = {}, connections = {}, parameters = {} } = {}) {
  const directory = temporaryFolder();
  const items = openSqliteItems(join(directory, 'items.db'));
  onTestFinished(() => items.close());
  const settings = { lake: { type: 'folder', path: 'lake' }, inbox: { type: 'folder', path: 'inbox' }, ...connections };
  for (const folder of ['lake', 'inbox']) mkdirSync(join(directory, folder));
  const pipeline = {
    name: 'orders',
    formerly: [],
    splitBy: [],
    parameters: withNames(parameters, () => ({})),
    inputs: { source: { name: 'source', kind: 'window', connection: 'inbox', formerly: [], exclude: [], columns: {} } },
    filters: withNames(filters, () => ({ from: 'source' })),
    outputs: withNames(outputs, ({ kind = 'files' }) => ({ kind, ...defaults[kind] })),
  };
  let batches = 0;

  const batch = (changes = {}) => ({
    ...surroundings,
    ...{ items, objects: folderObjects(join(directory, 'objects')), directory, pipeline, variables: parameters },
    scope: { pipelineId: 'p1', environment: 'staging' },
    batchId: `b${++batches}-${surroundings.randomId().slice(0, 6)}`,
    at: '2026-03-01T09:00:00.123Z',
    connectors: createConnectors(surroundings, directory, { env: {} }),
    endpoint: (name) => ({ name, settings: settings[name] }),
    scratch: mkdtempSync(join(directory, 'scratch-')),
    outOfTime: () => false,
    ...changes,
  });

  async function stage(context, tables, { test = false, also = async () => {} } = {}) {
    const stager = await openStager(context, {
      input: 'source',
      outputs: partRulesOf(context, 'source'),
      prefix: `staging/${surroundings.randomId()}/`,
      test,
    });
    try {
      for (const table of tables) await stager.add(await tableIn(context.scratch, table));
      await also(stager);
      return await stager.finish();
    } finally {
      await stager.close();
    }
  }

  async function seal(tables, { replaces = [], context = batch(), ...options } = {}) {
    const staged = await stage(context, tables, options);
    return { context, staged, deliveries: await prepareDeliveries(context, { staged: [staged], replaces }) };
  }

  async function deliverAll(context, deliveries) {
    const outcomes = [];
    for (const [index, delivery] of deliveries.entries())
      outcomes.push(await deliver(context, delivery, { first: index === 0, head: 'head', resume: 0 }));
    return outcomes;
  }

  /** `staged` is what several Loads gave. */
  const deliverStaged = async (context, staged) =>
    deliverAll(context, await prepareDeliveries(context, { staged, replaces: [] }));

  async function run(tables, options = {}) {
    const sealed = await seal(tables, options);
    const outcomes = await deliverAll(sealed.context, sealed.deliveries);
    const messages = [
      ...sealed.staged.messages,
      ...outcomes.flatMap((each) => [each.message ?? [], each.messages].flat()),
    ];
    return { ...sealed, outcomes, messages, codes: messages.map(({ code }) => code) };
  }

  const out = join(directory, 'lake', 'out');
  const files = () => filesIn(out);
  const text = () => files().reduce((all, path) => all + readFileSync(join(out, path), 'utf8'), '');
  const records = () =>
    text()
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return { directory, out, pipeline, batch, stage, seal, deliverStaged, run, files, text, records };
}

export const everyType = rowsOf(
  {
    id: 'integer',
    'odd "name", here': 'text',
    ratio: 'double',
    amount: 'decimal(38,10)',
    share: 'decimal(3,3)',
    paid: 'boolean',
    day: 'date',
    hour: 'time',
    local: 'timestamp',
    zoned: 'timestamptz',
    bytes: 'binary',
    extra: 'json',
  },
  [
    '9223372036854775807',
    'a,"b"\r\n\tc\\N é😀 ? ',
    '0.1',
    '1234567890123456789012345678.0123456789',
    '-0.047',
    't',
    '2026-03-08',
    '23:59:59.999999',
    '2026-03-08 02:30:00.000001',
    '2026-03-01 10:00:00.123456+01',
    '\\x00ff5c',
    '{"n":\n1.000000000000000000001}',
  ],
  [
    '0',
    '',
    '-1e300',
    '0',
    '0',
    '0',
    '1000-01-01',
    '00:00:00',
    '1969-12-31T23:59:59.5',
    '2026-01-01T00:00:00Z',
    '',
    '[]',
  ],
  ['-1', ...Array(11).fill(null)],
);
