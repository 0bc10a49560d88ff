import { escapeRegExp } from 'es-toolkit';
import picomatch from 'picomatch';
import { Refused } from '../base/errors.ts';
import { own } from '../base/maps.ts';
import type { Values } from '../base/scope.ts';
import { dateFrom, datePattern } from './date-pattern.ts';
import type { FilesInput, Pipeline, Template } from './model.ts';
import { valueProblem } from './parameters.ts';
import { passedOverBy } from './passed-over.ts';
import { fill, fillPath, parseTemplate, type Reference, textOf, type Variables } from './variables.ts';

const LONGEST_PATTERN = 4096;

/** Gives the regular expression that stands for a variable. */
type ReferencePattern = (reference: Reference) => string;

interface PathMatch {
  parameters: Values;
  date?: string;
}

/** A file that is probably still being written, or is hidden. */
export function isTemporaryName(path: string): boolean {
  return /(^|\/)\.|\.(part|filepart|tmp)$/i.test(path);
}

/** Whether the input's `file` or `pattern` takes a path. Temporary names are the caller's to leave out. */
export function fileMatcher(
  input: Pick<FilesInput, 'file' | 'pattern'>,
  variables: Variables,
): (pathBelowFolder: string) => boolean {
  if (input.file !== undefined) {
    const file = fillPath(input.file, variables);
    return (path) => path === file;
  }
  const isPassedOver = passedOverBy(input.pattern);
  if (input.pattern === undefined) return (path) => !isPassedOver(path);
  // Refuses a value that would add a folder.
  fillPath(input.pattern, variables);
  const source = globSource(input.pattern, (reference) => escapeRegExp(textOf(reference, variables)));
  const pattern = new RegExp(`^${source}$`, 's');
  return (path) => pattern.test(path) && !isPassedOver(path);
}

/**
 * The values under which the input would read `path`, which starts at the connection's root. Variables in `fixed`
 * must match as they are, and are not returned. Undefined if the input would never read it.
 */
export function matchPath(
  pipeline: Pipeline,
  input: FilesInput,
  path: string,
  fixed: Variables,
): PathMatch | undefined {
  return pathMatcher(pipeline, input, fixed)(path);
}

/** `matchPath`, for many paths. */
export function pathMatcher(
  pipeline: Pipeline,
  input: FilesInput,
  fixed: Variables,
): (path: string) => PathMatch | undefined {
  const open: Reference[] = [];
  const slot: ReferencePattern = (reference) => {
    if (Object.hasOwn(fixed, reference.name)) return escapeRegExp(textOf(reference, fixed));
    return `(?<v${open.push(reference) - 1}>${valuePattern(pipeline, reference)})`;
  };
  const folder = pathSource(input.folder, slot);
  const below = input.file === undefined ? globSource(input.pattern ?? '**', slot) : pathSource(input.file, slot);
  const whole = new RegExp(`^${folder}${folder === '' ? '' : '/'}(?<below>${below})$`, 's');
  const isPassedOver = passedOverBy(input.file ?? input.pattern);
  return (path) => {
    const groups = whole.exec(path)?.groups;
    if (!groups?.below || isTemporaryName(groups.below)) return undefined;
    if (input.file === undefined && isPassedOver(groups.below)) return undefined;
    const found = open.map((reference, index) => ({ ...reference, text: groups[`v${index}`] }));
    // A recycle bin beside the folders of the values is no value.
    return found.some(({ text }) => isPassedOver(`${text}/`)) ? undefined : valuesIn(pipeline, found);
  };
}

function valuesIn(pipeline: Pipeline, found: (Reference & { text?: string })[]): PathMatch | undefined {
  const result: PathMatch = { parameters: {} };
  for (const name of new Set(found.map((reference) => reference.name))) {
    const parameter = name === 'date' ? { type: 'date' as const } : own(pipeline.parameters, name);
    const written = found.flatMap(({ name: other, format = '%F', text }) =>
      other === name && text !== undefined ? [{ format, text }] : [],
    );
    if (parameter === undefined || written.length === 0) continue;
    // Without a year the path names no day, and the run's own is used.
    if (parameter.type === 'date' && !written.some(({ format }) => /%[YyFs]/.test(format))) continue;
    const value = parameter.type === 'date' ? dateFrom(written) : onlyValue(written.map(({ text }) => text));
    if (value === undefined || valueProblem(parameter, value) !== undefined) return undefined;
    if (name === 'date') result.date = value;
    else result.parameters[name] = value;
  }
  return result;
}

/** The one value that all of the texts give, if it is one that may stand in a path. */
function onlyValue([first = '', ...others]: string[]): string | undefined {
  return others.every((other) => other === first) && !/^\.{0,2}$|[\\\p{Cc}]/u.test(first) ? first : undefined;
}

function valuePattern(pipeline: Pipeline, { name, format }: Reference): string {
  const parameter = own(pipeline.parameters, name);
  if (format !== undefined || name === 'date' || parameter?.type === 'date') return datePattern(format ?? '%F');
  if (parameter?.choices === undefined) return '[^/]+?';
  const longestFirst = parameter.choices.toSorted((a, b) => b.length - a.length);
  return longestFirst.map(escapeRegExp).join('|');
}

function pathSource(template: Template, slot: ReferencePattern): string {
  const segments = template.split('/').filter((segment) => segment !== '' && segment !== '.');
  return parseTemplate(segments.join('/'))
    .map((piece) => (typeof piece === 'string' ? escapeRegExp(piece) : slot(piece)))
    .join('');
}

/** The glob is compiled with a plain word for each variable, so no value is ever read as glob syntax. */
function globSource(pattern: Template, slot: ReferencePattern): string {
  const references: Reference[] = [];
  const marked = parseTemplate(pattern.replace(/^(\.?\/)+/, ''))
    .map((piece) => (typeof piece === 'string' ? piece : `DOGEARSLOT${references.push(piece) - 1}X`))
    .join('');
  // Outside an extended glob, brackets are part of a name, as in "report (1).csv".
  const glob = /[@!+?*]\(/.test(marked) ? marked : marked.replace(/(?<!\\)[()|]/g, '\\$&');
  if (glob === '' || glob.length > LONGEST_PATTERN) {
    throw new Refused('BAD_PATH', 'The pattern names no file, or is too long', { hint: 'Write it like "**/*.csv".' });
  }
  const { source } = picomatch.makeRe(glob, { dot: true, windows: false });
  return `(?:${source.slice(1)})`
    .replace(/^\(\?:\(\?!\^/, '(?:(?!')
    .replace(/DOGEARSLOT(\d+)X/g, (word, index: string) => {
      const reference = references[Number(index)];
      return reference === undefined ? word : `(?:${slot(reference)})`;
    });
}

/** A path that the input would take, for asking whether it would also take a copy of it made elsewhere. */
export function examplePath(input: FilesInput, variables: Variables): string {
  return fill(input.file ?? input.pattern ?? 'x', variables)
    .replaceAll('**/', '')
    .replace(/\{([^,}]*)[^}]*\}|\[(.)[^\]]*\]/g, '$1$2')
    .replace(/[*?]+/g, 'x');
}
