import type { ProjectView } from '../../shared/api/calls.ts';
import type { Message } from '../../shared/base/messages.ts';
import type { Environment } from '../../shared/base/scope.ts';
import type { Pipeline } from '../../shared/project/model.ts';
import type { PipelineOutline } from '../../shared/project/outline.ts';
import { type Section, sections } from '../../shared/project/templates.ts';

export type Settings = Record<string, unknown>;

/** A node as it is drawn, from the draft or from a deployed pipeline. */
export interface GraphNode {
  section: Section;
  name: string;
  from?: string;
  /** Its connection's type. */
  system?: string;
  line?: number;
  settings: Settings;
  messages: Message[];
}

export function asMap(value: unknown): Settings {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Settings) : {};
}

/** Each connection's type, by name. */
export function draftSystems(file: Settings, environment: Environment): Record<string, string> {
  const typeOf = (connection: Settings): unknown =>
    asMap(asMap(connection.environments)[environment]).type ?? connection.type;
  return Object.fromEntries(
    Object.entries(asMap(file.connections)).map(([name, value]) => [name, String(typeOf(asMap(value)))]),
  );
}

/** The nodes are those of the text as typed. The server's outline, which comes a moment later, adds implied feeds. */
export function draftNodes(
  written: Settings,
  outline: PipelineOutline | undefined,
  systems: Record<string, string>,
  messages: Message[],
): GraphNode[] {
  return sections.flatMap((section) =>
    Object.entries(asMap(written[section])).map(([name, value]) => {
      const settings = asMap(value);
      const known = outline?.nodes.find((node) => node.section === section && node.name === name);
      const system = systems[known?.connection ?? String(settings.connection)];
      return {
        section,
        name,
        settings,
        system,
        from: known?.from,
        line: known?.line,
        messages: messages.filter(({ node }) => node === name),
      };
    }),
  );
}

export function deployedNodes(pipeline: Pipeline, project: ProjectView, environment: Environment): GraphNode[] {
  return sections.flatMap((section) =>
    Object.entries(pipeline[section]).map(([name, value]) => {
      const { name: _name, kind: _kind, read, request, ...own } = asMap(value);
      const settings = { ...own, ...asMap(read), ...asMap(request) };
      const system = project.connections[String(settings.connection)]?.types[environment];
      return { section, name, settings, system, from: settings.from as string | undefined, messages: [] };
    }),
  );
}

/** What the node reads, tests or writes, in a few words. */
export function summaryOf({ settings }: GraphNode): string {
  const { folder, pattern, file } = settings;
  const path = [folder, pattern ?? file].filter(Boolean).join('/');
  const keys = [
    'table',
    'query',
    'path',
    'where',
    'select',
    'dataExtension',
    'target',
    'function',
    'destination',
    'to',
    'queue',
  ];
  return path || String(keys.map((key) => settings[key]).find(Boolean) ?? '');
}
