import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { alternate } from './measure.ts';
import { compare } from './report.ts';

/**
 * A workload at its usual size, and the same at ten times that. `ways(folder, times, server)` prepares the data, and
 * gives the baseline first and then `Dogear`. `withServer` runs its argument while a server that they need is up.
 */
export function atBothSizes({ ways, rounds = 5, withServer = (work) => work(), ...workload }) {
  function waysAt(root, times, server) {
    const folder = join(root, `${times}x`);
    mkdirSync(folder, { recursive: true });
    return ways(folder, times, server);
  }

  const usual = (folder) =>
    withServer(async (server) => compare(await alternate(rounds, await waysAt(folder, 1, server))));
  const tenTimes = (folder) =>
    withServer(async (server) => {
      const [small, large] = [await waysAt(folder, 1, server), await waysAt(folder, 10, server)];
      const [[name, baseline]] = Object.entries(large);
      const all = { 'The usual size': small.Dogear, 'Ten times': large.Dogear, [`Ten times, ${name}`]: baseline };
      return compare(await alternate(2, all));
    });

  return {
    usual: { ...workload, run: usual },
    tenTimes: { title: `${workload.title}, ten times`, reach: 11, needs: workload.needs, run: tenTimes },
  };
}
