import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { csv, inbox, jsonl, messageIn, scenario } from '../../support/scenario.ts';
import { attempt, command, follow } from '../../support/scenario-command.ts';
import { expectFound } from '../../support/scenario-outputs.ts';

// Text values have a bookmark each. Numbers and dates share one, which holds every value's files.
describe.each([
  ['text', 'north', 'south'],
  ['number', '1', '12'],
  ['date', '2026-03-01', '2026-03-02'],
])("verify, with a %s parameter in an input's path", (type, one, other) => {
  const flag = (value) => `--param part=${value}`;

  async function loaded(path) {
    const app = await scenario({
      parameters: { part: { type } },
      inputs: { rows: inbox({ folder: '${part}' }) },
      outputs: { out: jsonl(path) },
    });
    app.put(`${one}/a.csv`, csv(1, 2));
    app.put(`${other}/a.csv`, csv(3, 4, 5));
    for (const part of [one, other]) await app.load({ parameters: { part } });
    return app;
  }

  function removeFiles(app, folder, holding) {
    for (const [path, text] of Object.entries(app.files(folder)))
      if (path.endsWith('.jsonl') && text.includes(holding)) rmSync(join(app.folder, folder, path));
  }

  it("compares and repairs each value's own folder, as far as its files were read", async () => {
    const app = await loaded('out/${part}');
    app.put(`${one}/unread.csv`, csv(9));
    expect((await expectFound(app, {}, flag(one))).outputs.out).toMatchObject({ source: 2, destination: 2 });
    expect((await expectFound(app, {}, flag(other))).outputs.out).toMatchObject({ source: 3, destination: 3 });

    removeFiles(app, `lake/out/${one}`, 'id');
    await expectFound(app, {}, flag(other));
    await follow(app, messageIn(await expectFound(app, { missing: 2 }, flag(one)), 'OUTPUT_DIFFERS'), /repair/);
    expect([app.ids(`out/${one}`), app.ids(`out/${other}`)]).toEqual([
      [1, 2],
      [3, 4, 5],
    ]);
  });

  it('finds both folders equal after a refresh of one value', async () => {
    const app = await loaded('out/${part}');
    await command(app, `dogear refresh load ${flag(one)}`);
    expect(app.ids()).toEqual([1, 2, 3, 4, 5]);
    for (const part of [one, other]) await expectFound(app, {}, flag(part));
  });

  if (type === 'date')
    it("takes a month's folder as shared by its days, and removes no other day's rows", async () => {
      const app = await loaded('out/${part:%Y-%m}');
      for (const line of ['verify load --repair --allow-deletes', 'refresh load'])
        await attempt(app, `dogear ${line} ${flag(one)}`).catch((error) => error);
      expect(app.ids()).toEqual([1, 2, 3, 4, 5]);
      await expectFound(app, { unchecked: 3 }, flag(one));
    });

  it("finds a value's missing rows in a shared folder, and leaves the other's unchecked", async () => {
    const app = await loaded('out');
    await expectFound(app, { unchecked: 3 }, flag(one));
    await expectFound(app, { unchecked: 2 }, flag(other));
    removeFiles(app, 'lake/out', '2');
    await expectFound(app, { missing: 2, unchecked: 3 }, flag(one));
    await expectFound(app, {}, flag(other));
  });
});

it("verifies a month's files in the folders of all the days that loaded them, and removes no other month's", async () => {
  const app = await scenario({
    parameters: { day: { type: 'date' } },
    inputs: { rows: inbox({ folder: '${day:%Y-%m}' }) },
    outputs: { out: jsonl('out/${day}') },
  });
  for (const [id, day] of ['2026-03-01', '2026-03-02', '2026-04-01'].entries()) {
    app.put(`${day.slice(0, 7)}/${id}.csv`, csv(id));
    await app.load({ parameters: { day } });
  }
  await expectFound(app, { unchecked: 1 }, '--param day=2026-03-02');
  await expect(attempt(app, 'dogear refresh load --param day=2026-03-02')).rejects.toMatchObject({
    code: 'CANNOT_REFRESH',
  });
});

describe("a parameter that picks rows in a filter, and names the output's folder", () => {
  const days = ['2026-03-01', '2026-03-02'];

  async function loaded(type) {
    const app = await scenario({
      parameters: { day: { type } },
      inputs: { rows: inbox() },
      filters: { chosen: { from: 'rows', where: 'day = ${day}' } },
      outputs: { out: jsonl('out/${day}', { from: 'chosen' }) },
    });
    app.put('a.csv', `id,day\n1,${days[0]}\n2,${days[1]}\n`);
    for (const day of days) {
      if (type === 'date' && day === days[1]) await command(app, 'dogear bookmark reset load rows');
      await app.load({ parameters: { day } });
    }
    return app;
  }

  it.each([
    ['refresh load', 'CANNOT_REFRESH'],
    ['verify load --repair --allow-deletes', 'CANNOT_REPAIR'],
  ])("stops %s if it is a date, and keeps the other day's rows", async (line, code) => {
    const app = await loaded('date');
    await expect(attempt(app, `dogear ${line} --param day=${days[1]}`)).rejects.toMatchObject({ code });
    expect(app.ids()).toEqual([1, 2]);
  });

  it('lets each value be refreshed if it is text', async () => {
    const app = await loaded('text');
    await command(app, `dogear refresh load --param day=${days[1]}`);
    expect(app.ids()).toEqual([1, 2]);
  });
});
