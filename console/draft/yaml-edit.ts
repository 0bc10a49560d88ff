import { isEqual } from 'es-toolkit';
import {
  type Document,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Node,
  parse,
  parseDocument,
  Scalar,
  visit,
  YAMLMap,
  YAMLSeq,
} from 'yaml';
import { Refused } from '../../shared/base/errors.ts';

// Edits go through the Document API, which keeps comments. Printing a whole document would still re-space every
// line, so only the entry that changed is taken from the print and put into the text as it was.

export type YamlPath = (string | number)[];

/** Lines from `start` up to but not including `end`. */
interface EntryLines {
  start: number;
  end: number;
  indent: number;
}

/** In the failsafe schema every scalar is text, so 007 and 1.10 are printed as they were written. */
function read(text: string): Document {
  return parseDocument(text, { schema: 'failsafe' });
}

function print(document: Document): string {
  visit(document, {
    Collection(_, node) {
      // The library has one padding for both [a, b] and { a: b }.
      const flowCollectionPadding = isMap(node) ? ' ' : '';
      const printNode = node.toString.bind(node);
      node.toString = (context, ...rest) => printNode(context && { ...context, flowCollectionPadding }, ...rest);
    },
  });
  return document.toString({ lineWidth: 0 });
}

function readsAsItself(text: string): boolean {
  try {
    return parse(text, { logLevel: 'error' }) === text;
  } catch {
    return false;
  }
}

function nodeOf(document: Document, value: unknown): Node {
  if (typeof value !== 'object' || value === null) {
    const needsQuotes = typeof value === 'string' && !value.includes('\n') && !readsAsItself(value);
    return Object.assign(new Scalar(String(value)), needsQuotes && { type: Scalar.QUOTE_DOUBLE });
  }
  const node = Array.isArray(value) ? new YAMLSeq(document.schema) : new YAMLMap(document.schema);
  for (const [key, inner] of Object.entries(value)) node.set(key, nodeOf(document, inner));
  return Object.assign(node, { flow: Array.isArray(value) && value.every((item) => typeof item !== 'object') });
}

/** A scalar on the way to `path`, such as the `true` of `bookmark: true`, is replaced by a collection. */
function setAt(document: Document, path: YamlPath, value: unknown): void {
  const key = path.at(-1);
  const parent = document.getIn(path.slice(0, -1), true);
  if (key === undefined) document.contents = nodeOf(document, value);
  else if (isCollection(parent)) {
    const old = parent.get(key, true);
    const node = nodeOf(document, value);
    if (isNode(old)) {
      const comment = isScalar(node) || (isCollection(node) && node.flow) ? old.comment : undefined;
      const commentBefore =
        [old.commentBefore, comment === undefined && old.comment].filter(Boolean).join('\n') || undefined;
      Object.assign(node, { comment, commentBefore, anchor: old.anchor });
    }
    if (parent.items.length === 0) parent.flow = false;
    parent.set(key, node);
  } else setAt(document, path.slice(0, -1), typeof key === 'number' ? [value] : { [key]: value });
}

const indentOf = (line: string): number => line.search(/\S/);
const isFiller = (line: string): boolean => /^\s*(#|$)/.test(line);

function keyAt(document: Document, path: YamlPath): Scalar | undefined {
  const map = document.getIn(path.slice(0, -1), true);
  const keys = isMap(map) ? map.items.map(({ key }) => key) : [];
  return keys.filter(isScalar).find(({ value }) => value === path.at(-1));
}

/** The lines of the entry at `path`, if it starts a line of its own in a block. */
function entryAt(text: string, document: Document, path: YamlPath): EntryLines | undefined {
  const offset = keyAt(document, path)?.range?.[0];
  const parent = document.getIn(path.slice(0, -1), true);
  if (offset === undefined || !isMap(parent) || parent.flow) return undefined;
  const before = text.slice(0, offset).split('\n');
  const [lines, start, indent] = [text.split('\n'), before.length - 1, before.at(-1)?.length ?? 0];
  if (indentOf(lines[start] ?? '') !== indent) return undefined;
  const isInside = (line: string): boolean => indentOf(line) > indent || line.startsWith('- ', indent);
  const next = lines.findIndex((line, at) => at > start && !isFiller(line) && !isInside(line));
  const end = lines.findLastIndex((line, at) => (next < 0 || at < next) && !isFiller(line)) + 1;
  return { start, end, indent };
}

/** The empty place after the last entry of the map that would hold `path`. */
function placeFor(text: string, document: Document, path: YamlPath): EntryLines | undefined {
  const map = document.getIn(path.slice(0, -1), true);
  const key = isMap(map) && !map.has(path.at(-1)) ? map.items.at(-1)?.key : undefined;
  const last = isScalar(key) ? entryAt(text, document, [...path.slice(0, -1), String(key.value)]) : undefined;
  return last && { ...last, start: last.end };
}

/** Copies one entry's lines from `printed` into `text`: the innermost on `path` that makes both hold the same data. */
function copyEntry(text: string, printed: string, path: YamlPath): string {
  const [before, after] = [read(text), read(printed)];
  for (let depth = path.length; depth > 0; depth--) {
    const at = path.slice(0, depth);
    const old = entryAt(text, before, at) ?? placeFor(text, before, at);
    if (old === undefined) continue;
    const fresh = entryAt(printed, after, at) ?? { start: 0, end: 0, indent: 0 };
    const lines = printed.split('\n').slice(fresh.start, fresh.end);
    const moved = lines.map(
      (line) => line && ' '.repeat(old.indent) + line.slice(Math.min(fresh.indent, line.search(/\S|$/))),
    );
    const result = text
      .split('\n')
      .toSpliced(old.start, old.end - old.start, ...moved)
      .join('\n');
    const check = read(result);
    if (check.errors.length === 0 && isEqual(check.toJSON(), after.toJSON())) return result;
  }
  return printed;
}

function assertEditable(document: Document, path: YamlPath): void {
  const steps = path.map((_, depth) => document.getIn(path.slice(0, depth), true));
  const isAliased = steps.some((node) => isNode(node) && !isCollection(node) && !isScalar(node));
  const isMerged = (node: unknown, depth: number): boolean =>
    isMap(node) &&
    depth < path.length - 1 &&
    !node.has(path[depth]) &&
    node.items.some((pair) => isPair(pair) && String(pair.key) === '<<');
  if (document.errors.length === 0 && !isAliased && !steps.some(isMerged)) return;
  throw new Refused(
    'EDIT_AS_YAML',
    "A form can't edit this, because it may come from an anchor or the YAML has an error",
    {
      hint: 'Edit it in the YAML tab.',
    },
  );
}

/** The text with `value` at `path`. Undefined removes what is there. */
export function setValue(text: string, path: YamlPath, value: unknown): string {
  const document = read(text);
  assertEditable(document, path);
  if (value !== undefined) setAt(document, path, value);
  else if (document.hasIn(path)) document.deleteIn(path);
  else return text;
  return copyEntry(text, print(document), path);
}

/** The text with another name for the key at `path`. `name` must need no quotes. */
export function renameKey(text: string, path: YamlPath, name: string): string {
  const document = read(text);
  assertEditable(document, path);
  const [start, end] = keyAt(document, path)?.range ?? [];
  return start === undefined ? text : text.slice(0, start) + name + text.slice(end);
}
