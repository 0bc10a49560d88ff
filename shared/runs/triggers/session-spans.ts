import { Refused } from '../../base/errors.ts';
import { canonical, type Instant } from '../../base/scope.ts';
import type { Pipeline } from '../../project/model.ts';
import { usedVariables } from '../../project/templates.ts';
import { getRun, type RunFacts } from '../../state/run-records.ts';
import { getSession, listSessions, type SessionRecord } from '../../state/sessions.ts';
import type { State } from '../../state/state.ts';
import { getJson } from '../../state/stored.ts';
import type { Batch } from '../batch.ts';

// After a schedule is edited, the span between two of its ticks may hold time that the old schedule's sessions loaded.

type SessionSpan = NonNullable<RunFacts['session']>;

/** How many later records, of any values, are searched for one that covers a session. */
const MOST_LATER = 2_000;

/** The span that a session should read: the same as before if it has succeeded, or else what no other has loaded. */
export async function spanToRead(state: State, pipeline: Pipeline, run: RunFacts): Promise<SessionSpan | undefined> {
  const span = run.session;
  if (span === undefined || !readsSpans(pipeline)) return span;
  const known = await getSession(state, run, span.time, run.parameters);
  if (known?.status === 'succeeded') return { ...span, last: (await startOf(state, run, known)) ?? span.last };
  const inside = await succeededWithin(state, run, span);
  if (inside.length === 0) return span;
  // A gap before the very first session needn't be loaded.
  const first = await firstSessionTime(state, run);
  let { last } = span;
  for (const record of inside) {
    const start = (await startOf(state, run, record)) ?? last;
    if (start > last && record.time !== first) break;
    last = record.time;
  }
  return { ...span, last };
}

/** The session that has delivered all of this span, if any has. Refuses a span that others have delivered part of. */
export async function coveringSession(
  state: State,
  pipeline: Pipeline,
  run: RunFacts,
  span: SessionSpan,
): Promise<SessionRecord | undefined> {
  if (!readsSpans(pipeline)) return undefined;
  const inside = (await succeededWithin(state, run, span)).find(({ batch }) => batch !== undefined);
  if (inside !== undefined) throw overlaps(span, inside);
  let searched = 0;
  for await (const record of listSessions(state, run, { after: `${span.time}/~` })) {
    if (++searched > MOST_LATER) break;
    if (!isOwnSuccess(run, record) || record.batch === undefined) continue;
    const start = (await startOf(state, run, record)) ?? span.time;
    if (start >= span.time) return undefined;
    if (start <= span.last) return record;
    throw overlaps(span, record);
  }
  return undefined;
}

function readsSpans(pipeline: Pipeline): boolean {
  return usedVariables(pipeline).has('last_session_time');
}

function isOwnSuccess(run: RunFacts, { status, parameters }: SessionRecord): boolean {
  return status === 'succeeded' && canonical(parameters) === canonical(run.parameters);
}

async function firstSessionTime(state: State, run: RunFacts): Promise<Instant | undefined> {
  return (await listSessions(state, run, { limit: 1 }).next()).value?.time;
}

/** Oldest first. */
async function succeededWithin(state: State, run: RunFacts, { last, time }: SessionSpan): Promise<SessionRecord[]> {
  const found: SessionRecord[] = [];
  for await (const record of listSessions(state, run, { after: `${last}/~` })) {
    if (record.time >= time) break;
    if (isOwnSuccess(run, record)) found.push(record);
  }
  return found;
}

/** Unknown for a session that delivered nothing, once its run has been cleaned up. */
async function startOf(state: State, run: RunFacts, { batch, run: id }: SessionRecord): Promise<Instant | undefined> {
  const facts = batch === undefined ? await getRun(state, run, id) : (await getJson<Batch>(state, batch.object)).run;
  return facts?.session?.last;
}

function overlaps({ last, time }: SessionSpan, other: SessionRecord): Refused {
  const text = `The session from ${last} to ${time} overlaps the session ${other.time}, which was loaded on an earlier schedule`;
  return new Refused('SESSIONS_OVERLAP', text, {
    hint: 'Put that schedule back, and run the sessions that "dogear sessions --gaps" lists in this span. Then change it again, and retry this run.',
  });
}
