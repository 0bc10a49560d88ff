import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { checkOutput } from '../../../shared/outputs/deliveries.ts';
import { needs } from '../../support/servers/needs.ts';
import { rowsOf } from '../support.ts';
import { icebergSuite, MERGE, meanwhile, people } from './support.ts';

function put(out, path, text) {
  mkdirSync(dirname(join(out.out, path)), { recursive: true });
  writeFileSync(join(out.out, path), text);
}

const fileLike = (out, pattern) =>
  join(
    out.out,
    out.files().find((path) => pattern.test(path)),
  );
const LIST = /snap-/;
const MANIFEST = /manifests\/d/;

const edited = (change) => (out) => {
  const path = fileLike(out, /v1\.metadata/);
  const metadata = JSON.parse(readFileSync(path, 'utf8'));
  change(metadata);
  writeFileSync(path, JSON.stringify(metadata));
};

/** PyIceberg writes no equality deletes, so its manifest is given one. */
const EQUALITY_DELETE = `
  from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
  from pyiceberg.typedef import Record
  with writer().transaction() as change, change.update_snapshot().fast_append() as adding:
      adding.append_data_file(DataFile.from_args(
          content=DataFileContent.EQUALITY_DELETES, file_path=f"{place}/data/equal.parquet", file_format=FileFormat.PARQUET,
          partition=Record(), record_count=1, file_size_in_bytes=1, equality_ids=[1], spec_id=0))`;

