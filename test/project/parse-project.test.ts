import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { loadProject } from '../../shared/project/load-project.ts';
import { parseProject } from '../../shared/project/parse-project.ts';
import { CONNECTIONS, parse, validPipeline, withPipeline } from './projects.ts';

const ROWS = 'inputs: { a: { connection: shop, table: t, bookmark: true } }';
const OUT = 'outputs: { o: { connection: lake, path: o } }';

describe('reading a project', () => {
  it('fills in defaults and spells out shorthands', () => {
    const pipeline = validPipeline(`
      alerts: [{ when: stale, after: 1h30m, to: ops@example.com }]
      triggers: [{ schedule: "@daily" }]
      inputs: { a: { connection: shop, query: "select * from t;", bookmark: { column: at, lookback: 10m } } }
      ${OUT}`);
    expect(pipeline.inputs.a).toEqual({
      ...{
        kind: 'rows',
        name: 'a',
        connection: 'shop',
        query: 'select * from t',
        formerly: [],
        exclude: [],
        catchUp: true,
      },
      bookmark: {
        ...{ columns: ['at'], lookback: { milliseconds: 600_000 }, redeliver: false, nulls: 'load' },
        ...{ timezone: 'UTC', allowFuture: false, openTransactions: 'track' },
      },
    });
    expect(pipeline.outputs.o).toMatchObject({ kind: 'files', from: 'a', format: 'parquet', mode: 'append' });
    expect(pipeline.triggers).toEqual([
      { kind: 'schedule', cron: '0 0 * * *', environment: 'staging', byDefault: true, parameters: {} },
    ]);
    expect(pipeline.alerts).toEqual([
      { when: ['stale'], after: 5_400_000, to: ['ops@example.com'], environments: ['staging', 'production'] },
    ]);
  });

  it('keeps the spelling of every value', () => {
    const pipeline = validPipeline(`
      parameters: { code: { choices: [007, 1.50, 1e3, True, NO, null], default: 007 } }
      inputs: { a: { connection: shop, table: 2024, bookmark: { columns: [x, y], startFrom: [9007199254740993, 0.10], lookback: 50 } }, b: { connection: inbox, bookmark: True, nullValues: [NULL, ~, ""] } }
      outputs: { o: { from: a, connection: lake } }`);
    expect(pipeline.parameters.code).toEqual({
      type: 'text',
      choices: ['007', '1.50', '1e3', 'True', 'NO', 'null'],
      default: '007',
    });
    expect(pipeline.inputs.a).toMatchObject({
      table: '2024',
      bookmark: { startFrom: ['9007199254740993', '0.10'], lookback: { ids: '50' }, nulls: 'skip' },
    });
    expect(pipeline.inputs.b).toMatchObject({ bookmark: true, read: { nullValues: ['NULL', '~', ''] } });
  });

  it('splits bookmarks by the text parameters that stand in any node', () => {
    const pipeline = validPipeline(`
      parameters: { unused: {}, region: {}, label: {}, least: { type: number }, escaped: {} }
      inputs: { a: { connection: shop, query: "select * from t where r = \${region} and n > \${least}", bookmark: { column: id } } }
      ${OUT}
      actions: { n: { type: email, to: a@example.com, subject: "\${label} $\${escaped}" } }`);
    expect(pipeline.splitBy).toEqual(['label', 'region']);
  });

  it("replaces a connection's settings in an environment, but not who has access", () => {
    const { project } = parse(`connections:
      c: { type: s3, bucket: a, prefix: x, productionAccess: ops, environments: { production: { bucket: b } } }`);
    expect(project.connections.c.productionAccess).toEqual(['ops']);
    expect(project.connections.c.settings.staging).toEqual({ type: 's3', bucket: 'a', prefix: 'x' });
    expect(project.connections.c.settings.production).toEqual({ type: 's3', bucket: 'b' });
  });

  it('feeds an output from the end of the only chain of filters', () => {
    expect(validPipeline(`${ROWS}\nfilters: { f: { where: x > 1 } }\n${OUT}`).outputs.o.from).toBe('f');
  });

  it('never opens files that are only copied', () => {
    const pipeline = validPipeline(`
      inputs: { a: { connection: inbox, bookmark: true } }
      outputs: { o: { connection: lake, format: raw } }`);
    expect(pipeline.inputs.a.read.format).toBe('raw');
  });

  it('is not misled by names that every object inherits', () => {
    const reserved = withPipeline(`
      parameters: { toString: {} }
      inputs: { constructor: { connection: shop, table: "\${toString}", bookmark: true } }
      outputs: { valueOf: { connection: lake } }`);
    expect(parse(reserved).messages.map(({ code }) => code)).toEqual(['BAD_NAME', 'BAD_NAME', 'BAD_NAME']);
    expect(Object.keys(parse(withPipeline(ROWS).replace('  p:', '  constructor:')).project.pipelines)).toEqual([
      'constructor',
    ]);
    const { messages } = parse(
      withPipeline(`inputs: { a: { connection: constructor, table: "\${valueOf}" } }\n${OUT}`),
    );
    expect(messages.map(({ code }) => code)).toEqual(['UNKNOWN_CONNECTION', 'UNKNOWN_VARIABLE']);
  });

  it('follows anchors and merge keys', () => {
    const pipeline = validPipeline(`
      inputs: { a: &a { connection: shop, table: t, bookmark: true }, b: { <<: *a, table: u } }
      outputs: { o: { from: b, connection: lake } }`);
    expect(pipeline.inputs.b).toMatchObject({ connection: 'shop', table: 'u' });
  });
});

