import type { ProjectView } from '../../../shared/api/calls.ts';
import type { Message } from '../../../shared/base/messages.ts';
import type { Environment } from '../../../shared/base/scope.ts';
import type { Pipeline } from '../../../shared/project/model.ts';
import type { PipelineOutline } from '../../../shared/project/outline.ts';
import { type Section, sections } from '../../../shared/project/templates.ts';

export type SettingsMap = Record<string, unknown>;

/** A node as it is drawn, from the draft or from a deployed pipeline. */
export interface GraphNode {
  section: Section;
  name: string;
  from?: string;
  connectionType?: string;
  line?: number;
  settings: SettingsMap;
  messages: Message[];
}

export function asMap(value: unknown): SettingsMap {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as SettingsMap) : {};
}

/** Each connection's type, by name. */
export function draftConnectionTypes(file: SettingsMap, environment: Environment): Record<string, string> {
  const typeOf = (connection: SettingsMap): unknown =>
    asMap(asMap(connection.environments)[environment]).type ?? connection.type;
  return Object.fromEntries(
    Object.entries(asMap(file.connections)).map(([name, value]) => [name, String(typeOf(asMap(value)))]),
  );
}

/** The nodes are those of the text as typed. The server's outline, which comes a moment later, adds each `from` that is only implied. */
export function draftNodes(
  written: SettingsMap,
  outline: PipelineOutline | undefined,
  connectionTypes: Record<string, string>,
  messages: Message[],
): GraphNode[] {
  return sections.flatMap((section) =>
    Object.entries(asMap(written[section])).map(([name, value]) => {
      const settings = asMap(value);
      const known = outline?.nodes.find((node) => node.section === section && node.name === name);
      const connectionType = connectionTypes[known?.connection ?? String(settings.connection)];
      return {
        section,
        name,
        settings,
        connectionType,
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
      const connectionType = project.connections[String(settings.connection)]?.types[environment];
      return { section, name, settings, connectionType, from: settings.from as string | undefined, messages: [] };
    }),
  );
}

const SUMMARY_KEYS = 'table query path where select dataExtension target function destination to queue'.split(' ');

/** What the node reads, tests or writes, in a few words. */
export function summaryOf({ settings }: GraphNode): string {
  const { folder, pattern, file } = settings;
  const path = [folder, pattern ?? file].filter(Boolean).join('/');
  return path || String(SUMMARY_KEYS.map((key) => settings[key]).find(Boolean) ?? '');
}
