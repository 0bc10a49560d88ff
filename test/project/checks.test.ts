import { describe, expect, it } from 'vitest';
import { CONNECTIONS, parse, withPipeline } from './projects.ts';

const input = (settings) => `inputs: { a: { ${settings} } }`;
const output = (settings) => `outputs: { o: { ${settings} } }`;
const rows = (bookmark = 'true') => input(`connection: shop, table: t, bookmark: ${bookmark}`);
const files = (more = 'folder: in') => input(`connection: inbox, bookmark: true, ${more}`);
const move = (destination) =>
  `actions: { m: { type: move, destination: "${destination}", environments: [production] } }`;
const FULL = input('connection: shop, table: t');
const OUT = output('connection: lake, path: o');
const REGION = 'parameters: { r: { choices: [EU, US] } }';
const BY_REGION = input('connection: shop, query: "select * from t where r = ${r}"');

function findings(...lines) {
  return parse(withPipeline(lines.join('\n'))).messages.map(({ level, code }) =>
    level === 'error' ? code : `${level} ${code}`,
  );
}

describe('refused', () => {
  it.each([
    [
      'a number in a bookmarked table name',
      'PARAMETER_IN_TABLE_NAME',
      ['parameters: { n: { type: number } }', input('connection: shop, table: "t_${n}", bookmark: true'), OUT],
    ],
    ['the run id in a folder', 'RUN_ID_IN_INPUT', [files('folder: "${run_id}"'), OUT]],
    ['the run id in a pattern', 'RUN_ID_IN_INPUT', [files('pattern: "*${run_id}*"'), OUT]],
    ['the run id in a file name', 'RUN_ID_IN_INPUT', [files('file: "${run_id}.csv"'), OUT]],
    [
      'replace after a bookmark',
      'REPLACE_WOULD_WIPE',
      [rows(), 'filters: { f: { where: x } }', output('connection: lake, mode: replace')],
    ],
    [
      'replace into a shared table',
      'REPLACE_WOULD_WIPE',
      [REGION, BY_REGION, output('connection: shop, table: u, mode: replace')],
    ],
    [
      "replace above another output's folder",
      'REPLACE_WOULD_WIPE',
      [FULL, 'outputs: { o: { connection: root, path: lake, mode: replace }, p: { connection: lake, path: x } }'],
    ],
    [
      "replace in the input's folder",
      'REPLACE_WOULD_WIPE',
      [input('connection: inbox, pattern: "*.csv"'), output('connection: inbox, mode: replace')],
    ],
    ["an output in the input's folder", 'OUTPUT_FEEDS_INPUT', [files(), output('connection: inbox, path: in/out')]],
    [
      'the same through another connection',
      'OUTPUT_FEEDS_INPUT',
      [files('pattern: "**/*.csv"'), output('connection: root, path: incoming/x, format: csv')],
    ],
    [
      'the same for one value only',
      'OUTPUT_FEEDS_INPUT',
      [REGION, files('folder: "${r}"'), output('connection: inbox, path: US')],
    ],
    [
      "a move within the input's folder",
      'OUTPUT_FEEDS_INPUT',
      [files('folder: in, pattern: "**/a_*.{csv,tsv}"'), OUT, move('in/done/${run_id}')],
    ],
    ['a move in every environment', 'ENVIRONMENTS_NEEDED', [files(), OUT, 'actions: { d: { type: delete } }']],
    [
      'a move of rows',
      'UNKNOWN_NODE',
      [rows(), OUT, 'actions: { d: { type: delete, from: a, environments: staging } }'],
    ],
    ['a merge with no key', 'MISSING_SETTING', [rows(), output('connection: shop, table: u, mode: merge')]],
    ['an output to SQLite', 'WRONG_CONNECTION_TYPE', [rows(), output('connection: local, table: u')]],
    ['a raw copy of rows', 'FORMAT_MISMATCH', [rows(), output('connection: lake, format: raw')]],
    [
      'a raw copy of excluded columns',
      'FORMAT_MISMATCH',
      [files('exclude: ssn'), output('connection: lake, format: raw')],
    ],
    ['rows from raw files', 'FORMAT_MISMATCH', [files('format: raw'), output('connection: lake, format: csv')]],
    ['a sheet of a CSV file', 'FORMAT_MISMATCH', [files('format: csv, sheet: s'), OUT]],
    ['a cycle', 'CYCLE', [rows(), 'filters: { f: { from: f } }', output('from: a, connection: lake')]],
    [
      'an output that two inputs could feed',
      'MISSING_SETTING',
      ['inputs: { a: { connection: inbox }, b: { connection: inbox } }', OUT],
    ],
    ['an unknown variable', 'UNKNOWN_VARIABLE', [rows(), output('connection: lake, path: "${region}"')]],
    ['an unknown date code', 'BAD_VARIABLE', [rows(), output('connection: lake, path: "${date:%Q}"')]],
    [
      'a window outside an API input',
      'MISPLACED_VARIABLE',
      [rows(), output('connection: lake, path: "${window_end}"')],
    ],
    [
      'a window that is never sent',
      'WINDOW_NOT_SENT',
      [input('connection: api, bookmark: { start: 2020-01-01 }'), OUT],
    ],
    ['session times with no schedule', 'SESSION_WITHOUT_SCHEDULE', [files('folder: "${session_time:%H}"'), OUT]],
    ['a path that leaves its root', 'BAD_PATH', [rows(), output('connection: lake, path: ../x')]],
    [
      'a choice that would leave its folder',
      'BAD_PARAMETER',
      ['parameters: { r: { choices: [a, ..] } }', files('folder: "${r}"'), OUT],
    ],
    ['a second statement', 'BAD_SQL', [rows(), 'filters: { f: { where: "true); drop table t" } }', OUT]],
    ['a second statement in a query', 'BAD_SQL', [input('connection: shop, query: "select 1; select 2"'), OUT]],
    ['a subquery in a filter', 'BAD_EXPRESSION', [rows(), 'filters: { f: { where: "id in ( select 1)" } }', OUT]],
    [
      'a subquery in a partition',
      'BAD_EXPRESSION',
      [rows(), output('connection: lake, partitionBy: { d: "(from t)" }')],
    ],
    ['a query with no bookmark column', 'MISSING_SETTING', [input('connection: shop, query: q, bookmark: true'), OUT]],
    ['a bookmark with no value', 'BAD_SETTING', [rows(''), OUT]],
    ['a misspelt bookmark setting', 'UNKNOWN_KEY', [rows('{ colum: id }'), OUT]],
    ['a misspelt table', 'UNKNOWN_KEY', [input('connection: shop, tabel: t'), OUT]],
    ['an unknown column type', 'BAD_SETTING', [files('columns: { a: "decimal(40,2)" }'), OUT]],
    ['an unknown time zone', 'BAD_SETTING', ['timezone: Mars/Olympus', rows(), OUT]],
    ['a schedule with seconds', 'BAD_SCHEDULE', ['triggers: [{ schedule: "0 0 * * * *" }]', rows(), OUT]],
    ['a minute past 59', 'BAD_SCHEDULE', ['triggers: [{ schedule: "61 * * * *" }]', rows(), OUT]],
    ['a day that never comes', 'BAD_SCHEDULE', ['triggers: [{ schedule: "0 0 30 2 *" }]', rows(), OUT]],
    [
      'a trigger that lacks a value',
      'MISSING_PARAMETER',
      [REGION, 'triggers: [{ schedule: "@daily" }]', BY_REGION, OUT],
    ],
    [
      'a trigger with a value outside the choices',
      'BAD_PARAMETER',
      [REGION, 'triggers: [{ schedule: "@daily", parameters: { r: [eu] } }]', BY_REGION, OUT],
    ],
    [
      'discover with no folder to look in',
      'BAD_PARAMETER',
      [REGION, 'triggers: [{ schedule: "@daily", parameters: { r: discover } }]', BY_REGION, OUT],
    ],
    ['a drop on a table', 'UNKNOWN_NODE', ['triggers: [{ drop: a }]', rows(), OUT]],
    ['a stale alert with no time', 'MISSING_SETTING', ['alerts: [{ when: stale, to: x }]', rows(), OUT]],
    ['a former name that is in use', 'BAD_FORMERLY', [files('formerly: a'), OUT]],
    ["a pipeline's own name as its former one", 'BAD_FORMERLY', ['formerly: p', rows(), OUT]],
    ['a parameter named like a variable', 'BAD_NAME', ['parameters: { date: { type: date } }', rows(), OUT]],
  ])('%s', (_, code, lines) => {
    expect(findings(...lines)).toEqual([code]);
  });

  it('two pipelines that replace one table', () => {
    const pipeline = `{ ${FULL}, ${output('connection: shop, table: u, mode: replace')} }`;
    const { messages } = parse(`${CONNECTIONS}pipelines: { p: ${pipeline}, q: ${pipeline} }`);
    expect(messages.map(({ code }) => code)).toEqual(['REPLACE_WOULD_WIPE', 'REPLACE_WOULD_WIPE']);
  });
});

