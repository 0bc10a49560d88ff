import { isMap } from '../base/maps.ts';
import type { Place } from './reading/findings.ts';
import { mapAt } from './reading/read-entries.ts';
import { listed } from './suggest.ts';
import { type Section, sections } from './templates.ts';

/** A node as it was written, whether or not it is valid. Its section and name identify it. */
export interface DeclaredNode {
  section: Section;
  name: string;
  /** The input or filter that feeds it, written or implied. It may name nothing. */
  from?: string;
  connection?: string;
  raw: unknown;
}

/** What it takes to draw a pipeline, valid or not. */
export interface PipelineOutline {
  name: string;
  /** Its key under `pipelines`, which differs from its name under `forEach`. */
  entry: string;
  valid: boolean;
  line: number;
  nodes: (Omit<DeclaredNode, 'raw'> & { line: number })[];
}

function textAt(raw: unknown, key: string): string | undefined {
  const value = isMap(raw) ? raw[key] : undefined;
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}

export function declaredNodes(pipeline: Record<string, unknown>, place: Place): DeclaredNode[] {
  return sections.flatMap((section) =>
    Object.entries(mapAt(pipeline[section], place.at(section))).map(([name, raw]) => ({
      section,
      name,
      raw,
      from: section === 'inputs' ? undefined : textAt(raw, 'from'),
      connection: textAt(raw, 'connection'),
    })),
  );
}

export function takesFiles({ section, raw }: DeclaredNode): boolean {
  return section === 'actions' && ['move', 'copy', 'delete'].includes(textAt(raw, 'type') ?? '');
}

/** Fills in each `from` that was left out where only one node could be meant. Reports the others. */
export function implyFeeds(nodes: DeclaredNode[], isFileInput: (node: DeclaredNode) => boolean, place: Place): void {
  const of = (section: Section): DeclaredNode[] => nodes.filter((node) => node.section === section);
  const [inputs, filters, outputs] = [of('inputs'), of('filters'), of('outputs')];
  const imply = (node: DeclaredNode, candidates: DeclaredNode[]): void => {
    if (node.from !== undefined || inputs.length === 0) return;
    const names = candidates.map(({ name }) => name);
    const hint =
      names.length === 0 ? 'Add a file input for it to act on.' : `Say which node feeds it: ${listed(names)}.`;
    if (names.length === 1) node.from = names[0];
    else place.node(node.section, node.name).error('MISSING_SETTING', 'needs "from"', hint);
  };

  for (const filter of filters) imply(filter, [...inputs, ...filters.filter((other) => other !== filter)]);
  // If the end of a chain of filters feeds no output yet, nothing else can be meant.
  const sources = [...inputs, ...filters];
  const ends = sources.filter(({ name }) => !filters.some(({ from }) => from === name));
  const unclaimed = ends.length === 1 && outputs.every(({ from }) => from === undefined);
  for (const output of outputs) imply(output, unclaimed ? ends : sources);
  for (const action of nodes.filter(takesFiles)) imply(action, inputs.filter(isFileInput));
}
