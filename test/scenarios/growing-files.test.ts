import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { upTo } from '../support/hosts.ts';
import { codesIn, csv, inbox, jsonl, messageIn } from '../support/scenario.ts';
import { names, RAGGED, reading, remove, TEN } from './file-input.ts';

const outputs = { out: jsonl('out', { from: 'files', lineage: true }) };
const placed = (app) => app.rows().map(({ id, _line }) => `${id}@${_line}`);

/** Loads each version in turn, and gives the last run. */
async function loadEach(app, name, ...versions) {
  let run: unknown;
  for (const version of versions) {
    app.put(name, version);
    run = await app.load();
  }
  return run;
}

const growing = (...pieces) => pieces.map((_, last) => pieces.slice(0, last + 1).join(''));

describe('a file that has only grown', () => {
  it.each([
    ['LF', 'a.csv', ['id,n\n1,a\n', '2,b\n3,c\n'], '1@2 2@3 3@4'],
    ['no last line end', 'a.csv', ['id,n\n1,a', '\n2,b', '\n', '3,c'], '1@2 2@3 3@4'],
    ['a split CRLF', 'a.csv', ['id,n\r\n1,a\r', '\n2,b', '\r\n3,c\r\n'], '1@2 2@3 3@4'],
    ['CR', 'a.csv', ['id,n\r1,a\r', '2,b\r'], '1@2 2@3'],
    ['breaks in cells', 'a.csv', ['id,n\n1,"a\né"\n\n', '2,"b\r\nb"', '\n3,c\n'], '1@2 2@5 3@7'],
    ['a cut header', 'a.csv', ['', 'id,na', 'me\n', '1,a\n'], '1@2'],
    ['a cut empty row', 'a.csv', ['n,id\na,1\n,', '2\n'], '1@2 2@3'],
    ['a repeated header', 'a.csv', ['\uFEFFid,n\n1,a\n', 'id,n\n2,b\n'], '1@2 2@4'],
    ['equal rows', 'a.tsv', ['id\tn\n1\ta\n', '1\ta\n'], '1@2 1@3'],
    ['JSON Lines', 'a.jsonl', ['{"id":1}\n', '{"id":2}', ' \n{"id":3}', '\n\n{"id":4}\n'], '1@1 2@2 3@3 4@5'],
    ['JSON Lines called JSON', 'a.json', ['{"id":1}\n', '{"id":2}\n'], '1@1 2@2'],
  ])('delivers only its new rows, with their lines: %s', async (_, name, pieces, expected) => {
    const app = await reading({}, { outputs });
    expect(codesIn(await loadEach(app, name, ...growing(...pieces)))).not.toContain('FILE_RELOADED');
    expect([placed(app).join(' '), await app.positions()]).toEqual([expected, [1]]);
  });

  it('does so in UTF-16, and settles a date by the rows that it passes over', async () => {
    const app = await reading({ encoding: 'utf-16le', columns: { day: 'date' } });
    const versions = growing('id,day\n1,13/02/2026\n', '2,01/02/2026\n');
    await loadEach(app, 'a.csv', ...versions.map((text) => Buffer.from(text, 'utf16le')));
    expect(app.rows().map(({ day }) => day)).toEqual(['2026-02-13', '2026-02-01']);
  });

  it('does so in gzip, whether it is packed again or gains a member', async () => {
    const app = await reading();
    const second = gzipSync(csv(1, 2), { level: 1 });
    const third = Buffer.concat([second, gzipSync('3\n')]);
    await loadEach(app, 'a.csv.gz', gzipSync(csv(1)), second, third, gzipSync(csv(1, 2, 3)));
    expect(app.ids()).toEqual([1, 2, 3]);
  });

  it('does so above a footer that changes, or that had not been written yet', async () => {
    const app = await reading({ footer: 1 });
    await loadEach(app, 'a.csv', 'id,n\r\n1,a\r\nTotal,1\r\n', 'id,n\r\n1,a\r\n2,b\r\n3,');
    await loadEach(app, 'a.csv', 'id,n\r\n1,a\r\n2,b\r\n3,c\r\nTotal,3\r\n');
    expect(app.rows().map(({ id, n }) => id + n)).toEqual(['1a', '2b', '3c']);
  });

  it('does so when it is large', async () => {
    const app = await reading();
    const rows = (ids) => ids.map((id) => `${id},${'é'.repeat(150_001)}\n`).join('');
    await loadEach(app, 'a.csv', ...growing(`id,pad\n${rows(upTo(9))}`, rows([10, 11])));
    expect(app.ids()).toEqual(upTo(11));
  });

  it('rejects no row twice, and goes on from its last good version', async () => {
    const app = await reading({ onBadRow: 'reject', onBadFile: 'skip' });
    await loadEach(app, 'a.csv', ...growing(RAGGED, '3;"Os', 'lo";1\n'));
    const rejected = Object.keys(app.files('lake')).filter((path) => path.includes('_rejected/'));
    expect([app.ids(), rejected.length]).toEqual([[1, 3], 1]);
  });

  it('gives its later rows again after a rewind, and none from before a start from now', async () => {
    const app = await reading();
    app.put('a.csv', 'id\n1\n2');
    await app.change({ kind: 'start-from-now', input: 'files' });
    const { id } = await loadEach(app, 'a.csv', csv(1, 22, 3));
    await loadEach(app, 'a.csv', csv(1, 22, 3, 4));
    await app.change({ kind: 'rewind', to: id });
    await app.load();
    expect(app.ids()).toEqual([3, 4, 4, 22]);
  });

  it('is copied whole to a raw output, and moved whole', async () => {
    const both = { ...outputs, copy: { from: 'files', connection: 'lake', path: 'copy', format: 'raw' } };
    const actions = { tidy: { type: 'move', connection: 'lake', destination: 'done', environments: 'staging' } };
    const app = await reading({}, { outputs: both, actions });
    await loadEach(app, 'a.csv', csv(1), csv(1, 2));
    expect([app.ids('out'), names(app)]).toEqual([[1, 2], []]);
    for (const folder of ['lake/copy', 'lake/done'])
      expect(Object.values(app.files(folder))).toEqual(expect.arrayContaining([csv(1), csv(1, 2)]));
  });
});

