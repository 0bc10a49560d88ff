import type { Values } from '../base/scope.ts';
import { timeAs } from '../base/time-text.ts';
import type { InputContext } from '../inputs/input.ts';
import type { Input } from '../project/model.ts';
import { resolveParameters } from '../project/parameters.ts';
import { previousTick } from '../project/schedule.ts';
import { inputContext } from '../runs/contexts.ts';
import type { Services } from '../runs/host.ts';
import type { RunFacts } from '../state/run-records.ts';
import type { Snapshot } from './lookup.ts';

/** The context for looking at a source outside a run. */
export function sourceContext(
  services: Services,
  state: Pick<Snapshot, 'pipeline' | 'scope'>,
  input: Input,
  given: Values,
  id: string,
  date?: string,
): InputContext {
  return inputContext(services, state.pipeline, factsForLooking(services, state, given, id, date), input);
}

/** Stands in for a run. Parameters that aren't needed may be left out. */
export function factsForLooking(
  services: Services,
  state: Pick<Snapshot, 'pipeline' | 'scope'>,
  given: Values,
  id: string,
  date?: string,
): RunFacts {
  const { pipeline, scope } = state;
  const known = Object.keys(pipeline.parameters).filter(
    (name) => Object.hasOwn(given, name) || pipeline.parameters[name]?.default !== undefined,
  );
  const now = services.clock.now();
  const time = pipeline.usesSessions ? previousTick(pipeline, scope.environment, now) : undefined;
  return {
    ...scope,
    id,
    pipeline: pipeline.name,
    mode: 'live',
    trigger: 'manual',
    parameters: resolveParameters(pipeline, given, known),
    date: date ?? timeAs(now, 'day', pipeline.timezone),
    session: time === undefined ? undefined : { time, last: previousTick(pipeline, scope.environment, time) ?? time },
  };
}
