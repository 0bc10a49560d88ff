import type { Environment, Instant } from '../../shared/base/scope.ts';
import type { Services } from '../../shared/runs/host.ts';
import { onDrops, onSchedule } from '../../shared/runs/triggers/triggers.ts';
import { sweep } from '../../shared/runs/upkeep/sweeper.ts';
import { DropWatcher, watchesOf } from './drop-watcher.ts';
import { dueTicks } from './due-ticks.ts';

const minuteOf = (instant: Instant): string => instant.slice(0, 16);

/** What EventBridge and S3 events do for a stack: schedules, drops and the sweeper. */
export class Triggers {
  private checkedUntil: Instant;
  private hasSwept = false;
  private watchers = new Map<string, DropWatcher>();
  private readonly underWay = new Map<string, Promise<unknown>>();

  constructor(
    private readonly services: Services,
    private readonly report: (error: unknown) => void,
  ) {
    this.checkedUntil = services.clock.now();
  }

  /** Starts whatever is due in these environments, and doesn't wait for it. */
  poll(environments: Environment[]): void {
    const { services, checkedUntil } = this;
    const now = services.clock.now();
    // Ticks fall on whole minutes.
    const isNewMinute = minuteOf(now) > minuteOf(checkedUntil);
    if (isNewMinute) {
      this.checkedUntil = `${minuteOf(now)}:00.001Z`;
      for (const tick of dueTicks(services.project, environments, checkedUntil, this.checkedUntil)) {
        this.begin(JSON.stringify(tick), () => onSchedule(services, tick));
      }
    }
    if ((isNewMinute || !this.hasSwept) && environments.length > 0)
      this.begin('sweep', () => sweep(services, environments));
    this.hasSwept = true;

    const watches = watchesOf(services.project, environments);
    this.watchers = new Map(
      watches.map((watch) => [watch.key, this.watchers.get(watch.key) ?? new DropWatcher(services, watch)]),
    );
    for (const [key, watcher] of this.watchers)
      this.begin(key, () => watcher.look((drops) => onDrops(services, drops)));
  }

  async idle(): Promise<void> {
    await Promise.all(this.underWay.values());
  }

  /** A slow piece of work is not begun twice, and holds up no other. */
  private begin(key: string, work: () => Promise<unknown>): void {
    if (this.underWay.has(key)) return;
    const ended = work().catch(this.report);
    this.underWay.set(
      key,
      ended.finally(() => this.underWay.delete(key)),
    );
  }
}
