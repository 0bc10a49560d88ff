import { attempt } from 'es-toolkit';
import { own } from '../base/maps.ts';
import type { Action, Filter, Input, Output, Pipeline, Template } from './model.ts';
import { type Reference, referencesIn } from './variables.ts';

export const sections = ['inputs', 'filters', 'outputs', 'actions'] as const;
export type Section = (typeof sections)[number];

export type Nodes = Pick<Pipeline, Section>;

/** Every setting of an input that may hold variables, and how it says what is read. */
const INPUT_ROLES = {
  folder: 'files',
  pattern: 'files',
  file: 'files',
  schema: 'table',
  table: 'table',
  dataExtension: 'table',
  target: 'table',
  query: 'query',
  path: 'request',
  search: 'request',
  body: 'request',
} as const;

type InputSetting = keyof typeof INPUT_ROLES;
type InputRole = (typeof INPUT_ROLES)[InputSetting];

/** A setting that may hold variables. */
export interface TemplateUse {
  section: Section;
  node: string;
  /** The keys that lead to it within the node, as the project file spells them. */
  keys: (string | number)[];
  template: Template;
}

type TemplateSettings = Record<string, Template | Template[] | Record<string, Template> | undefined>;

function inputTemplates(input: Input): Partial<Record<InputSetting, TemplateSettings[string]>> {
  if (input.kind === 'rows') return { schema: input.schema, table: input.table, query: input.query };
  if (input.kind === 'log') return { schema: input.schema, table: input.table };
  if (input.kind === 'files') return { folder: input.folder, pattern: input.pattern, file: input.file };
  const { request } = input;
  if (request.system === 'http') return { path: request.path, search: request.search, body: request.body };
  return request.system === 'netsuite' ? { target: request.target } : { dataExtension: request.dataExtension };
}

/** Undefined outside an input. */
export function roleOf({ section, keys: [key] }: TemplateUse): InputRole | undefined {
  return section === 'inputs' ? own<InputRole>(INPUT_ROLES, String(key)) : undefined;
}

/** The input's templates that have one of the roles. */
export function templatesFor(input: Input, ...roles: InputRole[]): Template[] {
  return usesIn('inputs', { input }, inputTemplates)
    .filter((use) => roles.some((role) => role === roleOf(use)))
    .map(({ template }) => template);
}

function outputTemplates(output: Output): TemplateSettings {
  if (output.kind === 'function') return {};
  if (output.kind === 'table') return { schema: output.schema, table: output.table };
  const { path, partitionBy, catalog } = output;
  return {
    path,
    partitionBy: output.kind === 'files' ? partitionBy : undefined,
    catalog: catalog && { table: catalog.table },
  };
}

function actionTemplates(action: Action): TemplateSettings {
  if (action.type === 'email') return { to: action.to, subject: action.subject, body: action.body };
  if (action.type === 'queue') return { body: action.body };
  return 'destination' in action ? { destination: action.destination } : {};
}

function usesIn<Node extends { name: string }>(
  section: Section,
  nodes: Record<string, Node>,
  settingsOf: (node: Node) => TemplateSettings,
): TemplateUse[] {
  return Object.values(nodes).flatMap((node) =>
    Object.entries(settingsOf(node)).flatMap(([key, value]): TemplateUse[] => {
      const use = { section, node: node.name };
      if (typeof value === 'string') return [{ ...use, keys: [key], template: value }];
      const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value ?? {});
      return entries.map(([inner, template]) => ({ ...use, keys: [key, inner], template }));
    }),
  );
}

export function templatesIn(nodes: Nodes): TemplateUse[] {
  return [
    ...usesIn('inputs', nodes.inputs, inputTemplates),
    ...usesIn('filters', nodes.filters, ({ where, select }) => ({ where, select })),
    ...usesIn('outputs', nodes.outputs, outputTemplates),
    ...usesIn('actions', nodes.actions, actionTemplates),
  ];
}

/** Finds none in a malformed template, which the checks report. */
export function readableReferences(template: Template | undefined): Reference[] {
  return attempt(() => referencesIn(template))[1] ?? [];
}

export function namesIn(...templates: (Template | undefined)[]): Set<string> {
  return new Set(templates.flatMap(readableReferences).map((reference) => reference.name));
}

/** The names of the variables that stand anywhere in the nodes. */
export function usedVariables(nodes: Nodes): Set<string> {
  return namesIn(...templatesIn(nodes).map((use) => use.template));
}

export function isSessionVariable(name: string): boolean {
  return name === 'session_time' || name === 'last_session_time';
}

/** The input at the start of the chain of filters that ends at `node`. Undefined if the chain is broken. */
export function sourceOf({ inputs, filters }: Pick<Nodes, 'inputs' | 'filters'>, node: string): Input | undefined {
  const seen = new Set<string>();
  let name = node;
  while (Object.hasOwn(filters, name) && !seen.has(name)) {
    seen.add(name);
    name = filters[name]?.from ?? '';
  }
  return own(inputs, name);
}

/** The filters between an output and its input, in the order in which rows pass them. */
export function filtersBefore({ filters }: Pick<Nodes, 'filters'>, output: Output): Filter[] {
  const chain: Filter[] = [];
  for (let next = own(filters, output.from); next && !chain.includes(next); next = own(filters, next.from))
    chain.unshift(next);
  return chain;
}

/** The variables that decide which rows reach an output. */
export function choosingRows(nodes: Nodes, output: Output): Set<string> {
  const input = sourceOf(nodes, output.from);
  // A bookmark remembers files by their paths, whichever day they were read on.
  const isRemembered = input?.kind === 'files' && input.bookmark;
  const ofInput = templatesIn(nodes).filter(({ section, node }) => section === 'inputs' && node === input?.name);
  const names = [...namesIn(...ofInput.map(({ template }) => template))].filter(
    (name) => !isRemembered || name !== 'date',
  );
  return new Set([...names, ...namesIn(...filtersBefore(nodes, output).map(({ where }) => where))]);
}

/** Whether a built-in variable has another value from run to run. */
export function changesByRun(name: string): boolean {
  return name === 'date' || name === 'run_id' || isSessionVariable(name);
}
