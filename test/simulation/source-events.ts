import { onDrops } from '../../shared/runs/triggers/triggers.ts';
import { CHOICES, ENVIRONMENT } from './deployment.ts';
import { SECOND } from './scheduler.ts';
import { wholeSecond } from './source-table.ts';

/** Each gives the rows to write, or none if the table can't have such rows. */
const ROW_WRITES = {
  'new rows': ({ random }) => Array.from({ length: 1 + random.below(4) }, () => ({})),
  'identical rows': ({ table, random }) =>
    table.layout === 'keyless'
      ? Array(1 + random.below(2)).fill({ note: 'twin', ...random.pick([{}, { at: null }]) })
      : [],
  'NULL row': ({ table }) => (table.layout === 'ids' ? [] : [{ at: null }]),
  'future row': ({ table, random, scheduler }) =>
    table.layout === 'ids'
      ? []
      : [{ at: wholeSecond(scheduler.now + random.below(random.pick([5, 90, 1e7]) * SECOND)) }],
  'backdated row': ({ table, random, scheduler, shortestLookback }) => {
    const seconds = 1 + random.below(random.pick([3, 25]));
    const at = wholeSecond(scheduler.now) - seconds * SECOND;
    return table.layout === 'ids' ? [] : [{ at, mayBeMissed: seconds > shortestLookback }];
  },
  // No bookmark can tell a row that was updated from its twin, or see an update that doesn't raise the position.
  'updated row': ({ table, random }) => {
    const replaces = random.pick(table.rows.filter(({ note }) => note !== 'twin'));
    return replaces !== undefined && table.bookmark.join() === 'at' ? [{ replaces }] : [];
  },
};

export function writeRows(world) {
  const { table, random } = world;
  const kind = random.chance(0.3) ? 'new rows' : random.pick(Object.keys(ROW_WRITES));
  const wanted = ROW_WRITES[kind](world);
  const transaction = table.begin();
  const rows = (wanted.length === 0 ? [{}] : wanted).map((row) => table.write(transaction, row));
  table.end(transaction, true);
  world.note(wanted.length === 0 ? 'new rows' : kind, rows.map(({ line }) => line).join(' '));
}

/** Begins now, writes later, and ends later still. */
export async function slowTransaction(world) {
  const { table, random, scheduler } = world;
  const pause = () => scheduler.until(scheduler.now + random.below(random.pick([0.3, 4, 60]) * SECOND));
  const transaction = table.begin();
  world.note('transaction begun', transaction.id);
  for (let rows = 1 + random.below(2); rows > 0; rows--) {
    if (random.chance(0.6)) await pause();
    world.note('uncommitted row', `${transaction.id}: ${table.write(transaction).line}`);
  }
  await pause();
  const commits = random.chance(0.85);
  table.end(transaction, commits);
  world.note(commits ? 'late commit' : 'rollback', transaction.id);
}

export function dropFiles(world) {
  const { inbox, random } = world;
  for (let count = 1 + random.below(3); count > 0; count--) {
    const path = `in/${random.pick(CHOICES.region)}/${random.below(6)}.csv`;
    const rewrites = inbox.files.has(path);
    if (rewrites && random.chance(0.2)) {
      inbox.files.delete(path);
      world.note('file deleted', path);
      continue;
    }
    world.note(rewrites ? 'file rewritten' : 'file dropped', inbox.put(path, random.below(3)));
    const events = random.pick([0, 1, 1, 1, 2]);
    if (events !== 1) world.count(events === 0 ? 'drop event lost' : 'drop event repeated');
    for (let event = 0; event < events; event++) announce(world, path);
  }
}

function announce(world, path) {
  const { scheduler, random } = world;
  scheduler.at(scheduler.now + random.below(random.pick([50, 2 * SECOND, 40 * SECOND])), () => {
    world.note('drop event', path);
    const [file, sent] = [world.inbox.files.get(path), world.tick()];
    world.host.spawn('drop event', async (services) => {
      await onDrops(services, [{ connection: 'inbox', environment: ENVIRONMENT, path }]);
      if (file !== undefined) file.announced ??= { sent, taken: world.tick() };
    });
  });
}
