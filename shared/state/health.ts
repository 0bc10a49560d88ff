import type { Instant, Scope } from '../base/scope.ts';
import { scopeKey } from './keys.ts';
import { type RunRecord, totalOf } from './run-records.ts';
import type { State } from './state.ts';
import { getItem, updateItem } from './stored.ts';
import type { ItemKey } from './stores/item-store.ts';

export interface Incident {
  kind: 'failed' | 'badFile';
  run: string;
  text: string;
}

/** How a pipeline is doing in one environment. No bookmark depends on it. */
export interface Pulse {
  /** When the pipeline was first seen here. */
  since: Instant;
  lastSuccessAt?: Instant;
  lastDataAt?: Instant;
  /** The run that began each head's present streak of failures. */
  failing: Record<string, string>;
  /** Incidents that alerts haven't gone out for yet. */
  incidents: Incident[];
  /** For each kind of silence, the start of the one that was alerted on last. */
  alerted: Record<string, Instant>;
  /** The alerts that someone is sending just now, by id. */
  sending?: Record<string, { by: string; until: Instant }>;
  /** When the sweeper last looked for dropped files, and last cleaned up. */
  listedAt?: Instant;
  cleanedAt?: Instant;
}

const MOST_KEPT = 50;

const keyOf = (scope: Scope): ItemKey => ({ partition: `pulse/${scopeKey(scope)}`, sort: 'pulse' });

export function getPulse(state: State, scope: Scope): Promise<Pulse | undefined> {
  return getItem<Pulse>(state, keyOf(scope));
}

export function updatePulse(state: State, scope: Scope, change: (pulse: Pulse) => Pulse): Promise<Pulse> {
  const blank: Pulse = { since: state.clock.now(), failing: {}, incidents: [], alerted: {} };
  return updateItem<Pulse, Pulse>(state, keyOf(scope), (pulse) => change(pulse ?? blank));
}

export function withRun(pulse: Pulse, run: RunRecord & { endedAt: Instant }): Pulse {
  const head = run.head ?? '';
  const latest = (known: Instant | undefined): Instant => [known ?? '', run.endedAt].sort()[1] as Instant;
  const noted = (kind: Incident['kind'], text: string | undefined): Incident[] => {
    const others = pulse.incidents.filter((incident) => incident.run !== run.id);
    return text === undefined ? pulse.incidents : [...others, { kind, run: run.id, text }].slice(-MOST_KEPT);
  };
  if (run.status === 'failed') {
    const [first] = run.messages;
    if (first?.code === 'BUSY' || head in pulse.failing || Object.keys(pulse.failing).length >= MOST_KEPT) return pulse;
    return { ...pulse, failing: { ...pulse.failing, [head]: run.id }, incidents: noted('failed', first?.text) };
  }
  if (run.status !== 'succeeded') return pulse;
  // A failure before any head was claimed, or under an earlier split, is over once any run succeeds.
  const split = `${head.split('/')[0]}/`;
  const failing = Object.entries(pulse.failing).filter(([key]) => key !== head && key.startsWith(split));
  return {
    ...pulse,
    lastSuccessAt: latest(pulse.lastSuccessAt),
    lastDataAt: totalOf(run, 'rows') + totalOf(run, 'files') > 0 ? latest(pulse.lastDataAt) : pulse.lastDataAt,
    failing: Object.fromEntries(failing),
    incidents: noted('badFile', run.messages.find(({ code }) => code === 'BAD_FILE')?.text),
  };
}
