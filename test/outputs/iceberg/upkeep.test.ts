import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { DAY_MS } from '../../../shared/base/scope.ts';
import { needs } from '../../support/servers/needs.ts';
import { surroundings } from '../../support/surroundings.ts';
import { icebergSuite, MERGE, meanwhile, people } from './support.ts';

const daysOn = (days) => ({
  clock: { ...surroundings.clock, now: () => new Date(Date.now() + days * DAY_MS).toISOString() },
});

needs('pyiceberg')('the upkeep of an Iceberg table', () => {
  const { table } = icebergSuite();

  it('keeps files, manifests and metadata few over many merges, and leaves nothing unreferenced', async () => {
    const out = table({ ...MERGE, keepSnapshots: 0 });
    const latest = new Map();
    let most = 0;
    for (let round = 0; round < 60; round++) {
      const ids = [round, (round * 7) % (round + 1), (round * 13) % (round + 1)];
      for (const id of ids) latest.set(id, `${id} v${round}`);
      await out.load(people(...ids.map((id) => latest.get(id))));
      most = Math.max(most, out.files().filter((path) => path.startsWith('data/')).length);
    }
    expect(await out.lines()).toEqual([...latest.values()].sort());
    expect([await out.py('len(table.snapshots())'), await out.unreferenced()]).toEqual([1, []]);
    expect(most).toBeLessThanOrEqual(16);
    expect(out.files().length).toBeLessThanOrEqual(16 + 12 + 10);
  });

  it('writes a file again once much of it is deleted', async () => {
    const out = table(MERGE);
    const rows = (count, name) => people(...Array.from({ length: count }, (_, id) => `${id} ${name}`));
    await out.load(rows(20_000, 'a'));
    await out.load(rows(15_000, 'b'));
    expect(await out.py('sorted(file.record_count for file in live_files(table))')).toEqual([5000, 15_000]);
    expect(await out.lines('"id in (14999, 15000)"')).toEqual(['14999 b', '15000 a']);
  });

  it('keeps a snapshot for keepSnapshots after it was replaced, and for ever if it has a tag', async () => {
    const out = table({ mode: 'replace' });
    const names = () =>
      out.py('[rows(table.scan(snapshot_id=one.snapshot_id))[0]["name"] for one in table.snapshots()]');
    for (const row of ['1 tagged', '1 old', '1 long']) await out.load(people(row));
    await out.py('it = writer()\nit.manage_snapshots().create_tag(it.snapshots()[0].snapshot_id, "audit").commit()');
    await (await out.sealed([people('1 recent')], daysOn(6)))();
    expect(await names()).toEqual(['tagged', 'old', 'long', 'recent']);
    await (await out.sealed([people('1 now')], daysOn(8)))();
    expect([await names(), await out.unreferenced()]).toEqual([['tagged', 'long', 'recent', 'now'], []]);
  });

  it("removes what a dead worker left after a day, and another's files only once their snapshots expire", async () => {
    const out = table({ ...MERGE, keepSnapshots: 0 });
    await out.load(people('1 a'));
    await out.py('it = writer()\nit.append(arrow(it, [{"id": 2, "name": "b"}]))');
    writeFileSync(join(out.out, 'data/coming.parquet'), '');
    const dying = meanwhile(() => Promise.reject(new Error('killed')));
    await expect((await out.sealed([people('1 lost')]))(dying)).rejects.toThrow('killed');
    await out.load(people('2 c'));
    expect(await out.unreferenced()).toHaveLength(3);
    await (await out.sealed([people('3 d')], daysOn(2)))();
    expect(await out.unreferenced()).toEqual(['data/coming.parquet']);
    await out.compact();
    expect([await out.lines(), await out.unreferenced()]).toEqual([['1 a', '2 c', '3 d'], ['data/coming.parquet']]);
  });

  it('removes nothing from a table that forbids it', async () => {
    const out = table({ mode: 'replace', keepSnapshots: 0 });
    await out.load(people('1 a'));
    await out.py('writer().transaction().set_properties({"gc.enabled": "false"}).commit_transaction()');
    await out.load(people('1 b'));
    expect(await out.lines('snapshot_id=table.snapshots()[0].snapshot_id')).toEqual(['1 a']);
  });

  it('compacts each partition by itself, a call at a time if need be', async () => {
    const out = table({ ...MERGE, partitionBy: { name: 'name' } });
    await out.load(people('1 a', '2 b', '3 c'));
    await out.load(people('4 a', '5 b', '3 a'));
    const results = [];
    while (results.at(-1)?.more !== false) results.push(await out.compact({ outOfTime: () => true }));
    expect([results.length, results[0].filesBefore, results.at(-1).filesAfter]).toEqual([3, 6, 2]);
    expect(await out.lines('"name = \'a\'"')).toEqual(['1 a', '3 a', '4 a']);
    const totals = await out.py(
      '[table.current_snapshot().summary[f"total-{name}"] for name in ["records", "data-files", "delete-files"]]',
    );
    expect(totals).toEqual(['5', '2', '0']);
  });

  it('delivers the batch though the upkeep fails', async () => {
    const out = table();
    for (let id = 0; id < 10; id++) await out.load(people(`${id} a`));
    const [first] = out.files().filter((path) => path.startsWith('data/'));
    writeFileSync(join(out.out, first), 'not Parquet');
    const { outcomes } = await out.load(people('10 a'));
    expect(outcomes).toMatchObject([
      { status: 'done', messages: [{ code: 'UPKEEP_FAILED', text: expect.stringContaining(first) }] },
    ]);
    expect(await out.lines('"id = 10"')).toEqual(['10 a']);
  });
});
