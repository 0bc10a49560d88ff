import type { Environment } from '../../base/scope.ts';
import type { Parameter, Pipeline } from '../model.ts';
import type { Variables } from '../variables.ts';

const EXAMPLES: Record<Parameter['type'], string> = { text: 'x0x', number: '1', boolean: 'true', date: '2001-02-03' };

/** Values such as a run might have, for trying templates out. */
export function exampleVariables(pipeline: Pipeline, environment: Environment = 'staging'): Variables {
  const time = { type: 'time', text: `${EXAMPLES.date}T04:05:00.000Z` } as const;
  const parameters = Object.entries(pipeline.parameters).map(([name, { type, choices, default: fallback }]) => [
    name,
    { type, text: choices?.[0] ?? (fallback || EXAMPLES[type]) },
  ]);
  return {
    ...Object.fromEntries(parameters),
    session_time: time,
    last_session_time: time,
    window_start: time,
    window_end: time,
    date: { type: 'date', text: EXAMPLES.date },
    run_id: { type: 'text', text: 'r0r' },
    environment: { type: 'text', text: environment },
    pipeline: { type: 'text', text: pipeline.name },
  };
}

/** The example values, and then each other value that the file names for a parameter. */
export function exampleVariants(pipeline: Pipeline, environment?: Environment): Variables[] {
  const first = exampleVariables(pipeline, environment);
  const others = Object.entries(pipeline.parameters).flatMap(([name, { type, choices = [] }]) =>
    choices.slice(1, 50).map((text) => ({ ...first, [name]: { type, text } })),
  );
  return [first, ...others];
}
