import { expect, it, onTestFinished } from 'vitest';
import { localProcesses } from '../../cli/local/processes.ts';
import { openLocalHost } from '../../cli/local-host.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { codesIn, csv, here, inbox, scenario } from '../support/scenario.ts';
import { copies, copying } from './timed.ts';

/** A run on the local host that stands still in Load, while the clock goes past its lease. */
async function paused() {
  const app = await scenario({ inputs: { files: inbox() }, ...copying() });
  app.put('a.csv', csv(1));
  const host = await openLocalHost(app.services.project);
  onTestFinished(() => host.close());
  const { services, operations } = host;
  const { openStager, clock } = services;
  let [skipped, wake] = [0, () => {}];
  services.clock = { ...clock, now: () => new Date(Date.now() + skipped).toISOString(), every: () => () => {} };
  const asleep = new Promise((fallAsleep) => {
    services.openStager = async (...args) => {
      services.openStager = openStager;
      await new Promise((resolve) => {
        wake = resolve;
        fallAsleep();
      });
      return openStager(...args);
    };
  });
  const { id } = await operations.startRun(here);
  await asleep;
  skipped = 3_600_000;
  async function finish() {
    wake();
    await host.idle();
    return operations.getRun({ id });
  }
  return { app, host, id, finish };
}

it('goes on after a pause, whoever has looked at it meanwhile', async () => {
  const { app, host, id, finish } = await paused();
  expect((await host.operations.getRun({ id })).status).toBe('running');
  await host.operations.status(here);
  await sweep(host.services, ['staging']);
  expect(await finish()).toMatchObject({ status: 'succeeded', messages: [] });
  expect(copies(app)).toEqual([csv(1)]);
});

it('gives way to a run that wants the bookmark', async () => {
  const { app, host, finish } = await paused();
  await host.finished((await host.operations.startRun(here)).id);
  expect(codesIn(await finish())).toContain('RUN_DIED');
  expect(copies(app)).toEqual([csv(1)]);
});

it("waits for another process's run only while that process exists, and not for ever", () => {
  const { self, mayWake } = localProcesses(() => false);
  const lapsed = (seconds, pid) => ({
    process: self.replace(/\d+$/, pid),
    leaseUntil: new Date(Date.now() - seconds * 1000).toISOString(),
  });
  const leases = [lapsed(10, process.ppid), lapsed(3600, process.ppid), lapsed(10, 2 ** 30), lapsed(10, process.pid)];
  expect(leases.map((lease) => mayWake('run', lease))).toEqual([true, false, false, false]);
});