describe('warned of', () => {
  it.each([
    ['a full load that appends', 'FULL_LOAD_APPENDS', [FULL, OUT]],
    ['an input that feeds nothing', 'UNUSED_NODE', [rows()]],
    ['a wildcard in a file name', 'GLOB_IN_NAME', [files('file: "*.csv"'), OUT]],
  ])('%s', (_, code, lines) => {
    expect(findings(...lines)).toEqual([`warning ${code}`]);
  });
});

describe('catchUp on an API input', () => {
  const connections = {
    'path: /x': '{ type: http, url: "https://api.example.com" }',
    'dataExtension: x': '{ type: marketing-cloud, subdomain: a, clientId: b, clientSecret: { env: C } }',
    'target: x': '{ type: netsuite, account: "1", clientId: a, certificateId: b, privateKey: { env: C } }',
  };
  it.each(Object.entries(connections))('is warned of only where it is written, with %s', (source, api) => {
    const found = (more) =>
      parse(
        `connections: { api: ${api}, lake: { type: folder, path: lake } }
pipelines: { p: { ${input(`connection: api, ${source}${more}`)}, ${output('connection: lake, path: o, mode: replace')} } }`,
      ).messages.map(({ level, code }) => `${level} ${code}`);
    expect(['', ', catchUp: true', ', catchUp: false'].map(found)).toEqual([
      [],
      ['warning NO_EFFECT'],
      ['warning NO_EFFECT'],
    ]);
  });
});

