import { describe, expect, it } from 'vitest';
import { onDrops, onSchedule } from '../../shared/runs/triggers/triggers.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { csv, here, jsonl } from '../support/scenario.ts';
import { later, RAGGED, reading, TEN } from './file-input.ts';

describe('a drop', () => {
  const triggers = [{ drop: 'files', environment: 'staging' }];

  async function tell(app, ...paths) {
    await onDrops(
      app.services,
      paths.map((path) => ({ connection: 'inbox', environment: 'staging', path })),
    );
    await app.idle();
  }

  async function drop(app, id) {
    app.put(`${id}.csv`, csv(id), TEN);
    await tell(app, `${id}.csv`);
  }

  /** A pipeline that has listed its folder, and has since missed the event for file 1. */
  async function missedOne(settings = {}) {
    const app = await reading(settings, { triggers });
    await app.load();
    app.put('1.csv', csv(1), TEN);
    return app;
  }

  it('starts a run that looks at just its files, and repeats, disorder and loss change nothing', async () => {
    const app = await missedOne();
    await drop(app, 2);
    await tell(app, '2.csv', '2.csv');
    expect(app.ids()).toEqual([2]);
    await app.load();
    await tell(app, '2.csv', '1.csv', 'never.csv');
    expect(app.ids()).toEqual([1, 2]);
  });

  it.each([
    [
      'a failure',
      async (app) => {
        app.put('x.csv', RAGGED, TEN);
        await tell(app, 'x.csv');
        app.put('x.csv', '', TEN);
      },
    ],
    [
      'a deferred file',
      async (app) => {
        app.put('x.csv', '');
        await tell(app, 'x.csv');
      },
    ],
    ['a change', (app) => app.change({ kind: 'reset', input: 'files' })],
  ])('lists the folder after %s', async (_, happen) => {
    const app = await missedOne({ minAge: '1m' });
    await happen(app);
    await drop(app, 2);
    expect(app.ids()).toEqual([1, 2]);
  });

  it('that was lost is made up for within the hour', async () => {
    const app = await missedOne();
    for (const minutes of [0, 61]) {
      later(app, minutes * 60_000);
      await sweep(app.services, ['staging']);
      await app.idle();
      if (minutes === 0) app.put('2.csv', csv(2), TEN);
    }
    expect(app.ids()).toEqual([1, 2]);
  });

  it("takes a parameter's value from the file's path", async () => {
    const more = { triggers, parameters: { region: { type: 'text' } }, outputs: { out: jsonl('${region}') } };
    const app = await reading({ folder: 'in/${region}' }, more);
    app.put('in/EU/a.csv', csv(1));
    app.put('in/US/a.csv', csv(2));
    await tell(app, 'in/EU/a.csv', 'in/US/a.csv');
    expect([app.ids('EU'), app.ids('US')]).toEqual([[1], [2]]);
  });

  it('waits, as a schedule does, while its environment is paused, and loads on resuming', async () => {
    const schedules = ['staging', 'production'].map((environment) => ({ schedule: '* * * * *', environment }));
    const app = await reading({}, { triggers: [...schedules, ...triggers], outputs: { out: jsonl('${environment}') } });
    await app.operations.setPaused({ ...here, paused: true });
    await drop(app, 1);
    for (const [trigger, { environment }] of schedules.entries()) {
      await onSchedule(app.services, { ...here, environment, trigger, time: '2025-03-01T10:00:00.000Z' });
    }
    await app.idle();
    expect([app.ids('staging'), app.ids('production')]).toEqual([[], [1]]);
    await app.operations.setPaused({ ...here, paused: false });
    await app.idle();
    expect(app.ids('staging')).toEqual([1]);
  });
});
