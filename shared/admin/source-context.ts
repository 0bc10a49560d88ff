import type { Values } from '../base/scope.ts';
import { timeAs } from '../base/time-text.ts';
import type { InputContext } from '../inputs/input.ts';
import type { Input } from '../project/model.ts';
import { resolveParameters } from '../project/parameters.ts';
import { previousTick } from '../project/schedule.ts';
import { inputContext } from '../runs/contexts.ts';
import type { Services } from '../runs/host.ts';
import type { Snapshot } from './lookup.ts';

/** The context for looking at a source outside a run. Parameters that the input doesn't use may be left out. */
export function sourceContext(
  services: Services,
  state: Pick<Snapshot, 'pipeline' | 'scope'>,
  input: Input,
  given: Values,
  id: string,
  date?: string,
): InputContext {
  const { pipeline, scope } = state;
  const known = Object.keys(pipeline.parameters).filter(
    (name) => Object.hasOwn(given, name) || pipeline.parameters[name]?.default !== undefined,
  );
  const now = services.clock.now();
  const time = pipeline.usesSessions ? previousTick(pipeline, scope.environment, now) : undefined;
  const facts = {
    ...scope,
    id,
    pipeline: pipeline.name,
    mode: 'live' as const,
    trigger: 'manual' as const,
    parameters: resolveParameters(pipeline, given, known),
    date: date ?? timeAs(now, 'day', pipeline.timezone),
    session: time === undefined ? undefined : { time, last: previousTick(pipeline, scope.environment, time) ?? time },
  };
  return inputContext(services, pipeline, facts, input);
}
