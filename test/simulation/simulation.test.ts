import { beforeAll, expect, it } from 'vitest';
import { addCounts, report, seedsFrom, simulate } from './simulate.ts';

const SEEDS = 200;

const results = [];
const counts = {};

beforeAll(async () => {
  for await (const result of simulate(seedsFrom(1, SEEDS))) {
    results.push(result);
    addCounts(counts, result.counts);
  }
});

it('loses nothing, repeats nothing and settles by itself, whatever goes wrong', () => {
  expect(results).toHaveLength(SEEDS);
  const failures = results.filter(({ failure }) => failure !== undefined);
  if (failures.length > 0) expect.fail(`${failures.length} seeds failed. The first:\n${report(failures[0])}`);
});

it('plays a seed the same way every time', async () => {
  for await (const again of simulate(seedsFrom(1, 6).reverse())) expect(again).toEqual(results[again.seed - 1]);
});

it.each([
  ['faults in calls', ['crash', 'failed call', 'lost reply', 'write that lands late', 'stall past the lease']],
  ['faults in workflows', ['lost result', 'repeated step', 'very late step', 'workflow killed', 'lapsed claim freed']],
  ['rivals', ['run waited for a run', 'run waited for a change', 'run cancelled', 'batch finished by a later run']],
  ['changes', ['set applied', 'reset applied', 'rewind applied', 'carry-on applied', 'skip applied']],
  ['changes at awkward times', ['change withdrawn', 'change refused', 'change under an unfinished batch']],
  [
    'redeploys',
    ['parameters', 'input names', 'pipeline name', 'lookback', 'limits'].map((what) => `redeploy of ${what}`),
  ],
  ['new text parameters', ['split applied', 'stop for a person']],
  ['deadlines and limits', ['Load resumed', 'Deliver resumed', 'plan cut into shares', 'run stopped at its limit']],
  ['transactions', ['late commit', 'rollback', 'read beside an open transaction']],
  ['awkward rows', ['identical rows', 'NULL row', 'future row', 'backdated row', 'updated row']],
  ['files', ['drop event lost', 'drop event repeated', 'file rewritten', 'file deleted', 'file removed by an action']],
  ['broken outputs', ['output down', 'output refused', 'batch dropped']],
  ['merges', ['merged_table checked', 'row replaced by a merge']],
  ['replaced outputs', ['replaced_table checked', 'replaced_files checked', 'price list deleted']],
  ['clean-up', ['run cleaned up', 'memory cleaned up', 'idle runs checked']],
])('has really met %s', (_, expected) => {
  expect(expected.filter((what) => !(counts[what] > 0))).toEqual([]);
});
