import type { ColumnType } from '../../base/columns.ts';
import { Fault } from './fault.ts';

/** `Order ID`, `orderId` and `ORDER-ID` all give `order_id`. Letters of any script are kept. */
export function snakeCase(name: string): string {
  if (/^[a-z0-9]+(_[a-z0-9]+)*$/.test(name)) return name;
  return name
    .normalize('NFKC')
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1_$2')
    .replace(/(\p{Lu}|\d)(\p{Lu}\p{Ll}{2})/gu, '$1_$2')
    .toLowerCase()
    .replace(/['’]/g, '')
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, '_')
    .replace(/^_|_$/g, '');
}

/**
 * A header's names. An empty one is called by its place (`column_3`) and a repeated one gets a number (`total_2`).
 * Numbers go by the titles' signs, so that `Total` and `Total %` keep their names when they change places.
 */
export function distinctNames(titles: string[]): string[] {
  const names = titles.map(snakeCase);
  const given = new Set(names);
  const used = new Set<string>();
  const signs = titles.map((title, cell) => ({ cell, signs: title.replace(/[\p{L}\p{M}\p{N}\s_]/gu, '') }));
  for (const { cell } of signs.sort((a, b) => Number(a.signs > b.signs) - Number(a.signs < b.signs))) {
    const name = names[cell];
    const isTaken = (other: string): boolean => used.has(other) || (other !== name && given.has(other));
    names[cell] = freeName(name || `column_${cell + 1}`, isTaken);
    used.add(names[cell]);
  }
  return names;
}

/** A header, and the column that it was given. */
export interface NamedTitle {
  title: string;
  name: string;
}

/** The signs that a name leaves out, though they change what a header means: `Price $` is not `Price €`. */
export function unitOf(title: string): string {
  return title.normalize('NFKC').replace(/[^\p{Sc}\p{Sm}\p{So}%‰#]/gu, '');
}

/** Names a header so that each `known` title keeps its column, and no other title takes it. */
export function nameTitles(titles: string[], known: NamedTitle[]): { names: string[]; added: NamedTitle[] } {
  const names: (string | undefined)[] = titles.map(() => undefined);
  const used = new Set<string | undefined>();
  const match = (keyOf: (title: string) => string, mustBeSole: boolean): void => {
    const open = [...titles.keys()].filter((cell) => names[cell] === undefined && titles[cell] !== '');
    if (open.length === 0) return;
    const candidates = groupBy(known, ({ title }) => keyOf(title));
    for (const [key, cells] of groupBy(open, (cell) => keyOf(titles[cell] as string))) {
      const alike = candidates.get(key) ?? [];
      if (mustBeSole && (alike.length > 1 || cells.length > 1)) continue;
      for (const cell of cells) {
        names[cell] = alike.find(({ name }) => !used.has(name))?.name;
        used.add(names[cell]);
      }
    }
  };
  match((title) => title, false);
  match((title) => title.toLowerCase(), false);
  match((title) => `${snakeCase(title)} ${unitOf(title)}`, true);

  const usual = distinctNames(titles);
  const taken = new Set(known.map(({ name }) => name));
  const wanted = new Set(usual.filter((_, cell) => names[cell] === undefined));
  const added: NamedTitle[] = [];
  const named = titles.map((title, cell) => {
    if (names[cell] !== undefined) return names[cell];
    let name = usual[cell] as string;
    if (taken.has(name)) name = freeName(snakeCase(title) || name, (other) => taken.has(other) || wanted.has(other));
    taken.add(name);
    if (title !== '') added.push({ title, name });
    return name;
  });
  return { names: named, added };
}

function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    groups.set(key, [...(groups.get(key) ?? []), item]);
  }
  return groups;
}

export function freeName(stem: string, isTaken: (lowerCase: string) => boolean): string {
  let name = stem;
  for (let number = 2; isTaken(name.toLowerCase()); number++) name = `${stem}_${number}`;
  return name;
}

/** A leading underscore counts, so that `_id` and `id` stay two columns in formats that keep their own names. */
const matchKey = (name: string): string => (name.startsWith('_') ? name.toLowerCase() : snakeCase(name) || name);

/** What an input's `columns` and `exclude` say about a file's names, however either side spells them. */
export class Declarations {
  readonly #exact: Map<string, ColumnType>;
  readonly #loose: Map<string, ColumnType>;
  readonly #excluded: Set<string>;

  constructor(columns: Record<string, ColumnType>, exclude: string[]) {
    this.#exact = new Map(Object.entries(columns));
    this.#loose = new Map([...this.#exact].map(([name, type]) => [matchKey(name), type]));
    this.#excluded = new Set(exclude.map(matchKey));
  }

  get names(): string[] {
    return [...this.#exact.keys()];
  }

  get hasExcluded(): boolean {
    return this.#excluded.size > 0;
  }

  typeOf(name: string): ColumnType | undefined {
    return this.#exact.get(name) ?? this.#loose.get(matchKey(name));
  }

  excludes(name: string): boolean {
    return this.#excluded.size > 0 && this.#excluded.has(matchKey(name));
  }

  missingFrom(names: Iterable<string>): string[] {
    if (this.#exact.size === 0) return [];
    const present = new Set([...names].map(matchKey));
    return this.names.filter((name) => !present.has(matchKey(name)) && !this.excludes(name));
  }

  requireIn(names: Iterable<string>, line?: number): void {
    const missing = this.missingFrom(names);
    if (missing.length === 0) return;
    const reason = `it has no column ${missing.map((name) => `"${name}"`).join(' or ')}, which \`columns\` declares`;
    const hint = 'Correct the file or `columns`. If the names were looked for in the wrong place, set ';
    throw new Fault({ reason, hint: `${hint}\`header\`, \`delimiter\`, \`sheet\` or \`records\`.` }, { line });
  }
}

/** With lineage, a column of the file's own can't have the name of one that is added. */
export function refuseLineageName(name: string): void {
  if (!/^_(file|line)$/i.test(name)) return;
  throw new Fault({
    reason: `it has a column "${name}" already, and \`lineage\` adds one`,
    hint: `Put ${name} in the input's \`exclude\`, or turn \`lineage\` off.`,
  });
}

export function nothingLeft(): Fault {
  return new Fault({ reason: 'its rows have no column to load', hint: 'Check `exclude` and `records`.' });
}
