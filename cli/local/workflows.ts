import { awaitedLater } from '../../shared/base/awaited-later.ts';
import { asDogearError } from '../../shared/base/errors.ts';
import { own } from '../../shared/base/maps.ts';
import type { Services } from '../../shared/runs/host.ts';
import { runStep } from '../../shared/runs/run-step.ts';
import type { RunState } from '../../shared/runs/step-table.ts';
import { sendAlerts } from '../../shared/runs/upkeep/alerts.ts';
import { cleanUpIfDue } from '../../shared/runs/upkeep/clean-up.ts';
import { walk } from '../../shared/runs/walk.ts';
import { getHealth } from '../../shared/state/health.ts';
import { getRun, type RunRecord } from '../../shared/state/run-records.ts';

const RETRY_MS = 200;

/** Carries out runs in this process, as Step Functions does on AWS. */
export class LocalWorkflows {
  readonly #walking = new Map<string, Promise<void>>();
  readonly #debug: boolean;

  constructor(debug: boolean) {
    this.#debug = debug;
  }

  start(state: RunState, services: Services): void {
    if (this.#walking.has(state.run)) return;
    const walking = this.#walk(state, services).finally(() => this.#walking.delete(state.run));
    // A failure reaches whoever awaits the run. If nobody does, its lease lapses and it is ended as dead.
    this.#walking.set(state.run, awaitedLater(walking));
  }

  isWalking(run: string): boolean {
    return this.#walking.has(run);
  }

  async finished(run: string): Promise<void> {
    await this.#walking.get(run);
  }

  async idle(): Promise<void> {
    while (this.#walking.size > 0) await Promise.allSettled(this.#walking.values());
  }

  async #walk(state: RunState, services: Services): Promise<void> {
    // Another process may have reserved and started the same run.
    const run = await getRun(services, state, state.run);
    if (run === undefined || run.process !== services.processes?.self) return;
    const invoke: typeof runStep = (...args) =>
      runStep(...args).catch((error: Error) => {
        if (this.#debug) console.error(error.cause);
        throw error;
      });
    await walk(state, services, { retryMs: RETRY_MS, invoke }).catch((error: Error) => Promise.reject(error.cause));
    await alertAndCleanUp(services, run).catch((error: unknown) =>
      services.log('sweep failed', { what: run.pipeline, code: asDogearError(error).code }),
    );
  }
}

/** No sweeper runs beside a single command, so alerts go out, and old runs are removed, from here. */
async function alertAndCleanUp(services: Services, run: RunRecord): Promise<void> {
  const pipeline = own(services.project.pipelines, run.pipeline);
  const health = await getHealth(services, run);
  if (pipeline === undefined || health === undefined) return;
  await sendAlerts(services, pipeline, run);
  await cleanUpIfDue(services, pipeline, run, health);
}
