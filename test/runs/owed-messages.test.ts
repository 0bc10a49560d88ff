import { SQS } from '@aws-sdk/client-sqs';
import { afterAll, afterEach, beforeAll, beforeEach, expect, it, vi } from 'vitest';
import { startMoto } from '../support/aws/emulators.ts';
import { codesIn, csv, inbox } from '../support/scenario.ts';
import { needs } from '../support/servers/needs.ts';
import { copying, timedScenario } from './timed.ts';

const sendingTo = (queue) => ({
  inputs: { files: inbox() },
  ...copying(),
  actions: { ...(queue && { tell: { type: 'queue', queue } }), tidy: { type: 'delete', environments: 'staging' } },
});

needs('moto_server')('a message to a queue that is missing', () => {
  let moto = null;
  beforeAll(async () => {
    moto = await startMoto(1);
  }, 120_000);
  beforeEach(() => void vi.stubEnv('AWS_ENDPOINT_URL', moto.url));
  afterEach(() => vi.unstubAllEnvs());
  afterAll(() => moto.stop());

  async function owing(queue) {
    const app = await timedScenario(sendingTo(queue));
    const batches = [];
    for (const id of [1, 2, 3]) {
      app.pass(1);
      app.put(`${id}.csv`, csv(id));
      const run = await app.load();
      expect(codesIn(run).filter((code) => code === 'ACTION_OWED')).toHaveLength(1);
      expect(Object.keys(app.files('inbox'))).toEqual(['.keep']);
      batches.push(run.batchId);
    }
    return { app, batches };
  }

  async function made(QueueName) {
    const sqs = new SQS();
    const { QueueUrl } = await sqs.createQueue({ QueueName });
    return async () => {
      const { Messages = [] } = await sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10 });
      return Messages.map(({ Body }) => JSON.parse(Body).batchId);
    };
  }

  it('holds up no other action, and is sent once the queue is made', async () => {
    const { app, batches } = await owing('late');
    const received = await made('late');
    app.pass(5);
    await app.sweep();
    expect(await received()).toEqual(batches);
    expect(codesIn(await app.load())).not.toContain('ACTION_OWED');
    expect(await received()).toEqual([]);
  });

  it('goes to the queue that the corrected action names', async () => {
    const { app, batches } = await owing('mistyped');
    const received = await made('right');
    await app.edit(sendingTo('right'));
    await app.load();
    expect(await received()).toEqual(batches);
  });

  it('is given up when its action is removed', async () => {
    const { app } = await owing('never');
    await app.edit(sendingTo(undefined));
    expect(codesIn(await app.load())).toContain('ACTION_DROPPED');
    expect(codesIn(await app.load())).toEqual([]);
  });
});
