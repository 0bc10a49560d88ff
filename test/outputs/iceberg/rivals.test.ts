import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Transient } from '../../../shared/base/errors.ts';
import { needs } from '../../support/servers/needs.ts';
import { icebergSuite, MERGE, meanwhile, people } from './support.ts';

const append = (id, name) => `it = writer()\nit.append(arrow(it, [{"id": ${id}, "name": "${name}"}]))`;

/** Connectors whose file store has `change(store)` laid over it. */
function withStore(out, change) {
  const { connectors } = out.batch();
  const files = async (endpoint) => {
    const store = await connectors.files(endpoint);
    const changed = change(store);
    return new Proxy(store, { get: (_, name) => changed[name] ?? store[name]?.bind?.(store) ?? store[name] });
  };
  return { connectors: { ...connectors, files } };
}

/** The commit of the next version takes effect, and then `after` runs in place of its reply. */
const onCommit = (out, after) => {
  let hasHappened = false;
  return withStore(out, (store) => ({
    async create(path, bytes) {
      const created = await store.create(path, bytes);
      if (hasHappened || !path.endsWith('.json')) return created;
      hasHappened = true;
      return after();
    },
  }));
};

const lostReply = () => Promise.reject(new Transient('CONNECTION_FAILED', 'The reply was lost'));

