import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { systemClock } from '../../shared/connectors/real-surroundings.ts';
import { onDrops, onSchedule } from '../../shared/runs/triggers/triggers.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { here, scenario } from '../support/scenario.ts';

/**
 * A scenario whose clock stands still between calls of `setTime` and `pass`, and which fires triggers as a host does.
 * `tick`, `notify` and `sweep` wait for what they start, and give those runs, oldest first.
 */
export async function timedScenario(project, connections = {}) {
  const app = await scenario(project, connections);
  // Later than any file's own time.
  let now = Date.parse('2090-03-01T00:00:00Z');
  app.services.clock = { ...systemClock, now: () => new Date(now).toISOString() };

  const allRuns = async () => (await app.operations.listRuns({ limit: 1000 })).runs.reverse();
  async function runsOf(work) {
    const before = new Set((await allRuns()).map(({ id }) => id));
    now += 1;
    await work();
    await app.idle();
    return (await allRuns()).filter(({ id }) => !before.has(id));
  }
  const setTime = (time) => {
    now = Date.parse(time);
  };
  const fire = (time, more = {}) => onSchedule(app.services, { ...here, trigger: 0, time, ...more });
  const hint = (...paths) =>
    onDrops(
      app.services,
      paths.map((path) => ({ connection: 'inbox', environment: 'staging', path })),
    );

  return Object.assign(app, {
    setTime,
    fire,
    hint,
    runsOf,
    remove: (path) => rmSync(join(app.folder, path), { recursive: true }),
    pass(minutes) {
      now += minutes * 60_000;
    },
    tick(time, more = {}) {
      setTime(time);
      return runsOf(() => fire(time, more));
    },
    notify: (...paths) => runsOf(() => hint(...paths)),
    sweep: () => runsOf(() => sweep(app.services, ['staging'])),
    /** "to: subject" for each email that was written. */
    mails: () =>
      Object.values(app.files('.dogear/mail'))
        .map((text) => ['To', 'Subject'].map((name) => new RegExp(`^${name}: (.*)`, 'm').exec(text)[1]).join(': '))
        .sort(),
  });
}

/** Copies files unchanged, which keeps a run quick. `copies(app)` lists them. */
export const copying = (from = 'files', path = 'copies') => ({
  outputs: { copies: { from, connection: 'lake', path, format: 'raw' } },
});

export const copies = (app) => Object.values(app.files('lake/copies')).sort();