describe('a line that was read before it was finished', () => {
  const [early, finished] = growing('id,qty\n1,5\n2,12', '345\n3,7\n');

  it.each([{}, { onBadRow: 'reject', onBadFile: 'skip' }])('stops the run that finds out, with %o', async (more) => {
    const app = await reading(more);
    const { id } = await loadEach(app, 'a.csv', early);
    app.put('a.csv', finished);
    expect(await app.stopped('LINE_CUT_SHORT')).toMatchObject({
      file: 'a.csv',
      line: 3,
      text: expect.stringContaining(id),
    });
    expect(app.ids()).toEqual([1, 2]);
    await app.edit({ inputs: { files: inbox({ ...more, onCutLine: 'load' }) } });
    expect(messageIn(await app.load(), 'LINE_CUT_SHORT').level).toBe('warning');
    expect(app.rows().map(({ qty }) => qty)).toEqual(['5', '12', '12345', '7']);
  });

  it('is cleared by a Reset too', async () => {
    const app = await reading();
    await loadEach(app, 'a.csv', early);
    app.put('a.csv', finished);
    await app.stopped('LINE_CUT_SHORT');
    await app.change({ kind: 'reset', input: 'files' });
    expect((await app.load()).inputs.files.rows).toBe(3);
  });

  it.each([
    ['a.csv', 'id,a,b\n1,x,y\n2,x', 'x,y\n3,x,y\n'],
    ['a.jsonl', '{"id":1}\n{"id":2', ',"a":1}\n{"id":3}\n'],
  ])('loads once it is whole, if its start was rejected: %s', async (name, ...pieces) => {
    const app = await reading({ onBadRow: 'reject' });
    await loadEach(app, name, ...growing(...pieces));
    expect(app.ids()).toEqual([1, 2, 3]);
  });
});

it('loads other new contents whole, and names the file', async () => {
  const app = await reading();
  const run = await loadEach(app, 'a.csv', csv(1, 2), csv(), csv(1, 3, 4));
  expect(messageIn(run, 'FILE_RELOADED')).toMatchObject({ level: 'warning', file: 'a.csv' });
  expect(app.ids()).toEqual([1, 1, 2, 3, 4]);
});

it('replaces nothing while a bad file would be skipped', async () => {
  const replaced = { out: jsonl('out', { from: 'files', mode: 'replace' }) };
  const app = await reading({ bookmark: false, onBadFile: 'skip' }, { outputs: replaced });
  app.put('a.csv', csv(1), TEN);
  await loadEach(app, 'b.csv', csv(2));
  app.put('b.csv', RAGGED);
  expect(await app.stopped('BAD_FILE')).toMatchObject({ file: 'b.csv', line: 3 });
  expect(app.ids()).toEqual([1, 2]);
  remove(app, 'b.csv');
  await app.load();
  expect(app.ids()).toEqual([1]);
});
