import { Refused } from '../../base/errors.ts';
import type { SqlSyntax } from './syntax.ts';
import { isCode, type SqlToken, stringValue } from './tokens.ts';

/** The tokens that make up the pattern after a LIKE, such as `'%' || x || '%'` or `lower('a%')`. */
export interface LikePattern {
  tokens: SqlToken[];
  /** The character that the SQL's own ESCAPE clause names. */
  escape?: string;
}

const JOINERS = ['||', '+', '::'];
const ESCAPES = [...'\\!^~#|@'];

export function likePatterns(tokens: SqlToken[]): LikePattern[] {
  const code = tokens.filter(isCode);
  return code.flatMap((token, index) => {
    if (!/^i?like$/i.test(token.text)) return [];
    const rest = code.slice(index + 1);
    const pattern = rest.slice(0, expressionLength(rest));
    // The values in a subquery choose the pattern. They are not part of it.
    if (pattern.some(({ text }) => /^select$/i.test(text))) return [];
    const [keyword, character] = rest.slice(pattern.length);
    if (!/^escape$/i.test(keyword?.text ?? '')) return [{ tokens: pattern }];
    return [{ tokens: pattern, escape: character?.kind === 'string' ? stringValue(character) : '' }];
  });
}

function expressionLength(tokens: SqlToken[]): number {
  let depth = 0;
  let wantsOperand = true;
  for (const [index, { kind, text }] of tokens.entries()) {
    if (text === '(' || text === '[') depth++;
    else if (depth > 0) depth -= text === ')' || text === ']' ? 1 : 0;
    else if (!JOINERS.includes(text) && (kind === 'symbol' || (kind === 'word' && !wantsOperand))) return index;
    wantsOperand = JOINERS.includes(text) || /^binary$|\.$/i.test(text);
  }
  return tokens.length;
}

/** How to make these values match only themselves, and the clause to add after the pattern, if it needs one. */
export function likeEscaping(
  pattern: LikePattern,
  values: string[],
  syntax: SqlSyntax,
): { protect(value: string): string; clause: string } {
  const given = pattern.escape ?? syntax.like.escape;
  const special = [...syntax.like.wildcards, ...(given ?? '')];
  if (!values.some((value) => special.some((character) => value.includes(character)))) {
    return { protect: (value) => value, clause: '' };
  }
  const mark = given ?? ESCAPES.find((candidate) => pattern.tokens.every(({ text }) => !text.includes(candidate)));
  if (mark === undefined || mark === '') {
    throw new Refused('BAD_PARAMETER', "A value in a LIKE pattern holds a wildcard, and the pattern can't escape it", {
      hint: "Add an ESCAPE clause that names a character, such as ESCAPE '!'.",
    });
  }
  const escaped = (character: string): string =>
    character === mark || special.includes(character) ? mark + character : character;
  return {
    protect: (value) => [...value].map(escaped).join(''),
    clause: given === undefined ? ` ESCAPE ${syntax.quoteText(mark)}` : '',
  };
}
