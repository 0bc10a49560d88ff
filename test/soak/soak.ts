import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CommandProject, jsonl } from '../processes/command-project.ts';
import { startPyIceberg } from '../support/pyiceberg.ts';
import { freshPostgres } from '../support/servers/postgres.ts';
import { commitLate, Dropper, STOCK_ROWS, updateStock } from './writers.ts';

const pipeline = {
  inputs: {
    by_id: { connection: 'shop', table: 'orders', bookmark: { column: 'id' } },
    by_time: { connection: 'shop', table: 'orders', bookmark: { column: 'created_at' } },
    stock: { connection: 'shop', table: 'stock', bookmark: { column: 'changed_at' } },
    kept: { connection: 'inbox', folder: 'kept', bookmark: true },
    moved: { connection: 'inbox', folder: 'moved', bookmark: true },
  },
  outputs: {
    table: { from: 'by_time', connection: 'shop', table: 'copied' },
    appended: { from: 'by_id', connection: 'lake', path: 'appended', format: 'iceberg' },
    merged: {
      from: 'stock',
      connection: 'lake',
      path: 'merged',
      format: 'iceberg',
      mode: 'merge',
      key: ['id'],
      keepSnapshots: '20s',
    },
    ...Object.fromEntries(['by_id', 'by_time', 'kept', 'moved'].map((input) => [`${input}_files`, jsonl(input)])),
  },
  actions: { archive: { type: 'move', from: 'moved', destination: 'done', environments: ['staging'] } },
};

/** About how many effects each step has, so that kills are spread over the whole of each. */
const EFFECTS = { Start: 1, Claim: 3, Plan: 20, Load: 30, Seal: 8, Deliver: 120, Commit: 2, FollowUp: 16 };

/** Whole numbers below a bound. The seed fixes the choices; the timing is still the machine's. */
function seeded(seed) {
  let state = seed >>> 0;
  return (bound) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

/** Kills a run just after one of a step's effects, or some milliseconds into the step. */
function killing(random) {
  const [step, effects] = Object.entries(EFFECTS)[random(Object.keys(EFFECTS).length)];
  if (random(2) === 0) return { stopAt: { after: `^${step} `, nth: 1 + random(effects) } };
  const delay = random(effects * 8);
  return { onNews: (news, child) => news.step === step && setTimeout(() => child.kill('SIGKILL'), delay) };
}

function compare(name, delivered, wanted) {
  const [have, want] = [new Set(delivered), new Set(wanted)];
  const lost = wanted.filter((id) => !have.has(id)).length;
  const stray = [...have].filter((id) => !want.has(id)).length;
  return { name, rows: wanted.length, lost, doubled: delivered.length - have.size, stray };
}

/** A version that was written over may be missing, but only as a whole, and not if it was archived. */
function compareFiles(name, delivered, { versions, overwritten }, archived = []) {
  const have = new Set(delivered);
  const isDue = ([text, ids]) => !overwritten.has(text) || archived.includes(text) || ids.some((id) => have.has(id));
  const wanted = [...versions].filter(isDue).flatMap(([, ids]) => ids);
  return compare(name, delivered, wanted);
}

async function compareAll(project, database, droppers, py) {
  const idsOf = async (table) => (await database.query(`select id from ${table}`)).map(({ id }) => Number(id));
  const orders = await idsOf('orders');
  const inIceberg = (path, fields) =>
    py.lines(join(project.folder, 'lake', path), `selected_fields=${JSON.stringify(fields)}`);
  const stock = (await database.query('select id, amount from stock')).map(({ id, amount }) => `${id} ${amount}`);
  const archived = Object.values(project.files('inbox/done'));
  return [
    compare('rows by id, to a folder', project.delivered('by_id'), orders),
    compare('rows by time, to a folder', project.delivered('by_time'), orders),
    compare('rows by time, to a table', await idsOf('copied'), orders),
    compare('rows by id, to Iceberg', (await inIceberg('appended', ['id'])).map(Number), orders),
    compare('updated rows, merged into Iceberg', await inIceberg('merged', ['id', 'amount']), stock),
    compareFiles('files that stay', project.delivered('kept'), droppers.kept),
    compareFiles('files that are moved', project.delivered('moved'), droppers.moved, archived),
  ];
}

/** The keys that a reader of the merged table finds. */
async function mergedKeys(project, py) {
  const table = join(project.folder, 'lake/merged');
  return existsSync(join(table, 'metadata/version-hint.text')) ? (await py.rows(table)).map(({ id }) => id) : [];
}

/** Kills `kills` processes, some with a rival run beside them, and notes in `report` what it sees. */
async function killRuns(project, kills, random, report, onKill) {
  let killedAt = null;
  while (report.kills < kills) {
    const { stopAt, onNews } = killing(random);
    const timeTakeOver = ({ step }) => {
      if (killedAt === null || !/Plan|Deliver/.test(step)) return;
      report.takeOverMs.push(performance.now() - killedAt);
      killedAt = null;
    };
    const watch = (news, child) => {
      timeTakeOver(news);
      onNews?.(news, child);
    };
    const rival = random(8) === 0 ? [project.dogear('run soak', { onNews: timeTakeOver })] : [];
    const runs = await Promise.all([project.dogear('run soak', { stopAt, onNews: watch }), ...rival]);
    report.runs += runs.length;
    report.failures.push(...runs.filter(({ killed, code }) => !killed && code !== 0));
    const [{ killed, step }] = runs;
    killedAt = killed && rival.length === 0 ? performance.now() : null;
    if (!killed) continue;
    report.kills++;
    report.steps[step] = (report.steps[step] ?? 0) + 1;
    await onKill(report.kills);
  }
}

/** Kills runs at random while the sources change, lets one last run finish, and compares outputs with sources. */
export async function soak({ kills, seed, server, onKill }) {
  const database = await freshPostgres(server);
  await database.query(`create table orders (id serial primary key, created_at timestamptz default now(), note text);
    create index on orders (created_at);
    create table stock (id int primary key, amount int default 0, changed_at timestamptz default now());
    insert into stock select generate_series(1, ${STOCK_ROWS})`);
  const py = startPyIceberg();
  const project = new CommandProject(database.url, { soak: pipeline });
  const droppers = Object.fromEntries(
    ['kept', 'moved'].map((name) => [name, new Dropper(join(project.folder, 'inbox', name))]),
  );
  const stop = new AbortController();
  const writing = Promise.all([
    ...[1, 2, 3].map(async (place) => commitLate(await database.session(), seeded(seed + place), stop.signal)),
    updateStock(await database.session(), seeded(seed + 6), stop.signal),
    ...Object.values(droppers).map((dropper, place) => dropper.run(seeded(seed + 4 + place), stop.signal)),
  ]);
  const report = { kills: 0, runs: 0, steps: {}, takeOverMs: [], failures: [], torn: 0 };
  let seen = 0;
  // Stock is only ever updated, so part of a batch would show as a key that is there twice, or is gone.
  async function afterKill(count) {
    const keys = await mergedKeys(project, py);
    if (keys.length < seen || new Set(keys).size < keys.length) report.torn++;
    seen = keys.length;
    onKill(count);
  }
  try {
    await killRuns(project, kills, seeded(seed), report, afterKill).finally(() => stop.abort());
    await writing;
    const last = await project.dogear('run soak');
    if (last.code !== 0) report.failures.push(last);
    return { ...report, project, outputs: await compareAll(project, database, droppers, py) };
  } finally {
    await py.stop();
    await database.close();
  }
}
