import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { workspace } from './command-line.ts';

describe('a new project', () => {
  const { dogear, json, read, write, sql, delivered } = workspace();

  it('is written once, and never over anything', async () => {
    write('.gitignore', 'node_modules');
    expect(await dogear('init')).toMatchObject({ code: 0, stdout: expect.stringContaining('Next: dogear run orders') });
    expect(read('.gitignore')).toBe('node_modules\n.dogear/\n');
    write('dogear.yaml', `${read('dogear.yaml')}# mine\n`);
    expect(await json('init')).toMatchObject({ code: 2, messages: [{ code: 'ALREADY_EXISTS' }] });
    expect(read('dogear.yaml')).toContain('# mine');
  });

  it('loads everything, then nothing, then only what is new', async () => {
    expect(await json('run orders')).toMatchObject({
      ...{
        code: 0,
        stderr: '',
        status: 'succeeded',
        environment: 'staging',
        mode: 'live',
        followedBy: [],
        messages: [],
      },
      inputs: { new_orders: { rows: 5, before: null }, invoices: { rows: 5, files: 2 } },
    });
    expect((await dogear('run orders')).stdout).toContain('succeeded with nothing new');

    sql("INSERT INTO orders VALUES (6, 'Inkwell', 'US', 1500, '2025-03-03 09:45:00')");
    write('incoming/invoices/\u001b[2Jnew.csv', 'Invoice ID,Order ID,Total,Due\n1006,6,15.00,2025-04-02\n');
    const { stdout } = await dogear('run orders');
    expect(stdout).toMatch(/new_orders +1 row +2025-03-02.11:30:00, 5 → 2025-03-03.09:45:00, 6/);
    expect(stdout).toMatch(/invoices +1 row in 1 file/);
    expect(
      delivered('lake/invoices')
        .map((row) => row.invoice_id)
        .sort(),
    ).toEqual([1001, 1002, 1003, 1004, 1005, 1006]);
  });

  it("puts a corrected file's rows in place of its earlier ones, and verifies both outputs", async () => {
    write('incoming/invoices/2025-03-02.csv', read('incoming/invoices/2025-03-02.csv').replace('21.99', '19.99'));
    expect(await json('run orders')).toMatchObject({ code: 0, outputs: { invoice_files: { rows: 2, removed: 2 } } });
    expect(delivered('lake/invoices').filter((row) => row.invoice_id === 1005)).toMatchObject([{ total: 19.99 }]);
    const equal = { equal: true, source: 6, destination: 6 };
    expect(await json('verify orders')).toMatchObject({
      ...{ code: 0, messages: [] },
      outputs: { order_table: equal, invoice_files: equal },
    });
  });

  it("shows a file's name without letting it steer the terminal", async () => {
    const { stdout } = await dogear('bookmark files orders invoices');
    expect(stdout).toContain('\\u001b[2Jnew.csv');
    expect(stdout).not.toContain('\u001b');
  });

  it("names a bad file's place once", async () => {
    write('incoming/invoices/z.csv', 'Invoice ID,Order ID,Total,Due\nx,6,15.00,2025-04-02\n');
    const { stderr } = await dogear('run orders');
    expect(stderr).toMatch(/^error BAD_FILE[^:]*: invoices\/z\.csv, line 2, column 1: /);
  });

  it('checks each pipeline of a forEach, and no other', async () => {
    const copy = (table) => ({
      inputs: { rows: { connection: 'shop', table, bookmark: true } },
      outputs: { files: { connection: 'lake', path: '${pipeline}' } },
    });
    const connections = { shop: { type: 'sqlite', path: 'shop.db' }, lake: { type: 'folder', path: 'lake' } };
    const pipelines = { copy: { forEach: ['orders', 'gone'], ...copy('${each}') }, copy_other: copy('absent') };
    write('each.yaml', JSON.stringify({ connections, pipelines }));
    expect(await json('check copy --connect --config each.yaml')).toMatchObject({
      code: 1,
      messages: [{ code: 'TABLE_MISSING', pipeline: 'copy_gone' }],
    });
  });

  it('notices an edit to a project file that it has seen before', async () => {
    write('dogear.yaml', read('dogear.yaml').replace('bookmark: true ', 'bookmrak: true '));
    const { code, stdout, stderr } = await dogear('run orders');
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(
      /^dogear\.yaml:\d+:9 UNKNOWN_KEY: input invoices has no setting "bookmrak"\n +\d+ \| {9}bookmrak: true.*\n +\| {9}\^{8} Did you mean "bookmark"\?\n/,
    );
  });
});

describe('a verify that finds a difference', () => {
  const { dogear, sql } = workspace();

  it('says so in its heading, and its repair puts the difference in the past', async () => {
    await dogear('init');
    await dogear('run orders');
    sql('DELETE FROM orders WHERE id = 2');
    expect(await dogear('verify orders')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^orders in staging: verify found differences .*\n +order_table +differs /),
    });
    const { code, stdout } = await dogear('verify orders --repair --yes');
    expect(code).toBe(0);
    expect(stdout).toMatch(/repair succeeded .*\n +order_table +differed /);
    expect(stdout).toMatch(/verify found no differences .*\n +order_table +equal /);
  });
});

describe('the tour', () => {
  const { folder } = workspace();

  it('ends with a verify that finds every output equal to its source', async () => {
    const tour = join(import.meta.dirname, '../../scripts/tour.mjs');
    const { stdout } = await promisify(execFile)(process.execPath, [tour], { env: { ...process.env, TMPDIR: folder } });
    const last = stdout.slice(stdout.lastIndexOf('$ dogear '));
    expect(last).toMatch(/^\$ dogear verify orders\n.*verify found no differences/);
    expect(last).toMatch(/order_table +equal +6 rows/);
    expect(last).toMatch(/invoice_files +equal +5 rows/);
  });
});

describe('bad usage', () => {
  const { dogear, json, write } = workspace();

  it.each([
    ['rnu', 'BAD_USAGE', 'Did you mean run?'],
    ['run orders --env prod', 'BAD_USAGE', 'dogear run --help'],
    ['run orders --param region', 'BAD_USAGE', 'name=value'],
    ['status', 'NO_PROJECT_FILE', 'dogear init'],
  ])('"%s" exits with 2 and one JSON object', async (line, code, hint) => {
    expect(await json(line)).toEqual({
      ...{ code: 2, stderr: '' },
      messages: [{ level: 'error', code, text: expect.any(String), hint: expect.stringContaining(hint) }],
    });
  });

  it('quotes a faulty line without its password', async () => {
    write(
      'other.yaml',
      'connections:\n  c: { type: postgres, prot: 1, url: "postgres://u:hunter2@127.0.0.1/d", password: hunter3 }\n',
    );
    const { stderr } = await dogear('check --config other.yaml');
    expect(stderr).toContain('prot: 1');
    expect(stderr).not.toContain('hunter');
  });
});