needs('pyiceberg')('an Iceberg output refuses, and changes nothing,', () => {
  const { table } = icebergSuite();

  async function expectRefusal(out, code, words, rows = people('1 b')) {
    const before = out.fingerprint();
    await expect(out.load(rows)).rejects.toMatchObject({
      code,
      message: expect.stringContaining(words),
      details: { hint: expect.any(String) },
    });
    expect(out.fingerprint()).toEqual(before);
  }

  it.each([
    ['plain files', 'part-1.parquet', 'NOT_A_TABLE', 'such as part-1.parquet'],
    ["a catalog's table", 'metadata/00001-3f1c.metadata.json', 'CATALOG_NEEDED', 'kept by a catalog'],
  ])('in a path that holds %s', async (_, path, code, words) => {
    const out = table(MERGE);
    put(out, path, '{}');
    await expectRefusal(out, code, words);
    expect(await checkOutput(out.batch(), out.output)).toMatchObject([{ code }]);
  });

  it.each([
    ['is of format 1', edited((metadata) => Object.assign(metadata, { 'format-version': 1 }))],
    ['is of format 3', edited((metadata) => Object.assign(metadata, { 'format-version': 3 }))],
    [
      'has the nested column tags',
      (out) => out.py('writer().update_schema().add_column("tags", ListType(9, StringType())).commit()'),
    ],
    ['has a column of the type uuid', (out) => out.py('writer().update_schema().add_column("u", UUIDType()).commit()')],
    [
      'has the partition b, made by bucket[4]',
      (out) => out.py('writer().update_spec().add_field("id", BucketTransform(4), "b").commit()'),
    ],
    ['has equality deletes', (out) => out.py(EQUALITY_DELETE)],
  ])('at a table that %s', async (words, change) => {
    const out = table(MERGE);
    await out.load(people('1 a'));
    await change(out);
    await expectRefusal(out, 'TABLE_UNSUPPORTED', words);
  });

  it.each([
    ['v1.metadata.json is not JSON', (out) => truncateSync(fileLike(out, /v1\.metadata/), 200)],
    ['v1.metadata.json is missing', (out) => rmSync(fileLike(out, /v1\.metadata/))],
    ['has no usable "schemas"', edited((metadata) => Object.assign(metadata, { schemas: null }))],
    ['lacks snapshot 7', edited((metadata) => Object.assign(metadata, { 'current-snapshot-id': 7 }))],
    ['.avro is missing', (out) => rmSync(fileLike(out, LIST))],
    [
      'is not a whole Avro file',
      (out) => writeFileSync(fileLike(out, LIST), readFileSync(fileLike(out, LIST)).subarray(0, -20)),
    ],
    ['is cut short', (out) => truncateSync(fileLike(out, MANIFEST), 100)],
  ])('at damage: %s', async (words, damage) => {
    const out = table(MERGE);
    await out.load(people('1 a'));
    damage(out);
    await expectRefusal(out, 'TABLE_DAMAGED', words);
    await expect(out.compact()).rejects.toMatchObject({ code: 'TABLE_DAMAGED' });
  });

  it('at a list of manifests that has lost its last block', async () => {
    const out = table();
    await out.load(people('1 a'));
    const bytes = readFileSync(fileLike(out, LIST));
    truncateSync(fileLike(out, LIST), bytes.indexOf(bytes.subarray(-16)) + 16);
    await expectRefusal(out, 'TABLE_DAMAGED', 'lacks files');
  });

  it('at a copy of a table, though not at a link to one', async () => {
    const [original, copy] = [table(MERGE), table(MERGE)];
    await original.load(people('1 a'));
    cpSync(original.out, copy.out, { recursive: true });
    await expectRefusal(copy, 'TABLE_MOVED', original.out);
    renameSync(copy.out, `${copy.out}.old`);
    symlinkSync(original.out, copy.out);
    await copy.load(people('1 b'));
    expect(await original.lines()).toEqual(['1 b']);
  });

  it.each([
    [
      'a NULL key',
      MERGE,
      rowsOf({ id: 'integer' }, ['2'], [null]),
      'BAD_VALUE',
      'In row 2 of those that reach out, column id is NULL',
    ],
    ['rows with no key', MERGE, rowsOf({ name: 'text' }, ['b']), 'KEY_MISSING', '"key" of out names id'],
    [
      'a partition of no column',
      { partitionBy: { d: 'day(at)' } },
      people('1 b'),
      'BAD_PARTITION',
      'names at, which the rows lack',
    ],
    [
      'the day of a text',
      { partitionBy: { d: 'day(name)' } },
      people('1 b'),
      'BAD_PARTITION',
      'name is of the type string',
    ],
    [
      'the day of infinity',
      { partitionBy: { d: 'day(at)' } },
      rowsOf({ at: 'date' }, ['infinity']),
      'BAD_VALUE',
      'is infinite',
    ],
  ])('at %s', async (_, settings, rows, code, words) => {
    const out = table();
    await out.load(people('1 a'));
    Object.assign(out.output, settings);
    await expectRefusal(out, code, words, rows);
  });

  it('at NULL in a column that the table requires', async () => {
    const out = table();
    await out.py('create(place, pa.schema([pa.field("id", pa.int64(), nullable=False), ("name", pa.string())]))');
    await expectRefusal(out, 'DATA_REFUSED', 'requires a value in id', rowsOf({ id: 'integer' }, [null]));
    await expectRefusal(out, 'COLUMN_MISSING', 'requires the column id', rowsOf({ name: 'text' }, ['a']));
  });

  it('at rows that a change to the table has made unfit since they were staged, and for good if it is first', async () => {
    const out = table();
    await out.load(rowsOf({ id: 'integer' }, ['1']));
    const attempt = await out.sealed([people('2 b')]);
    const rival = meanwhile(() => out.py('writer().update_schema().add_column("name", DateType()).commit()'));
    await expect(attempt({ ...rival, first: false })).rejects.toMatchObject({ code: 'DATA_REFUSED' });
    expect(await attempt()).toMatchObject({
      status: 'void',
      message: { text: expect.stringContaining('Column name of out is date') },
    });
    await out.py('writer().update_schema().delete_column("name").commit()');
    expect([(await attempt()).status, await out.lines()]).toEqual(['void', ['1']]);
  });
});
