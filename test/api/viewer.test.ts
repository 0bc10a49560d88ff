import { expect, it, onTestFinished, vi } from 'vitest';
import { runStep } from '../../shared/runs/run-step.ts';
import { eventFor, openStack, signedIn } from './stack.ts';

const scope = { pipeline: 'orders', environment: 'staging' };

/** A backfill's run has died, and so has a run that held the bookmark, with a change waiting behind it. */
async function leftUnfinished() {
  const stack = await openStack();
  onTestFinished(() => stack.close());
  const { services, operations } = stack.host;
  await stack.host.finished((await operations.startRun(scope)).id);
  services.processes = undefined;
  services.startWorkflow = (state) => runStep('Claim', state, services);
  const run = await operations.startRun(scope);
  const backfill = await operations.startBackfill({ ...scope, input: 'new_orders', from: '1', to: '2' });
  const change = await operations.requestChange({ ...scope, change: { kind: 'reset', input: 'new_orders' } });
  services.clock = { ...services.clock, now: () => new Date(Date.now() + 3_600_000).toISOString() };
  async function get(group, path) {
    const { statusCode, body } = await stack.handle(
      eventFor('GET', `/api/v1${path}`, { authorizer: signedIn([group]) }),
    );
    expect(statusCode, path).toBe(200);
    return JSON.parse(body);
  }
  return { services, get, run, backfill, change };
}

it("writes nothing for a viewer, though there is work that another caller's read finishes", async () => {
  const { services, get, run, backfill, change } = await leftUnfinished();
  const writes = [services.items, services.objects].flatMap((store) => [
    vi.spyOn(store, 'put'),
    vi.spyOn(store, 'delete'),
  ]);
  const lists = ['status', 'runs', 'bookmarks', 'bookmarks/export', 'timeline', 'sessions'];
  for (const list of lists) await get('viewers', `/${list}?pipeline=orders`);
  expect((await get('viewers', `/runs/${run.id}`)).status).toBe('running');
  expect((await get('viewers', `/backfills/${backfill.id}`)).status).toBe('running');
  expect((await get('viewers', `/changes/${change.id}`)).status).toBe('waiting');
  expect(writes.flatMap((write) => write.mock.calls)).toEqual([]);

  expect((await get('changers', `/changes/${change.id}`)).status).toBe('applied');
  expect((await get('viewers', `/runs/${run.id}`)).status).toBe('failed');
});
