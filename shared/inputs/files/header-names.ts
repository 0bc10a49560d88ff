import { Failed, Transient } from '../../base/errors.ts';
import { canonical, pick } from '../../base/scope.ts';
import { type NamedTitle, nameTitles, snakeCase, unitOf } from '../../formats/read/names.ts';
import { scopeKey } from '../../state/keys.ts';
import { getItem, keyHash, updateItem } from '../../state/stored.ts';
import type { ItemKey } from '../../state/stores/item-store.ts';
import type { FilesContext } from './files-work.ts';

/** An item must stay well below DynamoDB's limit. */
const MOST_BYTES = 200_000;

/**
 * Gives each header the column that it had in the input's other files, in any run. A name is claimed by a
 * conditional write when it is first met, so that Loads side by side agree.
 */
export class HeaderNames {
  readonly #context: FilesContext;
  readonly #delivered: () => Promise<string[]>;
  #known: NamedTitle[] | undefined;
  #columns: Promise<string[]> | undefined;
  /** Headers whose column was guessed. */
  readonly #doubts: { file: string; title: string }[] = [];

  /** `delivered` gives the columns that the input's outputs have. */
  constructor(context: FilesContext, delivered: () => Promise<string[]>) {
    this.#context = context;
    this.#delivered = delivered;
  }

  async of(titles: string[], file: string): Promise<string[]> {
    const recalled = this.#known ?? (await this.#recall());
    const { names, added } = nameTitles(titles, recalled);
    this.#known = this.#context.test ? [...recalled, ...added] : recalled;
    if (added.length === 0 || this.#context.test) return names;
    const title = await this.#doubtful(titles, added, recalled);
    if (title !== undefined) {
      this.#doubts.push({ file, title });
      return names;
    }
    let claimed = names;
    this.#known = await updateItem<NamedTitle[], NamedTitle[]>(this.#context, this.#key(), (known = recalled) => {
      const named = nameTitles(titles, known);
      claimed = named.names;
      return bounded([...known, ...named.added]);
    });
    return claimed;
  }

  /** Throws if a column was guessed. If a later file showed the right column, the error asks for a retry. */
  requireSure(): void {
    const open = this.#doubts.find(({ title }) => !this.#known?.some((known) => known.title === title));
    const doubt = open ?? this.#doubts[0];
    if (doubt === undefined) return;
    const { file, title } = doubt;
    const stem = snakeCase(title);
    const text = `${file}: an output has both ${stem} and ${stem}_2, and nothing says which column "${title}" went to`;
    if (open === undefined) throw new Transient('HEADER_AMBIGUOUS', text, { file, hint: 'Run again.' });
    throw new Failed('HEADER_AMBIGUOUS', text, {
      file,
      hint: 'Put a file in the folder that holds just the earlier, full header, and run again. It is needed only once.',
    });
  }

  /** A header such as "Price (€)" that could be either of an output's `price` and `price_2`, with no record of which. */
  async #doubtful(titles: string[], added: NamedTitle[], known: NamedTitle[]): Promise<string | undefined> {
    const stems = titles.map(snakeCase);
    for (const { title } of added.filter((each) => unitOf(each.title) !== '')) {
      const stem = snakeCase(title);
      const next = `${stem}_${stems.filter((other) => other === stem).length + 1}`;
      if (stems.includes(next) || known.some(({ name }) => name === stem || name === next)) continue;
      this.#columns ??= this.#delivered();
      if ((await this.#columns).some((name) => name.toLowerCase() === next)) return title;
    }
    return undefined;
  }

  async #recall(): Promise<NamedTitle[]> {
    const { name, formerly } = this.#context.input;
    for (const each of [name, ...formerly]) {
      const known = await getItem<NamedTitle[]>(this.#context, this.#key(each));
      if (known === undefined) continue;
      if (each === name || this.#context.test) return known;
      return updateItem<NamedTitle[], NamedTitle[]>(this.#context, this.#key(), (own = known) => own);
    }
    return [];
  }

  /** Values that write to places of their own have columns of their own. */
  #key(name = this.#context.input.name): ItemKey {
    const { scope, needs, subject } = this.#context;
    return {
      partition: `headers/${scopeKey(scope)}`,
      sort: keyHash(name + canonical(pick(subject.values, needs.separatedBy))),
    };
  }
}

/** The first to be forgotten are the oldest headers that would get the same name anyway. */
function bounded(known: NamedTitle[]): NamedTitle[] {
  const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));
  let excess = sizeOf(known) - MOST_BYTES;
  return known.filter((each) => {
    if (excess <= 0 || unitOf(each.title) !== '' || snakeCase(each.title) !== each.name) return true;
    excess -= sizeOf(each);
    return false;
  });
}
