import { attempt } from 'es-toolkit';
import { elementsOf, membersOf } from '../../base/split-json.ts';

export function isJson(text: string): boolean {
  return attempt(() => JSON.parse(text))[0] === null;
}

/** One value in a text that `isJson` has passed. It keeps every digit, and is taken apart only as far as it is asked. */
export class JsonText {
  readonly text: string;
  #members: Map<string, JsonText> | undefined;

  constructor(text: string) {
    this.text = text.trim();
  }

  get isObject(): boolean {
    return this.text.startsWith('{');
  }

  get isList(): boolean {
    return this.text.startsWith('[');
  }

  /** Whether it is null, false, 0, or has nothing in it. */
  get isEmpty(): boolean {
    return /^(null|false|0|""|\[\s*\]|\{\s*\})$/.test(this.text);
  }

  /** The contents of a string, or a number or boolean as it was written. */
  get scalar(): string | undefined {
    if (this.isObject || this.isList || this.text === 'null') return undefined;
    return this.text.startsWith('"') ? (JSON.parse(this.text) as string) : this.text;
  }

  /** JSON allows a line break only between values, so no string changes. */
  get line(): string {
    return this.text.replace(/[\r\n]\s*/g, '');
  }

  get elements(): JsonText[] {
    return this.isList ? elementsOf(this.text).map((part) => new JsonText(part)) : [];
  }

  get members(): Map<string, JsonText> {
    this.#members ??= new Map(
      this.isObject ? membersOf(this.text).map(([name, value]) => [name, new JsonText(value)]) : [],
    );
    return this.#members;
  }

  /** The value at a dotted path. A name may itself hold dots, and a number picks from a list. */
  at(path: string): JsonText | undefined {
    const children = this.isList ? new Map(this.elements.map((value, index) => [`${index}`, value])) : this.members;
    if (children.has(path)) return children.get(path);
    for (const [name, value] of children) {
      const found = path.startsWith(`${name}.`) ? value.at(path.slice(name.length + 1)) : undefined;
      if (found !== undefined) return found;
    }
    return undefined;
  }
}

/** An object from names and values that are already JSON text. */
export function objectText(members: [string, string][]): string {
  return `{${members.map(([name, value]) => `${JSON.stringify(name)}:${value}`).join(',')}}`;
}
