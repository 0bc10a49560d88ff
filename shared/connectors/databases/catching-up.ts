import { Transient } from '../../base/errors.ts';
import type { Clock } from '../../base/surroundings.ts';

/** About half a minute in all. */
const PAUSES_MS = [50, 100, 200, 400, 800, ...Array<number>(28).fill(1000)];

/**
 * One address may lead to several replicas. `attempt` gives undefined, and disconnects, if it has reached one that
 * lacks what an earlier reading saw, so that the next may reach another.
 */
export async function onceCaughtUp<T>(
  { name, clock }: { name: string; clock: Clock },
  attempt: () => Promise<T | undefined>,
): Promise<T> {
  for (const pause of PAUSES_MS) {
    const reached = await attempt();
    if (reached !== undefined) return reached;
    await clock.sleep(pause);
  }
  throw new Transient(
    'REPLICA_BEHIND',
    `Connection ${name} reaches no server that has caught up with the one that it read before`,
    {
      hint: 'Nothing is lost. Run again once the replicas have caught up, or connect to the primary. If this is another database altogether, Set or Reset the bookmark.',
    },
  );
}