describe('accepted', () => {
  it.each([
    ['a date in a bookmarked table name', [input('connection: shop, table: "t_${date:%Y%m%d}", bookmark: true'), OUT]],
    [
      'a number in the name of a table with no bookmark',
      [
        'parameters: { n: { type: number } }',
        input('connection: shop, table: "t_${n}"'),
        output('connection: lake, mode: replace'),
      ],
    ],
    [
      'the run id in an output and a destination',
      [files(), output('connection: lake, path: "${run_id}"'), move('done/${run_id}')],
    ],
    [
      'replace into a place for each value',
      [REGION, BY_REGION, output('connection: lake, path: "${r}", mode: replace')],
    ],
    ['an output that the pattern leaves out', [files('pattern: "**/*.csv"'), output('connection: inbox, path: out')]],
    [
      'a move to a subfolder that the pattern leaves out',
      [files('folder: in, pattern: "*.csv"'), OUT, move('in/done')],
    ],
    ['a folder whose name only starts the same', [files(), output('connection: inbox, path: in2')]],
    ['a drop whose path gives the value', [REGION, 'triggers: [{ drop: a }]', files('folder: "${r}"'), OUT]],
    [
      'an hour of lookback where the clocks change',
      [rows('{ column: at, timezone: America/Chicago, lookback: 60m }'), OUT],
    ],
    [
      'a filter that only looks like a subquery',
      [rows(), `filters: { f: { where: "trim(from a) = '(select 1)' and extract(year from b) > 1" } }`, OUT],
    ],
    [
      'a query between semicolons',
      [input('connection: shop, query: ";with a as (select 1) select * from a; -- all", bookmark: { column: n }'), OUT],
    ],
    ['no lookback where they never do', [rows('{ column: at, timezone: Asia/Tokyo }'), OUT]],
  ])('%s', (_, lines) => {
    expect(findings(...lines)).toEqual([]);
  });
});
