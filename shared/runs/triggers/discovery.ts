import { atNode } from '../../base/errors.ts';
import { canonical, distinct, type Environment, pick, type Values } from '../../base/scope.ts';
import { using } from '../../connectors/connectors.ts';
import { matchPath } from '../../project/file-match.ts';
import { traitsOf } from '../../project/input-traits.ts';
import type { FilesInput, Input, Pipeline, Trigger } from '../../project/model.ts';
import { triggerValues } from '../../project/schedule.ts';
import { templatesFor } from '../../project/templates.ts';
import { fillPath, mentions, parseTemplate, type Variables } from '../../project/variables.ts';
import { keyHash } from '../../state/stored.ts';
import { endpointOf } from '../definition.ts';
import type { Services } from '../host.ts';

type DropTrigger = Extract<Trigger, { kind: 'drop' }>;

function fixedVariables(pipeline: Pipeline, environment: Environment, values: Values = {}): Variables {
  const all = { ...values, environment, pipeline: pipeline.name };
  return Object.fromEntries(Object.entries(all).map(([name, text]) => [name, { type: 'text', text }]));
}

/** The parameters of the runs that a dropped file calls for. None if the input wouldn't read it. */
export function valuesOfDrop(pipeline: Pipeline, trigger: DropTrigger, path: string): Values[] {
  const input = pipeline.inputs[trigger.input] as FilesInput;
  const match = matchPath(pipeline, input, path, fixedVariables(pipeline, trigger.environment));
  if (match === undefined) return [];
  const agrees = (listed: Values): boolean =>
    Object.entries(match.parameters).every(([name, value]) => (listed[name] ?? value) === value);
  return triggerValues(trigger)
    .filter(agrees)
    .map((listed) => ({ ...listed, ...match.parameters }));
}

/** Parameter values that files' paths hold. */
export interface ListedValues {
  values: Values;
  /** Changes with any of their files. Left out if no listing was needed to find the values. */
  digest?: bigint;
}

/** The parameters of every run that the files now in the store would call for, had their events all arrived. */
export async function valuesOfAllDrops(
  services: Services,
  pipeline: Pipeline,
  trigger: DropTrigger,
): Promise<ListedValues[]> {
  const input = pipeline.inputs[trigger.input] as FilesInput;
  const fromPath = Object.keys(pipeline.parameters).filter((name) => holds(input, name));
  if (fromPath.length === 0) return triggerValues(trigger).map((values) => ({ values }));
  const fixed = fixedVariables(pipeline, trigger.environment);
  return valuesIn(services, input, trigger.environment, fixed, (path) => valuesOfDrop(pipeline, trigger, path));
}

/** The values of `names` that the paths of the pipeline's files hold. */
export async function discoverValues(
  services: Services,
  pipeline: Pipeline,
  environment: Environment,
  names: string[],
  listed: Values,
): Promise<Values[]> {
  const fixed = fixedVariables(pipeline, environment, listed);
  const found: Values[] = [];
  for (const input of Object.values(pipeline.inputs).flatMap((each) => traitsOf(each).files ?? [])) {
    if (!names.every((name) => holds(input, name))) continue;
    const valuesOf = (path: string): Values[] => {
      const match = matchPath(pipeline, input, path, fixed);
      return match === undefined ? [] : [pick(match.parameters, names)];
    };
    found.push(...(await valuesIn(services, input, environment, fixed, valuesOf)).map(({ values }) => values));
  }
  return distinct(found);
}

/** Whether paths give a value to a parameter that splits no bookmark, so that one run sees only some of a head's files. */
export function sharesHeadAcrossPaths(pipeline: Pipeline, input: Input): boolean {
  return Object.keys(pipeline.parameters).some((name) => holds(input, name) && !pipeline.splitBy.includes(name));
}

function holds(input: Input, name: string): boolean {
  return templatesFor(input, 'files').some((template) => mentions(template, name));
}

function valuesIn(
  services: Services,
  input: FilesInput,
  environment: Environment,
  fixed: Variables,
  valuesOf: (path: string) => Values[],
): Promise<ListedValues[]> {
  return atNode(input.name, () =>
    using(services.connectors.files(endpointOf(services.project, input.connection, environment)), async (store) => {
      const found = new Map<string, ListedValues>();
      for await (const page of store.list(fixedFolder(input.folder, fixed))) {
        for (const { path, size, modifiedAt, tag } of page) {
          for (const values of valuesOf(path)) {
            // A sum, since not every store lists in the same order each time.
            const hash = BigInt(`0x${keyHash(JSON.stringify([path, size, modifiedAt, tag]))}`);
            found.set(canonical(values), { values, digest: (found.get(canonical(values))?.digest ?? 0n) + hash });
          }
        }
      }
      return [...found.values()];
    }),
  );
}

/** The folders above the first variable that has no value yet. */
function fixedFolder(template: string, fixed: Variables): string {
  const open = parseTemplate(template).find((piece) => typeof piece !== 'string' && !Object.hasOwn(fixed, piece.name));
  if (typeof open !== 'object') return fillPath(template, fixed);
  const start = template.search(new RegExp(`(?<!\\$)\\$\\{${open.name}[:}]`));
  return fillPath(template.slice(0, template.lastIndexOf('/', start) + 1), fixed);
}