describe('forEach', () => {
  it('makes a pipeline of each table', () => {
    const { project } = parse(
      withPipeline(`
        forEach: [orders, order lines]
        formerly: old
        inputs: { a: { connection: shop, table: "\${each}", bookmark: true } }
        outputs: { o: { connection: lake, path: "\${each}/\${date}/$\${each}" } }`),
    );
    expect(Object.keys(project.pipelines)).toEqual(['p_orders', 'p_order_lines']);
    expect(project.pipelines.p_order_lines).toMatchObject({
      formerly: ['old_order_lines'],
      inputs: { a: { table: 'order lines' } },
      outputs: { o: { path: 'order lines/${date}/$${each}' } },
    });
  });

  it('takes whole settings from a map, and drops only the item that is wrong', () => {
    const { project, messages } = parse(
      withPipeline(`
        forEach: [{ table: a, by: [at, id] }, { table: b }]
        inputs: { a: { connection: shop, table: "\${each.table}", bookmark: { columns: "\${each.by}" } } }
        ${OUT}`),
    );
    expect(Object.keys(project.pipelines)).toEqual(['p_a']);
    expect(project.pipelines.p_a.inputs.a.bookmark.columns).toEqual(['at', 'id']);
    expect(messages).toMatchObject([{ code: 'UNKNOWN_VARIABLE', pipeline: 'p_b' }]);
  });
});

