import { isDeepStrictEqual } from 'node:util';
import type { Bookmark } from './head.ts';
import type { InputKindName } from './position.ts';

export interface GateInput {
  name: string;
  /** Names that it had before. */
  aliases: string[];
  kind: InputKindName;
  /** A Reset of all values raises it. */
  generation: number;
  /** What every value starts from, after a carry-on. */
  seed?: Bookmark;
  /** It left the project, and a person has said that no new input is its successor. */
  retired?: true;
}

export interface Split {
  /** The text parameters in use, sorted. */
  names: string[];
  /** Once the split is over: for each input that kept a bookmark under it, the generation of that bookmark. */
  kept: Record<string, number>;
}

export type QueuedChange =
  { id: string; status: 'waiting' | 'withdrawn' } | { id: string; status: 'applying'; outcome: string };

/** What holds for all values of a pipeline in one environment. */
export interface Gate {
  /** The bookmarked inputs, by permanent id. */
  inputs: Record<string, GateInput>;
  /** A split's number is its index. The last is the current one. */
  splits: Split[];
  /** No run claims a head while a change is here. The first has the number `changes + 1`. */
  queue: QueuedChange[];
  /** How many changes have left the queue. */
  changes: number;
  paused?: true;
}

/** The part of a pipeline's definition that a gate records. */
export interface Shape {
  splitBy: string[];
  inputs: { name: string; kind: InputKindName; formerly: string[]; bookmarked: boolean }[];
}

export function emptyGate(shape: Shape): Gate {
  return { inputs: {}, splits: [{ names: shape.splitBy, kept: {} }], queue: [], changes: 0 };
}

export function currentSplit(gate: Gate): number {
  return gate.splits.length - 1;
}

function splitNames(gate: Gate): string[] {
  return gate.splits.at(-1)?.names ?? [];
}

export function needsSplit(gate: Gate, shape: Shape): boolean {
  return !isDeepStrictEqual(splitNames(gate), shape.splitBy);
}

export interface InputMatch {
  /** By input name. */
  ids: Record<string, string>;
  /** The gate's inputs, with renames and newcomers written in. */
  inputs: Record<string, GateInput>;
  /** Inputs that the gate has never seen. */
  newcomers: string[];
  /** Ids of inputs that are no longer in the pipeline. */
  vanished: string[];
}

/** Gives each bookmarked input its permanent id: by its name, then by `formerly`, then by a name that it once had. */
export function matchInputs(gate: Gate, shape: Shape): InputMatch {
  const ids = new Map<string, string>();
  const free = new Map(Object.entries(gate.inputs));
  const rules: ((input: Shape['inputs'][number], known: GateInput) => boolean)[] = [
    (input, known) => known.name === input.name,
    (input, known) => input.formerly.includes(known.name),
    (input, known) => [input.name, ...input.formerly].some((name) => known.aliases.includes(name)),
  ];
  for (const matches of rules) {
    for (const input of shape.inputs.filter(({ name }) => !ids.has(name))) {
      const [id] = [...free].find(([, known]) => matches(input, known)) ?? [];
      if (id !== undefined && free.delete(id)) ids.set(input.name, id);
    }
  }

  const match: InputMatch = { ids: {}, inputs: { ...gate.inputs }, newcomers: [], vanished: [] };
  for (const { name, kind, formerly } of shape.inputs.filter((input) => input.bookmarked)) {
    const id = ids.get(name) ?? `i${Object.keys(match.inputs).length + 1}`;
    const known = gate.inputs[id];
    // A run on the definition from before a rename may come second, and must find the same id.
    const aliases =
      known === undefined ? formerly : [...new Set([...known.aliases, known.name])].filter((n) => n !== name);
    if (known === undefined) match.newcomers.push(name);
    match.ids[name] = id;
    match.inputs[id] = { ...known, name, aliases, kind, generation: known?.generation ?? 0, retired: undefined };
  }
  match.vanished = [...free].filter(([, known]) => known.retired !== true).map(([id]) => id);
  return match;
}
