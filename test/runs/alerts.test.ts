import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openLocalHost } from '../../cli/local-host.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { csv, here, inbox } from '../support/scenario.ts';
import { startWebServer } from '../support/servers/web-server.ts';
import { copying, timedScenario } from './timed.ts';

const to = 'ops@example.com';
const FAILED = `${to}: Dogear: load (staging) failed`;
const watched = (alerts, more = {}) => ({ alerts, inputs: { files: inbox() }, ...copying(), ...more });

/** Takes the place of SNS. */
async function startTopic() {
  const web = await startWebServer(() => ({
    status: 200,
    body: '<PublishResponse><PublishResult/></PublishResponse>',
  }));
  vi.stubEnv('AWS_ENDPOINT_URL', web.origin);
  onTestFinished(() => web.stop().finally(() => vi.unstubAllEnvs()));
  return Object.assign(web, { topic: 'arn:aws:sns:us-east-1:123456789012:alerts' });
}

async function failOnce(app) {
  app.remove('inbox');
  expect((await app.run()).status).toBe('failed');
  app.put('.keep', '');
  app.pass(1);
}

describe('an alert', () => {
  it('goes out once for a streak of failures, and again after a success', async () => {
    const app = await timedScenario(watched([{ when: 'failed', to }]));
    for (const _ of [1, 2]) await failOnce(app).then(app.sweep);
    expect(app.mails()).toEqual([FAILED]);
    await app.load();
    await failOnce(app).then(app.sweep);
    expect(app.mails()).toEqual([FAILED, FAILED]);
  });

  it('reaches each of its lists, and no other', async () => {
    const app = await timedScenario(
      watched([
        { when: 'failed', to },
        { when: 'failed', to: 'owner@example.com' },
        { when: 'badFile', to: 'partner@example.com' },
        { when: 'failed', to: 'night@example.com', environments: 'production' },
      ]),
    );
    await failOnce(app).then(app.sweep);
    expect(app.mails()).toEqual([FAILED, FAILED.replace('ops', 'owner')]);
  });

  it('goes out once when two sweeps meet, and stays due while it cannot be sent', async () => {
    const sns = await startTopic();
    const app = await timedScenario(watched([{ when: 'failed', topic: sns.topic }]));
    await failOnce(app);
    sns.intercept = () => ({ status: 403, body: '' });
    await app.sweep();
    Object.assign(sns, { intercept: undefined, requests: [] });
    await Promise.all([1, 2].map(() => sweep(app.services, ['staging'])));
    await app.sweep();
    expect(sns.requests.map(({ body }) => new URLSearchParams(body).get('Subject'))).toEqual([
      'Dogear: load (staging) failed',
    ]);
  });

  it('goes out once for a file that is set aside', async () => {
    const inputs = { files: inbox({ onBadFile: 'skip' }) };
    const app = await timedScenario({ alerts: [{ when: 'badFile', to }], inputs });
    app.put('bad.csv', 'id,city\n1,Bay,Area\n');
    for (const _ of [1, 2]) await app.load().then(app.sweep);
    expect(app.mails()).toEqual([`${to}: Dogear: load (staging) set a file aside`]);
  });

  it('goes out once for each silence, and not while paused', async () => {
    const alerts = [{ when: ['stale', 'noData'], after: '1h', to }];
    const app = await timedScenario(watched(alerts, { triggers: [{ schedule: '@hourly' }] }));
    const subjectsAfter = async (minutes) => {
      app.pass(minutes);
      await app.sweep();
      return app.mails().map((mail) => mail.split(') ')[1]);
    };
    expect([await subjectsAfter(0), await subjectsAfter(50)]).toEqual([[], []]);
    await app.load();
    expect(await subjectsAfter(20)).toEqual(['has no new data']);
    expect(await subjectsAfter(50)).toEqual(['has no new data', 'is stale']);
    expect(await subjectsAfter(500)).toHaveLength(2);

    app.put('a.csv', csv(1));
    await app.load();
    await app.operations.setPaused({ ...here, paused: true });
    expect(await subjectsAfter(70)).toHaveLength(2);
    await app.operations.setPaused({ ...here, paused: false });
    expect(await subjectsAfter(0)).toHaveLength(4);
  });

  it('goes out once when the folder of a drop trigger cannot be listed', async () => {
    const inputs = { files: inbox({ folder: '${region}' }) };
    const more = { parameters: { region: {} }, triggers: [{ drop: 'files' }], inputs };
    const app = await timedScenario(watched([{ when: 'failed', to }], more));
    app.remove('inbox');
    for (const minutes of [0, 5, 60, 5]) {
      app.pass(minutes);
      await app.sweep();
    }
    expect(app.mails()).toEqual([FAILED]);
  });

  it('is sent by a single command too, but not for what happened before it was declared', async () => {
    const app = await timedScenario(watched([]));
    const runAlone = async () => {
      const host = await openLocalHost(app.services.project);
      await host.finished((await host.operations.startRun(here)).id).finally(() => host.close());
    };
    app.remove('inbox');
    await runAlone();
    app.put('.keep', '');
    await app.edit(watched([{ when: 'failed', to }]));
    await runAlone();
    expect(app.mails()).toEqual([]);
    app.remove('inbox');
    await runAlone();
    expect(app.mails()).toEqual([FAILED]);
  });
});
