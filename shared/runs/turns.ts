import { own } from '../base/maps.ts';
import { later, type Scope } from '../base/scope.ts';
import { hasLapsed } from '../bookmarks/claim.ts';
import { placeText } from '../project/connection-place.ts';
import { connectionUses } from '../project/connections/connection-uses.ts';
import { maxRunsOf } from '../project/connections/max-runs.ts';
import { updateHead } from '../state/heads.ts';
import { joinLine, leaveLine } from '../state/lines.ts';
import { findRun, getRun, hasEnded, type RunFacts, type RunRecord, updateRun } from '../state/run-records.ts';
import { keyHash } from '../state/stored.ts';
import type { Services } from './host.ts';
import { firstState } from './step-table.ts';

// At most `maxRuns` runs use a connection at once, and the others get their turns in the order in which they asked.
// Every run takes its connections in the order of their names, so no two can wait for each other.

interface Limited {
  connection: string;
  /** Its line's. Environments in which it leads to the same place share one. */
  key: string;
  maxRuns: number;
}

/** A deferred run shows no sign of life, so each sweep gives it this many leases. */
const DEFERRED_LEASES = 4;

/** A Test run waits for nobody. */
export function limitedConnections(
  { project, skipsTurns }: Services,
  { pipeline: name, environment, mode }: RunFacts,
): Limited[] {
  const pipeline = own(project.pipelines, name);
  if (pipeline === undefined || mode === 'test' || skipsTurns) return [];
  return [...connectionUses([pipeline], environment).keys()].sort().flatMap((connection) => {
    const settings = own(project.connections, connection)?.settings[environment];
    const maxRuns = settings && maxRunsOf(settings);
    return settings && maxRuns ? [{ connection, key: `${connection}/${keyHash(placeText(settings))}`, maxRuns }] : [];
  });
}

/** Takes the run's turns, or its place in line. Gives the connection that it has to wait for, if any. */
export async function takeTurns(services: Services, run: RunFacts): Promise<string | undefined> {
  const all = limitedConnections(services, run);
  for (const [index, limited] of all.entries()) {
    if (await takeTurn(services, limited, run.id)) continue;
    // It holds a later one only if the project has changed since it asked.
    for (const after of all.slice(index + 1)) await passTurn(services, after, run.id);
    return limited.connection;
  }
  return undefined;
}

export async function giveUpTurns(services: Services, run: RunFacts): Promise<void> {
  for (const limited of limitedConnections(services, run)) await passTurn(services, limited, run.id);
}

async function takeTurn(services: Services, limited: Limited, run: string): Promise<boolean> {
  const holders = (await joinLine(services, limited.key, run)).slice(0, limited.maxRuns);
  if (holders.includes(run)) return true;
  for (const id of holders) {
    const holder = await findRun(services, id);
    if (holder && !hasEnded(holder) && !hasLapsed(holder, services.clock.now(), services.processes?.isDead)) continue;
    await passTurn(services, limited, id);
    return takeTurn(services, limited, run);
  }
  return false;
}

/** Takes a run out of the line, and starts the one that this gives a turn, if it is deferred. */
async function passTurn(services: Services, { key, maxRuns }: Limited, run: string): Promise<void> {
  const id = (await leaveLine(services, key, run))[maxRuns - 1];
  const next = id !== undefined && services.limits.defersStarts ? await findRun(services, id) : undefined;
  if (next !== undefined && isUnstarted(next) && (await takeTurns(services, next)) === undefined)
    await services.startWorkflow(firstState(next, next.id));
}

export function isUnstarted({ status, steps }: RunRecord): boolean {
  return status === 'waiting' && steps.length === 0;
}

/** Starts the run's workflow, unless that is deferred until another run passes it the turn. Safe to repeat. */
export async function startInTurn(services: Services, run: RunRecord): Promise<void> {
  const connection = services.limits.defersStarts && run.waits ? await takeTurns(services, run) : undefined;
  if (connection === undefined) return services.startWorkflow(firstState(run, run.id));
  const leaseUntil = later(services.clock.now(), DEFERRED_LEASES * services.limits.leaseMs);
  await updateRun(services, run, run.id, (now) =>
    isUnstarted(now) ? { ...now, leaseUntil, waitingFor: { connection } } : undefined,
  );
  if (run.head === undefined) return;
  await updateHead(services, run, run.head, ({ waiting, ...head }) =>
    waiting?.run === run.id ? { ...head, waiting: { ...waiting, leaseUntil } } : undefined,
  );
}

/** Keeps the run alive if it is deferred, and starts it if its turn was passed by a process that then died. */
export async function tendIfDeferred(services: Services, scope: Scope, id: string): Promise<void> {
  const run = await getRun(services, scope, id);
  if (run?.waitingFor !== undefined && isUnstarted(run)) await startInTurn(services, run);
}
