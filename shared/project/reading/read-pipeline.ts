import { own } from '../../base/maps.ts';
import type { ConnectionKind } from '../connection-kinds.ts';
import type { Action, Parameter, Pipeline } from '../model.ts';
import { type DeclaredNode, declaredNodes, implyFeeds } from '../outline.ts';
import { action, filter } from '../schema/outputs.ts';
import { parameter, pipeline as pipelineSchema, pipelineSettings } from '../schema/project-file.ts';
import { name as nameSchema, parameterName } from '../schema/values.ts';
import { isSessionVariable, type Nodes, sourceOf, usedVariables } from '../templates.ts';
import { builtInVariables } from '../variables.ts';
import type { Place } from './findings.ts';
import type { DeclaredConnections } from './read-connections.ts';
import { checkName, checkStoredName, listAt, mapAt, settingsAt } from './read-entries.ts';
import { readInput } from './read-input.ts';
import { readOutput } from './read-output.ts';
import { readAlert, readTrigger, readValues } from './read-triggers.ts';
import { validate } from './validate.ts';

/** A pipeline as far as it could be read, which is what the checks look at. */
export interface PipelineDraft {
  /** Lacks whatever was too broken to read. */
  pipeline: Pipeline;
  nodes: DeclaredNode[];
  /** Where each of the pipeline's triggers is. */
  triggerPlaces: Place[];
  connections: DeclaredConnections;
  place: Place;
}

export function readPipeline(
  name: string,
  raw: unknown,
  connections: DeclaredConnections,
  place: Place,
): PipelineDraft {
  checkName(nameSchema, name, place);
  const written = settingsAt(raw, pipelineSchema, place);
  const { timezone, formerly, maxRows, maxFiles } = written;
  const settings = validate(pipelineSettings, { timezone, formerly, maxRows, maxFiles }, place);
  const parameters = readParameters(written.parameters, place);

  const nodes = declaredNodes(written, place);
  if (!nodes.some(({ section }) => section === 'inputs')) place.lacks('an input', 'Add one under "inputs".');
  const read = readNodes(nodes, connections, place);
  const used = usedVariables(read);

  const triggers = listAt(written.triggers, place.at('triggers')).flatMap((entry, index) => {
    const here = place.part(`trigger ${index + 1} of ${name}`, ['triggers', index]);
    const trigger = readTrigger(entry, parameters, here);
    return trigger === undefined ? [] : [{ trigger, here }];
  });
  const alerts = listAt(written.alerts, place.at('alerts')).flatMap(
    (entry, index) => readAlert(entry, place.part(`alert ${index + 1} of ${name}`, ['alerts', index])) ?? [],
  );

  const pipeline: Pipeline = {
    name,
    ...settings,
    formerly: settings?.formerly ?? [],
    timezone: settings?.timezone ?? 'UTC',
    parameters,
    splitBy: [...used].filter((variable) => own(parameters, variable)?.type === 'text').sort(),
    usesSessions: [...used].some(isSessionVariable),
    triggers: triggers.map(({ trigger }) => trigger),
    alerts,
    ...read,
  };
  return { pipeline, nodes, triggerPlaces: triggers.map(({ here }) => here), connections, place };
}

function readParameters(section: unknown, pipeline: Place): Record<string, Parameter> {
  const parameters: Record<string, Parameter> = {};
  for (const [name, raw] of Object.entries(mapAt(section, pipeline.at('parameters')))) {
    const place = pipeline.part(`parameter ${name}`, ['parameters', name]);
    checkStoredName(parameterName, name, place);
    if (name === 'each' || (builtInVariables as readonly string[]).includes(name)) {
      place.key().error('BAD_NAME', 'has the name of a built-in variable', 'Choose another name.');
      continue;
    }
    const { type, choices, default: fallback } = validate(parameter, raw ?? {}, place) ?? { type: 'text' };
    const read: Parameter = { type, choices: choices && readValues(name, { type }, choices, place.at('choices')) };
    if (fallback !== undefined) read.default = readValues(name, read, [fallback], place.at('default'))[0];
    parameters[name] = read;
  }
  return parameters;
}

function readNodes(nodes: DeclaredNode[], connections: DeclaredConnections, pipeline: Place): Nodes {
  const kindOf = (node: DeclaredNode): ConnectionKind | undefined => own(connections, node.connection ?? '')?.kind;
  implyFeeds(nodes, (node) => (kindOf(node) ?? 'files') === 'files', pipeline);

  const read: Nodes = { inputs: {}, filters: {}, outputs: {}, actions: {} };
  for (const node of nodes) {
    const { section, name, from = '', raw } = node;
    const place = pipeline.node(section, name);
    checkStoredName(nameSchema, name, place);
    const source = sourceOf(read, from);
    const afterRaw = source?.kind === 'files' && source.read.format === 'raw';
    const readers = {
      inputs: () => readInput(name, raw, kindOf(node), place),
      filters: () => withIdentity(validate(filter, raw, place), node),
      outputs: () => readOutput({ name, from, kind: kindOf(node), afterRaw }, raw, place),
      actions: () => withIdentity(validate(action, raw, place), node) as Action | undefined,
    };
    const result = readers[section]();
    if (result !== undefined) Object.assign(read[section], { [name]: result });
  }
  markCopiedInputs(read, nodes);
  return read;
}

function withIdentity<Written>(
  written: Written | undefined,
  { section, name, from }: DeclaredNode,
): Written | undefined {
  return written && { ...written, name, from: section === 'filters' ? (from ?? '') : from };
}

/** Files that are only ever copied or moved need not be in any format that Dogear can read. */
function markCopiedInputs({ inputs, outputs }: Nodes, nodes: DeclaredNode[]): void {
  for (const input of Object.values(inputs)) {
    if (input.kind !== 'files' || input.read.format !== undefined) continue;
    const fed = nodes.filter(({ from }) => from === input.name);
    const copies = ({ section, name }: DeclaredNode): boolean => {
      const output = section === 'outputs' ? own(outputs, name) : undefined;
      return section === 'actions' || (output?.kind === 'files' && output.format === 'raw');
    };
    const hasRowSettings = input.exclude.length > 0 || Object.keys(input.read.columns).length > 0;
    if (fed.length > 0 && fed.every(copies) && !hasRowSettings) input.read.format = 'raw';
  }
}
