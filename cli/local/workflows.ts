import { asDogearError } from '../../shared/base/errors.ts';
import { own } from '../../shared/base/maps.ts';
import { awaitedLater } from '../../shared/connectors/awaited-later.ts';
import type { Services } from '../../shared/runs/host.ts';
import { runStep } from '../../shared/runs/run-step.ts';
import type { RunState } from '../../shared/runs/step-table.ts';
import { sendAlerts } from '../../shared/runs/upkeep/alerts.ts';
import { cleanUpIfDue } from '../../shared/runs/upkeep/clean-up.ts';
import { walk } from '../../shared/runs/walk.ts';
import { getPulse } from '../../shared/state/health.ts';
import { getRun, type RunRecord } from '../../shared/state/run-records.ts';

const RETRY_MS = 200;

/** The runs that this process is walking. */
export class LocalWorkflows {
  readonly #walking = new Map<string, Promise<void>>();
  readonly #debug: boolean;

  constructor(debug: boolean) {
    this.#debug = debug;
  }

  start(state: RunState, services: Services): void {
    if (this.#walking.has(state.run)) return;
    const walking = this.#walk(state, services).finally(() => this.#walking.delete(state.run));
    // Whoever waits for the run hears of it. Otherwise the run's lease lapses, and it is ended like any that died.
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
    await keepHouse(services, run).catch((error: unknown) =>
      services.log('sweep failed', { what: run.pipeline, code: asDogearError(error).code }),
    );
  }
}

/** No sweeper runs beside a single command, so alerts go out, and old runs are removed, from here. */
async function keepHouse(services: Services, run: RunRecord): Promise<void> {
  const pipeline = own(services.project.pipelines, run.pipeline);
  const pulse = await getPulse(services, run);
  if (pipeline === undefined || pulse === undefined) return;
  await sendAlerts(services, pipeline, run);
  await cleanUpIfDue(services, pipeline, run, pulse);
}
