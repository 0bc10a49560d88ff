import { Refused } from '../../base/errors.ts';
import type { Template } from '../model.ts';
import { parseTemplate, type Reference, textOf, type Variable, type Variables } from '../variables.ts';
import { likeEscaping, likePatterns } from './like.ts';
import type { SqlSyntax } from './syntax.ts';
import { badSql, isCode, SLOT, type SqlToken, type StringToken, sqlTokens, stringValue } from './tokens.ts';

interface NamedVariable extends Variable {
  name: string;
}

/**
 * Puts values into SQL as data: `${region}`, `'${region}'` and `'%${region}%'` all mean the value.
 * A variable in a comment is not filled in. The result may end in a line comment, as the template may.
 */
export function fillSql(template: Template, variables: Variables, syntax: SqlSyntax): string {
  const pieces = parseTemplate(template);
  const references = pieces.filter((piece) => typeof piece !== 'string');
  if (references.length === 0) return pieces.join('');
  if (template.includes(SLOT)) throw badSql('The SQL holds a NUL character', 'Remove it.');

  const tokens = sqlTokens(pieces.map((piece) => (typeof piece === 'string' ? piece : SLOT)).join(''), syntax);
  const values = new Map<SqlToken, NamedVariable[]>();
  for (const token of tokens) {
    const own = references.splice(0, token.text.split(SLOT).length - 1);
    const find = (reference: Reference): NamedVariable =>
      isCode(token) ? valueFor(reference, variables) : { name: reference.name, type: 'text', text: reference.name };
    values.set(token, own.map(find));
  }
  const clauses = escapeLikePatterns(tokens, values, syntax);

  let sql = '';
  let lastWasFilled = false;
  for (const token of tokens) {
    const own = values.get(token) ?? [];
    const text = own.length === 0 ? token.text : fillToken(token, own, syntax);
    const filled = own.length > 0 && (token.kind === 'string' || token.text === SLOT);
    // A literal must not run into its neighbour, and so become part of it.
    if ((filled || lastWasFilled) && /[\w'"&]$/.test(sql) && /^[\w'"]/.test(text)) sql += ' ';
    sql += text + (clauses.get(token) ?? '');
    lastWasFilled = filled;
  }
  return sql;
}

function badValue({ name, text }: NamedVariable, problem: string, hint: string): Refused {
  return new Refused('BAD_PARAMETER', `${name} is ${JSON.stringify(text)}, which ${problem}`, { hint });
}

function valueFor(reference: Reference, variables: Variables): NamedVariable {
  const text = textOf(reference, variables);
  const value = { name: reference.name, type: variables[reference.name]?.type ?? 'text', text };
  if (text.includes(SLOT)) throw badValue(value, "can't stand in SQL", 'Remove the NUL character.');
  return value;
}

/** Escapes the wildcards in `values`, in place. Returns the clauses to add, by the token that each follows. */
function escapeLikePatterns(
  tokens: SqlToken[],
  values: Map<SqlToken, NamedVariable[]>,
  syntax: SqlSyntax,
): Map<SqlToken | undefined, string> {
  const clauses = new Map<SqlToken | undefined, string>();
  for (const pattern of likePatterns(tokens)) {
    const literals = pattern.tokens.filter((token) => token.kind === 'string' || token.text === SLOT);
    const inside = literals.flatMap((token) => values.get(token) ?? []);
    const texts = inside.map((value) => value.text);
    const { protect, clause } = likeEscaping(pattern, texts, syntax);
    for (const value of inside) value.text = protect(value.text);
    clauses.set(pattern.tokens.at(-1), clause);
  }
  return clauses;
}

function fillSlots(text: string, values: NamedVariable[], write: (value: NamedVariable) => string): string {
  const written = values.map(write);
  return text.replaceAll(SLOT, () => written.shift() ?? '');
}

function fillToken(token: SqlToken, values: NamedVariable[], syntax: SqlSyntax): string {
  if (token.kind === 'comment') return fillSlots(token.text, values, (value) => value.name);
  if (token.kind === 'string') return fillString(token, values, syntax);
  if (token.text === SLOT) return fillSlots(token.text, values, (value) => literal(value, syntax));
  if (token.text.replaceAll(SLOT, '') === '') {
    throw badSql('The SQL has two variables with nothing between them', "Put them in one string: '${a}${b}'.");
  }
  return fillSlots(token.text, values, (value) => {
    const quotedDate = token.kind === 'name' && value.type === 'date' && /^[\w-]+$/.test(value.text);
    return quotedDate ? value.text : plain(value, 'a name');
  });
}

function literal(value: NamedVariable, syntax: SqlSyntax): string {
  const { type, text } = value;
  if (type !== 'number' && type !== 'boolean') return syntax.quoteText(text);
  if (type === 'boolean' && (text === 'true' || text === 'false')) return syntax.booleans[text];
  // After a minus, a bare negative number would start a comment.
  if (type === 'number' && /^-?\d+(\.\d+)?$/.test(text)) return text.startsWith('-') ? `(${text})` : text;
  throw badValue(value, `is not a ${type}`, type === 'number' ? 'Give plain digits.' : 'Give true or false.');
}

function plain(value: NamedVariable, place: string): string {
  if (/^\w+$/.test(value.text)) return value.text;
  throw badValue(
    value,
    `can't be part of ${place} in SQL`,
    `In ${place}, a value may hold only letters, digits and underscores. For a date, give a format: \${date:%Y%m%d}.`,
  );
}

function fillString(token: StringToken, values: NamedVariable[], syntax: SqlSyntax): string {
  const { form, opening, body, quote } = token;
  if (form.encoded) return fillSlots(token.text, values, (value) => plain(value, `a string that starts ${opening}`));
  if (form.escapes !== 'backslash') return syntax.quoteText(fillSlots(stringValue(token), values, ({ text }) => text));
  if (body.replaceAll('\\\\', '').includes(`\\${SLOT}`)) {
    throw badSql('The SQL has a backslash just before a variable, and it would escape the value', 'Write it twice.');
  }
  return opening + fillSlots(body, values, ({ text }) => syntax.escapeText(text, quote)) + quote;
}