describe('a project with mistakes', () => {
  const BROKEN = `${CONNECTIONS}pipelines:
  good:
    ${ROWS}
    ${OUT}
  bad:
    inputs:
      files:
        connection: inbox
        bookmrak: true
        folder: in/\${run_id}
    outputs:
      out: { from: file, connection: lake, format: parqet }
`;

  it('reports all of them, each with its place and a fix', () => {
    const place = { file: '/project/dogear.yaml', pipeline: 'bad', level: 'error' };
    expect(parse(BROKEN).messages).toMatchObject([
      { ...place, code: 'UNKNOWN_KEY', node: 'files', line: 16, column: 9, hint: 'Did you mean "bookmark"?' },
      { ...place, code: 'RUN_ID_IN_INPUT', node: 'files', line: 17, column: 17 },
      { ...place, code: 'UNKNOWN_NODE', node: 'out', line: 19, column: 20, hint: 'Did you mean "files"?' },
      { ...place, code: 'BAD_SETTING', node: 'out', line: 19, column: 52, hint: 'Did you mean "parquet"?' },
    ]);
  });

  it('keeps the sound pipelines, and enough of the others to draw them', () => {
    const { project, outlines } = parse(BROKEN);
    expect(Object.keys(project.pipelines)).toEqual(['good']);
    expect(outlines[1]).toMatchObject({
      ...{ name: 'bad', valid: false, line: 12 },
      nodes: [
        { section: 'inputs', name: 'files', connection: 'inbox', line: 14 },
        { section: 'outputs', name: 'out', from: 'file' },
      ],
    });
  });

  const folder = mkdtempSync(join(tmpdir(), 'dogear-project-'));
  afterAll(() => rmSync(folder, { recursive: true }));

  it('is refused as a whole, but not for a pipeline that has none', () => {
    const file = join(folder, 'dogear.yaml');
    writeFileSync(file, BROKEN);
    expect(() => loadProject(file)).toThrow(
      expect.objectContaining({ name: 'Refused', code: 'UNKNOWN_KEY', also: expect.objectContaining({ length: 3 }) }),
    );
    expect(loadProject(file, { pipeline: 'good' })).toMatchObject({ project: { directory: folder }, messages: [] });
    expect(() => loadProject(file, { pipeline: 'goood' })).toThrow('There is no pipeline "goood"');
    expect(() => loadProject(join(folder, 'none.yaml'))).toThrow('There is no project file');
  });

  it.each([
    ['a: [1', 'BAD_YAML'],
    ['pipelines: {}\npipelines: {}', 'BAD_YAML'],
    ['pipelines: { __proto__: {} }', 'BAD_YAML'],
    ['pipelines: &a { p: *a }', 'BAD_YAML'],
    ['pipelines: { p: { inputs: { a: { pattern: *.csv } } } }', 'BAD_YAML'],
    ['- a', 'BAD_SETTING'],
    ['pipeline: {}', 'UNKNOWN_KEY'],
    ['environments: { prod: { stack: S } }', 'UNKNOWN_KEY'],
    ['connections: { c: { type: postgress } }', 'BAD_SETTING'],
    ['connections: { c: { path: x } }', 'MISSING_SETTING'],
    ['connections: { c: { type: s3, buckit: x } }', 'UNKNOWN_KEY'],
    ['connections: { c: { type: s3, bucket: { evn: X } } }', 'UNKNOWN_KEY'],
    ['connections: { c: { type: postgres, url: "${URL}" } }', 'MISPLACED_VARIABLE'],
    [
      'connections: { c: { type: folder, path: x, environments: { production: { type: sqlite, path: y } } } }',
      'WRONG_CONNECTION_TYPE',
    ],
    ['connections: { "a b": { type: folder, path: x } }', 'BAD_NAME'],
  ])('%j is %s', (text, code) => {
    expect(parse(text).messages).toMatchObject([{ code, line: expect.any(Number), hint: expect.any(String) }]);
  });

  it('never throws, whatever is put in place of a value', () => {
    const sound = withPipeline(`
      forEach: [{ name: x }]
      parameters: { r: { type: text, choices: [EU], default: EU } }
      triggers: [{ schedule: "@daily", parameters: { r: discover } }, { drop: b }]
      alerts: [{ when: [failed], to: [x] }]
      inputs: { a: { connection: shop, query: q, bookmark: { column: id, timezone: UTC } }, b: { connection: inbox, folder: "\${r}", pattern: x }, c: { connection: api, search: { s: x }, bookmark: { start: 2020-01-01 } } }
      filters: { f: { from: a, where: x, select: [y] } }
      outputs: { o: { from: b, connection: root, path: o, mode: replace, partitionBy: { d: x } }, t: { from: f, connection: shop, table: t } }
      actions: { m: { type: move, from: b, destination: d, environments: [staging] } }`);
    const values = [...sound.matchAll(/(?<=: )(?:[\w-]+|"[^"]*"|\[[^[\]]*\]|\{[^{}]*\})/g)];
    const odd = [
      '',
      '[]',
      '{}',
      '[[]]',
      '[null]',
      '0',
      '-1',
      'true',
      '""',
      '"/"',
      '"${"',
      '"["',
      '"(+("',
      '"\'"',
      'constructor',
      '{ toString: 1 }',
      '[{ toString: 1 }]',
      '"${date:%Q}"',
      '"${each.x}"',
      '..',
    ];
    fc.assert(
      fc.property(fc.constantFrom(...values), fc.constantFrom(...odd), (value, other) => {
        const { messages } = parse(sound.slice(0, value.index) + other + sound.slice(value.index + value[0].length));
        expect(messages.filter(({ line, hint, text }) => !line || !hint || /undefined|\0/.test(text + hint))).toEqual(
          [],
        );
      }),
      { seed: 1, numRuns: 100 },
    );
  });
});

it.each([
  'password: *hunter2',
  'password: !hunter2',
  'password: |hunter2',
  'password: "a"hunter2',
  '{ type: mysql, password: a,hunter2 }',
])('keeps the password in %s out of its messages', (line) => {
  const { messages } = parseProject(`connections:\n  shop:\n    ${line}\n`, 'dogear.yaml');
  expect(messages).toMatchObject([{ code: 'BAD_YAML', line: 3 }]);
  expect(JSON.stringify(messages)).not.toContain('hunter2');
});

it('refuses an empty file', () => {
  expect(parseProject('# Nothing yet\n', 'dogear.yaml').messages).toMatchObject([{ code: 'MISSING_SETTING' }]);
});
