import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { DropWatcher } from '../../cli/dev/drop-watcher.ts';
import { dueTicks } from '../../cli/dev/due-ticks.ts';
import { triggerLines } from '../../cli/dev/trigger-lines.ts';
import { Triggers } from '../../cli/dev/triggers.ts';
import { parseProject } from '../../shared/project/load-project.ts';
import { CONNECTIONS } from '../api/project.ts';
import { openStack } from '../api/stack.ts';
import { BUILT } from '../support/built-command.ts';
import { eventually, startDev } from './dev.ts';

const PROJECT = `environments: { development: { stack: Sandbox } }
${CONNECTIONS}pipelines:
  invoices:
    parameters: { region: {} }
    triggers:
      - { drop: files, environment: staging }
      - { drop: files, environment: production }
      - { schedule: "0 0 29 2 *", environment: production, parameters: { region: EU } }
    inputs:
      files: { connection: inbox, folder: "invoices/\${region}", bookmark: true }
    outputs:
      copies: { connection: lake, path: "\${environment}/\${region}", format: jsonl }
`;

describe('dogear dev', () => {
  let dev: Awaited<ReturnType<typeof startDev>>;

  beforeAll(async () => {
    dev = await startDev(PROJECT);
  });
  afterAll(async () => expect(await dev.stop()).toBe(0));

  const statusWith = (headers) =>
    new Promise((answer) =>
      request(`${dev.url}/api/v1/status`, { headers }, (response) => answer(response.resume().statusCode)).end(),
    );

  it.each([
    [{}, 200],
    [{ host: 'localhost:9000', origin: 'http://localhost:9000' }, 200],
    [{ host: 'example.com' }, 403],
    [{ host: 'localhost.example.com' }, 403],
    [{ origin: 'https://example.com' }, 403],
    [{ origin: 'http://127.0.0.1:1' }, 403],
    [{ origin: 'null' }, 403],
    [{ 'sec-fetch-site': 'cross-site' }, 403],
  ])('answers the headers %j with %i', async (headers, status) => {
    expect(await statusWith(headers)).toBe(status);
  });

  it('loads a dropped file in staging, and says that production is off', async () => {
    expect(dev.output()).toMatch(
      /staging: 1 drop trigger on\nproduction: 1 schedule and 1 drop trigger off \(add --env production/,
    );
    dev.write('incoming/invoices/EU/a.csv', 'id\n1\n2\n');
    await eventually(async () => {
      const loaded = (await dev.api.listRuns({})).runs.filter(({ inputs }) => inputs.files?.rows > 0);
      expect(loaded).toMatchObject([{ environment: 'staging', status: 'succeeded', parameters: { region: 'EU' } }]);
    });
    expect((await dev.api.listRuns({ environment: 'production' })).runs).toEqual([]);
    expect((await dev.api.status({ environment: 'production' })).pipelines).toMatchObject([{ nextTick: null }]);
    await eventually(() => expect(dev.output()).toContain(`invoices in staging: read 2 rows. ${dev.url}/runs/`));
  });

  it('leaves an environment that has a stack to that stack', async () => {
    const run = dev.run('invoices', { environment: 'development', parameters: { region: 'EU' } });
    await expect(run).rejects.toMatchObject({ code: 'ENVIRONMENT_ON_STACK' });
    const { id } = await dev.run('invoices', { parameters: { region: 'EU' } });
    dev.write('dogear.yaml', PROJECT.replace('development', 'staging'));
    await eventually(() => expect(dev.output()).toContain('the stack Sandbox runs them'));
    await expect(dev.api.retry({ id })).rejects.toMatchObject({ code: 'ENVIRONMENT_ON_STACK' });
  });

  it('keeps serving while the file is invalid, and refuses runs as the command would', async () => {
    for (const [text, code] of [
      [PROJECT.replace('invoices/', 'invoices/${run_id}/'), 'RUN_ID_IN_INPUT'],
      [`${PROJECT}  : [`, 'BAD_YAML'],
    ]) {
      dev.write('dogear.yaml', text);
      await eventually(() => expect(dev.output()).toContain(code));
      await expect(dev.run('invoices', { parameters: { region: 'EU' } })).rejects.toMatchObject({ code });
    }
    dev.write('dogear.yaml', PROJECT);
    expect((await dev.run('invoices', { parameters: { region: 'EU' } })).status).toBe('succeeded');
  });

  it("saves with the file's own line ends, and never over someone else's change", async () => {
    const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    dev.write('dogear.yaml', windows(PROJECT));
    const { text, version } = await dev.api.getProjectFile({});
    await dev.api.saveProjectFile({ text: `${text}# mine\n`, version });
    await expect(dev.api.saveProjectFile({ text: '# late', version })).rejects.toMatchObject({ code: 'FILE_CHANGED' });
    expect(readFileSync(dev.file, 'utf8')).toBe(windows(`${PROJECT}# mine\n`));
  });

  it('says so when its port is taken', async () => {
    const second = promisify(execFile)(process.execPath, [BUILT, 'dev', '--port', new URL(dev.url).port], {
      cwd: dev.folder,
    });
    await expect(second).rejects.toMatchObject({ code: 2, stderr: expect.stringMatching(/in use.*--port/s) });
  });
});

describe('triggers on this machine', () => {
  const scheduled = (directory) =>
    parseProject(
      `environments: { production: { stack: Loader } }
${CONNECTIONS}pipelines:
  orders:
    triggers: [{ schedule: "*/5 * * * *", environment: production }, { schedule: "*/5 * * * *" }]
    inputs: { rows: { connection: shop, table: orders, bookmark: { column: id } } }
    outputs: { files: { connection: lake, path: orders, format: jsonl } }`,
      `${directory}/dogear.yaml`,
    ).project;

  it('start one run for a tick, however often they are polled, with an id that ends in its own way', async () => {
    const stack = await openStack();
    const { services, operations } = stack.host;
    services.project = scheduled(stack.project.folder);
    const tick = Date.parse('2026-03-01T09:00:00Z');
    let now = tick - 2000;
    const errors = [];
    services.clock = { ...services.clock, now: () => new Date(now).toISOString() };
    const triggers = new Triggers(services, (error) => errors.push(error));
    for (now of [tick - 1, tick, tick + 1, tick + 61_000, tick + 300_000]) {
      triggers.poll(['staging']);
      await triggers.idle();
      await stack.settle();
    }
    const { runs } = await operations.listRuns({}).finally(() => stack.close());
    expect(errors).toEqual([]);
    expect(runs).toMatchObject(Array(2).fill({ trigger: 'schedule', environment: 'staging', status: 'succeeded' }));
    expect(runs[0].id.slice(-8)).not.toBe(runs[1].id.slice(-8));
  });

  it('wake from a long sleep with only the last tick', () => {
    expect(dueTicks(scheduled('.'), ['staging'], '2026-03-01T00:00:00.000Z', '2026-03-01T09:07:00.000Z')).toEqual([
      { pipeline: 'orders', environment: 'staging', trigger: 1, time: '2026-03-01T09:05:00.000Z' },
    ]);
  });

  it('say which stack runs the others', () => {
    expect(triggerLines(scheduled('.'), ['staging'])).toEqual([
      'staging: 1 schedule on',
      'production: 1 schedule off (the stack Loader runs them)',
    ]);
  });

  it('report a file once it has stopped changing, and again if the report failed', async () => {
    let tag = '';
    const store = { list: () => [[{ path: 'a.csv', tag }]], close: async () => {} };
    const services = { connectors: { files: async () => store }, clock: { now: () => '2026-03-01T00:00:00.000Z' } };
    const watcher = new DropWatcher(services, {
      endpoint: { name: 'inbox', settings: { type: 'folder' } },
      folder: '',
    });
    const reported = [];
    for (tag of ['half', 'whole', 'whole', 'whole', 'whole', 'new', 'new']) {
      await watcher.look(async () => expect(reported.push(tag)).toBeGreaterThan(1)).catch(() => {});
    }
    expect(reported).toEqual(['whole', 'whole', 'new']);
  });

  it('rest after listings that are slow, but not after one that the machine slept through', async () => {
    let [now, takes, listings] = [0, 0, 0];
    const list = () => {
      [now, listings] = [now + takes, listings + 1];
      return [];
    };
    const connectors = { files: async () => ({ list, close: async () => {} }) };
    const clock = { now: () => new Date(now).toISOString() };
    const watcher = new DropWatcher({ connectors, clock }, { endpoint: { settings: { type: 'folder' } }, folder: '' });
    const counts = [];
    for (takes of [3_600_000, 10, 1000, 1000, 1000]) {
      await watcher.look(async () => {});
      counts.push(listings);
      now += 700;
    }
    expect(counts).toEqual([1, 2, 3, 4, 4]);
  });
});
