import { asDogearError } from '../base/errors.ts';
import { info, type Message } from '../base/messages.ts';
import type { Values } from '../base/scope.ts';
import { matchInputs } from '../bookmarks/gate.ts';
import type { Position } from '../bookmarks/position.ts';
import type { InputContext } from '../inputs/input.ts';
import { inputKind } from '../inputs/kinds.ts';
import { requiredParameters } from '../project/parameters.ts';
import { triggerValues } from '../project/schedule.ts';
import { decided } from '../runs/checks/rename-checks.ts';
import { batchContext } from '../runs/contexts.ts';
import { shapeOf } from '../runs/definition.ts';
import type { Services } from '../runs/host.ts';
import { factsOf } from '../runs/triggers/start-run.ts';
import { checkCoverage } from './add/coverage.ts';
import { type Located, locateAll, snapshot } from './lookup.ts';
import type { Operations } from './operations.ts';
import { foreseenMemory } from './plan.ts';
import { sourceContext } from './source-context.ts';

/** The project file itself was checked when it was read. This checks what only a connection can tell. */
export async function check(
  services: Services,
  request: Parameters<Operations['check']>[0],
): ReturnType<Operations['check']> {
  const messages: Message[] = [];
  for (const located of await locateAll(services, request)) {
    if (request.connect !== true) continue;
    const found = await checkPipeline(services, located, request.parameters ?? {});
    messages.push(...found.map((message) => ({ ...message, pipeline: located.pipeline.name })));
  }
  if (request.connect === true && request.pipeline === undefined) {
    messages.push(...(await checkCoverage(services, request.environment)));
  }
  return { messages };
}

async function checkPipeline(services: Services, located: Located, given: Values): Promise<Message[]> {
  const { pipeline, scope } = located;
  const parameters = sampleValues(located, given);
  const missing = requiredParameters(pipeline).filter((name) => !Object.hasOwn(parameters, name));
  const attempt = (node: string, work: () => Promise<Message[]>): Promise<Message[]> =>
    work()
      .catch((error: unknown) => {
        const known = asDogearError(error);
        if (known.code !== 'UNKNOWN_VARIABLE') return known.messages;
        const flags = missing.map((name) => `--param ${name}=VALUE`).join(' ');
        const hint = flags === '' ? known.details.hint : `Pass ${flags}.`;
        return [info('NOT_CHECKED', `${node} needs a parameter, so it wasn't checked`, { hint })];
      })
      .then((messages) => messages.map((message) => ({ node, ...message })));

  const messages: Message[] = [];
  for (const input of Object.values(pipeline.inputs)) {
    messages.push(
      ...(await attempt(input.name, async () => {
        const context = sourceContext(services, located, input, parameters, 'check');
        return inputKind(input).check(context, () => nextPosition(services, located, context));
      })),
    );
  }
  // Any value will do to find out whether an output can be written to.
  const standIns = { text: 'check', number: '0', boolean: 'false', date: '2000-01-01' };
  const filled = Object.fromEntries(missing.map((name) => [name, standIns[pipeline.parameters[name]?.type ?? 'text']]));
  const run = factsOf(
    services,
    { pipeline, environment: scope.environment, trigger: 'manual', parameters: { ...filled, ...parameters } },
    scope.pipelineId,
  );
  const { checkOutput } = await import('../outputs/deliveries.ts');
  for (const output of Object.values(pipeline.outputs)) {
    const batch = { id: run.id, at: services.clock.now(), run };
    messages.push(
      ...(await services.withScratch((scratch) =>
        checkOutput(batchContext(services, pipeline, batch, scratch), output),
      )),
    );
  }
  return messages;
}

async function nextPosition(
  services: Services,
  located: Located,
  { input, subject, remembers }: InputContext,
): Promise<Position | undefined> {
  if (!remembers) return undefined;
  const memory = await foreseenMemory(services, await snapshot(services, located), subject.values);
  const id = matchInputs(memory.gate, shapeOf(located.pipeline)).ids[input.name];
  return id === undefined ? undefined : (decided(memory.find(id), subject, input.kind)?.position ?? undefined);
}

/** The given values, and for the rest those of a trigger, or the first choice. */
function sampleValues({ pipeline }: Located, given: Values): Values {
  const [triggered = {}] = pipeline.triggers.flatMap(triggerValues);
  const values = Object.entries(pipeline.parameters).flatMap(([name, parameter]) => {
    const value = given[name] ?? parameter.default ?? triggered[name] ?? parameter.choices?.[0];
    return typeof value === 'string' ? [[name, value]] : [];
  });
  return Object.fromEntries(values);
}
