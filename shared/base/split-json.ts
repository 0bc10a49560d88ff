// Takes valid JSON apart as text. JSON.parse would round long numbers, and put keys that are digits first.

const QUOTE = 34;
const COMMA = 44;
const BACKSLASH = 92;

/** An object's keys, each with its value as it was written. */
export function membersOf(object: string): [key: string, value: string][] {
  const members: [string, string][] = [];
  for (let at = object.indexOf('"'); at >= 0; ) {
    const keyEnd = afterString(object, at);
    const start = object.indexOf(':', keyEnd) + 1;
    const end = afterValue(object, start);
    members.push([stringOf(object.slice(at, keyEnd)), object.slice(start, end).trim()]);
    at = object.indexOf('"', end);
  }
  return members;
}

export function stringOf(literal: string): string {
  return literal.includes('\\') ? JSON.parse(literal) : literal.slice(1, -1);
}

/** A list's elements as they were written. `list` starts with its bracket. */
export function elementsOf(list: string): string[] {
  const elements: string[] = [];
  for (let start = 1, end = 0; start < list.length; start = end + 1) {
    end = afterValue(list, start);
    elements.push(list.slice(start, end).trim());
  }
  return elements[0] === '' ? [] : elements;
}

/** How a character or byte changes the depth: [ and { open, ] and } close. */
export function depthChange(code: number): number {
  const square = code & ~0x20;
  return square === 91 ? 1 : square === 93 ? -1 : 0;
}

export function afterString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(quote - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

function afterValue(text: string, start: number): number {
  let at = start;
  for (let depth = 0; at < text.length; ) {
    const code = text.charCodeAt(at);
    depth += depthChange(code);
    if (depth < 0 || (depth === 0 && code === COMMA)) break;
    at = code === QUOTE ? afterString(text, at) : at + 1;
  }
  return at;
}
