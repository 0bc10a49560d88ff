// Takes JSON apart as text, because JSON.parse would round long numbers. Check the whole with `isJson` first.

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The index of the quote that closes the string which opens at `start`. */
function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

/** The elements of a list, or the names and values of an object in turn. */
function partsOf(text: string): string[] {
  const parts: string[] = [];
  for (let at = 1, start = 1, depth = 0; at < text.length; at++) {
    const letter = text[at];
    if (letter === '"') at = endOfString(text, at);
    else if (depth === 0 && (letter === ',' || letter === ':' || at === text.length - 1)) {
      parts.push(text.slice(start, at).trim());
      start = at + 1;
    } else if (letter === '{' || letter === '[') depth++;
    else if (letter === '}' || letter === ']') depth--;
  }
  return parts[0] === '' ? [] : parts;
}

/** One value in a JSON text. It is taken apart only as far as it is asked about. */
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
    return this.isList ? partsOf(this.text).map((part) => new JsonText(part)) : [];
  }

  get members(): Map<string, JsonText> {
    if (this.#members !== undefined) return this.#members;
    const parts = this.isObject ? partsOf(this.text) : [];
    this.#members = new Map();
    for (let index = 0; index < parts.length; index += 2) {
      this.#members.set(JSON.parse(parts[index] as string), new JsonText(parts[index + 1] as string));
    }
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
