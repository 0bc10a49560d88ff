import { afterString, depthChange } from '../../base/split-json.ts';
import { QUOTE } from '../read/ascii.ts';
import type { Problem } from '../read/fault.ts';
import { MOST_NESTING } from '../read/limits.ts';

const ESCAPES = /\\u(d[89ab]..)\\ud[c-f]..|\\u(d[89a-f]..)|\\./gi;

/** Parsing only checks the syntax here. Its result is dropped, since its numbers are rounded. */
export function jsonProblem(text: string): Problem | undefined {
  if (text.length > MOST_NESTING * 2 && nestsTooDeep(text)) {
    return { reason: `is nested deeper than the limit of ${MOST_NESTING}`, hint: 'Have it written flatter.' };
  }
  try {
    JSON.parse(text);
  } catch {
    if (holdsNotFinite(text))
      return { reason: 'is not valid JSON', hint: 'To keep NaN or Infinity, declare it as text.' };
    const hint = 'Correct it. JSON has no comments, single quotes, or commas before a closing bracket.';
    return { reason: 'is not valid JSON', hint };
  }
  if (!text.includes('\\u') || ![...text.matchAll(ESCAPES)].some((found) => found[2] !== undefined)) return undefined;
  return { reason: 'holds half of a Unicode character (a lone surrogate)', hint: 'Correct the \\u escape.' };
}

/** As `jsonProblem`, but NaN and Infinity may stand for numbers, as Python writes them. */
export function recordTextProblem(text: string): Problem | undefined {
  return jsonProblem(text) && jsonProblem(withoutNotFinite(text));
}

export function holdsNotFinite(value: string): boolean {
  return (value.includes('NaN') || value.includes('Infinity')) && withoutNotFinite(value) !== value;
}

function withoutNotFinite(text: string): string {
  return replaceOutsideStrings(text, /NaN|-?Infinity/g, ' null ');
}

/** A list or object on one line, with its numbers untouched. */
export function compact(value: string): string {
  return /\s/.test(value) ? replaceOutsideStrings(value, /\s+/g, '') : value;
}

function replaceOutsideStrings(value: string, pattern: RegExp, replacement: string): string {
  let [result, at] = ['', 0];
  for (let quote = value.indexOf('"'); quote >= 0; quote = value.indexOf('"', at)) {
    result += value.slice(at, quote).replace(pattern, replacement);
    at = afterString(value, quote);
    result += value.slice(quote, at);
  }
  return result + value.slice(at).replace(pattern, replacement);
}

function nestsTooDeep(text: string): boolean {
  for (let at = 0, depth = 0; at < text.length; ) {
    const code = text.charCodeAt(at);
    depth += depthChange(code);
    if (depth > MOST_NESTING) return true;
    at = code === QUOTE ? afterString(text, at) : at + 1;
  }
  return false;
}