needs('pyiceberg')('an Iceberg table with other writers', () => {
  const { table } = icebergSuite();

  it('keeps what PyIceberg appends and deletes between our commits', async () => {
    const out = table(MERGE);
    await out.load(people('1 a', '2 b', '3 c'));
    await out.py(append(4, 'd'));
    await out.load(people('1 e'));
    await out.py('writer().delete("id = 2")');
    await out.load(people('4 f', '3 g'));
    expect(await out.lines()).toEqual(['1 e', '3 g', '4 f']);
  });

  it.each([
    ['appends a row', append(9, 'z'), ['1 c', '2 b', '3 d', '9 z']],
    ['appends a row with one of our keys', append(3, 'z'), ['1 c', '2 b', '3 d']],
    ['deletes a row, and so moves the others', 'writer().delete("id = 2")', ['1 c', '3 d']],
    ['rewrites every file', 'it = writer()\nit.overwrite(it.scan().to_arrow().sort_by("id"))', ['1 c', '2 b', '3 d']],
  ])('loses nothing when PyIceberg %s during our commit', async (_, rival, expected) => {
    const out = table(MERGE);
    await out.load(people('2 b', '1 a'));
    await (await out.sealed([people('1 c', '3 d')]))(meanwhile(() => out.py(rival)));
    expect([await out.lines(), await out.unreferenced()]).toEqual([expected, []]);
    await out.compact();
    expect(await out.lines()).toEqual(expected);
  });

  it('writes its files again if a compaction has swept them away meanwhile', async () => {
    const out = table({ ...MERGE, keepSnapshots: 0 });
    await out.load(people('1 a', '2 b'));
    await out.load(people('2 c'));
    let swept = null;
    await (await out.sealed([people('1 d')]))(meanwhile(async () => (swept = await out.compact())));
    expect(swept.filesRemoved).toBeGreaterThan(2);
    expect([await out.lines(), await out.unreferenced()]).toEqual([['1 d', '2 c'], []]);
  });

  it("gives up a compaction whose rows a rival's merge has replaced meanwhile", async () => {
    const out = table(MERGE);
    for (const row of ['1 a', '2 b']) await out.load(people(row));
    let rival = () => out.load(people('1 c'));
    const overtaken = withStore(out, (store) => ({
      async write(path, upload) {
        const act = rival;
        rival = undefined;
        await act?.();
        return store.write(path, upload);
      },
    }));
    expect(await out.compact(overtaken)).toMatchObject({ filesAfter: 1 });
    expect([await out.lines(), await out.unreferenced()]).toEqual([['1 c', '2 b'], []]);
  });

  it('takes merges from several heads and appends from PyIceberg, all at once', async () => {
    const out = table(MERGE);
    await out.load(people('0 start'));
    const rounds = [1, 2, 3, 4, 5, 6, 7, 8];
    const merges = [10, 20].map(async (id) => {
      for (const round of rounds)
        await (await out.sealed([people(`${id} v${round}`, `${id + round} new`)]))({ head: `${id}` });
    });
    const appends = out.py(`
      for id in range(31, 39):
          while True:
              try:
                  it = writer()
                  it.append(arrow(it, [{"id": id, "name": "new"}]))
                  break
              except (CommitFailedException, FileNotFoundError):
                  pass`);
    await Promise.all([...merges, appends]);
    const added = [10, 20, 30].flatMap((id) => rounds.map((round) => `${id + round} new`));
    expect(await out.lines()).toEqual(['0 start', '10 v8', '20 v8', ...added].sort());
  });

  it('makes one table when two heads both find none', async () => {
    const out = table();
    const [first, second] = [await out.sealed([people('1 a')]), await out.sealed([people('2 b')])];
    await first(meanwhile(() => second({ head: 'other' })));
    expect(await out.lines()).toEqual(['1 a', '2 b']);
  });

  it('adds nothing when a commit whose reply was lost is tried again after its snapshot has expired', async () => {
    const out = table({ keepSnapshots: 0 });
    await out.load(people('1 a'));
    const attempt = await out.sealed([people('2 b')], onCommit(out, lostReply));
    await expect(attempt()).rejects.toMatchObject({ code: 'CONNECTION_FAILED' });
    await out.py(append(3, 'c'));
    await (await out.sealed([people('4 d')]))({ head: 'other' });
    expect(await out.py('len(table.snapshots())')).toBe(1);
    expect((await attempt()).status).toBe('done');
    expect(await out.lines()).toEqual(['1 a', '2 b', '3 c', '4 d']);
  });

  it('brings the hint up to date after a commit that ended before it, or that seemed to fail', async () => {
    const out = table();
    const attempt = await out.sealed([people('1 a')], onCommit(out, lostReply));
    await attempt().catch(attempt.bind(null, {}));
    expect(await out.lines()).toEqual(['1 a']);
    await (
      await out.sealed(
        [people('2 b')],
        onCommit(out, () => false),
      )
    )();
    expect([await out.lines(), await out.unreferenced()]).toEqual([['1 a', '2 b'], []]);

    const hint = join(out.out, 'metadata/version-hint.text');
    writeFileSync(hint, '1');
    await out.load(people('3 c'));
    expect([readFileSync(hint, 'utf8'), await out.lines()]).toEqual(['3', ['1 a', '2 b', '3 c']]);
  });

  it("isn't fooled by a version's name that is free again, after a very long pause", async () => {
    const out = table();
    await out.load(people('0 a'));
    const others = Array.from({ length: 14 }, (_, index) => `${index + 1} b`);
    const rivals = async () => {
      for (const row of others) await (await out.sealed([people(row)]))({ head: 'other' });
    };
    await (await out.sealed([people('99 late')]))(meanwhile(rivals));
    expect(await out.lines()).toEqual(['0 a', ...others, '99 late'].sort());
  });

  it('goes on from call to call while a rival rewrites the files that it has searched', async () => {
    const out = table({ ...MERGE, partitionBy: { name: 'name' } });
    const ids = Array.from({ length: 220 }, (_, id) => id);
    await out.load(people(...ids.map((id) => `${id} p${id}`)));
    const attempt = await out.sealed([people(...ids.slice(1).map((id) => `${id} new`))], { outOfTime: () => true });
    let [outcome, calls] = [await attempt(), 1];
    for (; outcome.status === 'paused'; calls++) {
      if (calls === 2) await out.py('writer().delete("id < 3")');
      if (calls === 3) expect((await out.rows()).length).toBe(217);
      outcome = await attempt({ resume: outcome.resume });
    }
    expect(calls).toBeGreaterThan(4);
    expect(await out.lines()).toEqual(
      ids
        .slice(1)
        .map((id) => `${id} new`)
        .sort(),
    );
  });

  it('reads only the files that may hold the keys', async () => {
    const out = table(MERGE);
    for (const rows of [
      ['1 a', '9 a'],
      ['10 a', '19 a'],
      ['20 a', '29 a'],
    ])
      await out.load(people(...rows));
    const [first, second, third] = await out.py(
      '[file.file_path for file in sorted(live_files(table), key=lambda file: file.lower_bounds[1])]',
    );
    const read = [];
    const watched = withStore(out, (store) => ({
      stat: (path) => read.push(store.locate(path)) && store.stat(path),
    }));
    await (await out.sealed([people('1 b', '25 b')], watched))();
    expect([first, second, third].map((file) => read.includes(file))).toEqual([true, false, true]);
  });
});
