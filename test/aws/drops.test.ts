import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openLocalHost } from '../../cli/local-host.ts';
import { handleDropMessages } from '../../functions/drop-messages.ts';
import { awsLimits } from '../../functions/settings.ts';
import { executionName } from '../../functions/start-workflow.ts';
import { loadProject } from '../../shared/project/load-project.ts';
import { runStep } from '../../shared/runs/run-step.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { walk } from '../../shared/runs/walk.ts';
import { filesIn, writeIn } from '../support/folder-host.ts';
import { idsIn } from '../support/hosts.ts';
import { temporaryFolder } from '../support/surroundings.ts';
import { dropFiles, dropKeys, eventFor, idsOf, SHOPS, sales } from './drop-volume.ts';

const connections = { inbox: { type: 'folder', path: 'inbox' }, lake: { type: 'folder', path: 'lake' } };

// The steps run in this process, on SQLite and folders. `npm run test:long` sends the 5,000 events through the stack.
describe('drop events', () => {
  async function open() {
    const folder = temporaryFolder();
    writeIn(folder, 'dogear.yaml', JSON.stringify({ connections, pipelines: { sales } }));
    const { project } = loadProject(join(folder, 'dogear.yaml'));
    const local = await openLocalHost(project);
    onTestFinished(() => local.close());
    const runs = new Map();
    let [held, release] = [Promise.resolve(), () => {}];
    const invoke = async (step, ...rest) => {
      if (step === 'Plan') await held;
      return runStep(step, ...rest);
    };
    const services = {
      ...local.services,
      limits: { ...awsLimits(), waitSeconds: () => 1 },
      processes: undefined,
      async startWorkflow(state) {
        if (!runs.has(state.run)) runs.set(state.run, walk(state, services, { retryMs: 10, invoke }));
      },
    };
    const inbox = { name: 'inbox', settings: { production: { type: 's3', bucket: 'inbox' } } };
    const asDeployed = {
      ...services,
      project: { ...project, connections: { inbox } },
      connectors: { files: () => services.connectors.files({ name: 'inbox', settings: connections.inbox }) },
    };
    return {
      services,
      runs,
      put: (path, id) => writeIn(join(folder, 'inbox'), path, `{"id":${id}}\n`),
      send: async (messages, faults = {}) =>
        (await handleDropMessages(messages, { ...asDeployed, ...faults })).map(({ status }) => status),
      delivered: (shop) => idsIn(filesIn(join(folder, 'lake', shop))),
      /** Lets the runs that have their claims go on, and keeps those that claim later at their next step. */
      nextTurn() {
        release();
        held = new Promise((resolve) => {
          release = resolve;
        });
      },
      async settle() {
        release();
        for (const run of runs.values()) await run;
      },
    };
  }

  it('deliver every file once: 5,000 of them, shuffled, repeated and partly lost, over 50 values', async () => {
    const stack = await open();
    for (const { id, key } of dropFiles) stack.put(key, id);
    const messages = dropKeys().map(eventFor);

    // As the queue hands them over: two batches of 500 at once, while earlier runs are under way.
    // A turn lets one run of each shop end, so the number of runs doesn't depend on the machine's speed.
    for (let round = 0; messages.length > 0; round++) {
      if (round !== 1) stack.nextTurn();
      const outcomes = await Promise.all([stack.send(messages.splice(0, 500)), stack.send(messages.splice(0, 500))]);
      expect(outcomes.flat()).not.toContain('rejected');
    }
    await stack.settle();
    expect(stack.runs.size).toBeLessThan(250);
    expect(stack.delivered(SHOPS.at(-1))).toEqual([]);

    await sweep(stack.services, ['production']);
    await stack.settle();
    for (const shop of SHOPS) expect(stack.delivered(shop), shop).toEqual(idsOf(shop));
  });

  it('find the object whether or not EventBridge encodes its key', async () => {
    const stack = await open();
    stack.put('a+b/1.jsonl', 1);
    stack.put('c d/2.jsonl', 2);
    await stack.send([eventFor('a+b/1.jsonl'), eventFor('c+d/2.jsonl')]);
    await stack.settle();
    expect([stack.runs.size, stack.delivered('a+b'), stack.delivered('c d')]).toEqual([2, [1], [2]]);
  });

  it('open only a few connections at once to look for their objects', async () => {
    const stack = await open();
    const stores = { open: 0, most: 0 };
    const files = async () => {
      stores.most = Math.max(stores.most, ++stores.open);
      return { stat: async () => undefined, close: async () => stores.open-- };
    };
    const messages = Array.from({ length: 500 }, (_, id) => eventFor(`a+${id}.jsonl`));
    expect(await stack.send(messages, { connectors: { files } })).not.toContain('rejected');
    expect(stores).toEqual({ open: 0, most: 8 });
  });

  it('are kept for another try when their runs could not be started', async () => {
    const stack = await open();
    stack.put('a/1.jsonl', 1);
    const messages = [eventFor('a/1.jsonl'), { body: '{"Event":"s3:TestEvent"}' }];
    const startWorkflow = () => Promise.reject(new Error('throttled'));
    expect(await stack.send(messages, { startWorkflow })).toEqual(['rejected', 'fulfilled']);
    expect(await stack.send(messages)).toEqual(['fulfilled', 'fulfilled']);
    await stack.settle();
    expect(stack.delivered('a')).toEqual([1]);
  });
});

describe("an execution's name", () => {
  it("is the run's id, or a legal name that no other id shares", () => {
    expect(executionName('20260301-090000000-1a2b3c4d')).toBe('20260301-090000000-1a2b3c4d');
    const names = ['a:b', 'a/b', 'x'.repeat(81), 'x'.repeat(82)].map(executionName);
    expect(new Set(names.filter((name) => /^[\w-]{1,80}$/.test(name))).size).toBe(4);
  });
});
