import type { Template } from '../model.ts';
import { parseTemplate } from '../variables.ts';
import type { SqlSyntax } from './syntax.ts';
import { isCode, SLOT, sqlTokens } from './tokens.ts';

/** A word or operator in upper case, or a pair of brackets with what it holds. */
interface Term {
  text: string;
  /** The variables that stand in it. */
  names: string[];
  inner?: Term[];
}

/** A stretch that holds at most one comparison, with the word that it comes after. */
interface Clause {
  after: string;
  terms: Term[];
}

type Test = 'equal' | 'unequal' | 'other';

/** What a variable's value meets in the SQL. */
export interface SqlComparison {
  name: string;
  test: Test;
}

const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}', CASE: 'END' };
const SEPARATOR = /^(,|AND|OR|XOR|SELECT|FROM|JOIN|ON|WHERE|HAVING|QUALIFY|GROUP|ORDER|UNION|WHEN|THEN|ELSE)$/;
const EQUALS = /^(=|==|<=>|IN|IS|I?LIKE|GLOB|MEMBER|@>|<@|&&)$/;
const OTHER_TEST = /^(<|>|<=|>=|BETWEEN|LIMIT|OFFSET|FETCH|TOP)$/;
const SEARCH_FUNCTION = /^((LIST_|ARRAY_|JSON_)?(CONTAINS|HAS|POSITION)|FIND_IN_SET|FIELD|DECODE|NULLIF)$/;
const OPERATOR = /^(<=>?|>=|<>|!=|==|=>|@>|<@|&&|<<|[-#]?>>|[-#]>)$/;

/**
 * For each place where a variable stands, the nearest comparison around it, seen through casts, functions, arithmetic
 * and brackets. A column that is selected from a variable counts as the variable, in that SQL and in what follows it.
 * A variable in a table's name, or in the arguments of a function that stands for a table, counts as equality.
 */
export function comparisonsIn(chain: { template: Template; syntax: SqlSyntax }[]): SqlComparison[] {
  const found: SqlComparison[] = [];
  const aliases = new Map<string, string[]>();

  /** Gives the variables that meet no comparison within these terms. */
  function visit(terms: Term[], { opener = '', isNegated = false }): string[] {
    const clauses = clausesOf(terms);
    const isSimpleCase = opener === 'CASE' && (clauses[0]?.terms.length ?? 0) > 0;
    return clauses.flatMap(({ after, terms: clause }, index) => {
      const negated = isNegated !== (clause[0]?.text === 'NOT');
      const namesByTerm = clause.map((term, at) => {
        if (term.inner === undefined) return [...term.names, ...(aliases.get(columnName(term)) ?? [])];
        const names = visit(term.inner, { opener: term.text, isNegated: negated });
        if (!SEARCH_FUNCTION.test(clause[at - 1]?.text ?? '')) return names;
        found.push(...names.map((name): SqlComparison => ({ name, test: 'equal' })));
        return [];
      });
      const names = namesByTerm.flat();
      const isCaseValue = isSimpleCase && (after === '' || after === 'WHEN');
      const test = isCaseValue || namesTable(clauses, index) ? 'equal' : testIn(clause, negated);
      const alias = clause.at(-2)?.text === 'AS' ? clause.at(-1) : undefined;
      if (test === undefined && alias?.names.length === 0 && alias.inner === undefined && opener !== 'CAST')
        aliases.set(columnName(alias), names);
      if (test === undefined) return names;
      const bothEnds = atBothEnds(clause, namesByTerm);
      found.push(...names.map((name): SqlComparison => ({ name, test: bothEnds.includes(name) ? 'equal' : test })));
      return [];
    });
  }

  for (const { template, syntax } of chain) visit(termsOf(template, syntax), {});
  return found;
}

function columnName({ text }: Term): string {
  return text.replace(/^.*\./, '').replace(/["`[\]]/g, '');
}

function testIn(clause: Term[], isNegated: boolean): Test | undefined {
  const words = clause.map(({ text }) => text).filter((text, at) => at > 0 || text !== 'NOT');
  const operator = words.find((word) => EQUALS.test(word) || OTHER_TEST.test(word) || /^(<>|!=)$/.test(word));
  if (operator === undefined) return undefined;
  if (OTHER_TEST.test(operator)) return 'other';
  const denials = words.filter((word) => /^(NOT|DISTINCT|<>|!=)$/.test(word)).length;
  // Brackets after NOT may hold more than this test, so equality within them stays equality.
  return denials % 2 === 0 || isNegated ? 'equal' : 'unequal';
}

/** The variables on both sides of the AND of a BETWEEN. */
function atBothEnds(clause: Term[], namesByTerm: string[][]): string[] {
  const and = clause.findIndex(({ text }) => text === 'AND');
  const upper = and < 0 ? [] : namesByTerm.slice(and).flat();
  return namesByTerm.slice(0, and).flatMap((names) => names.filter((name) => upper.includes(name)));
}

/** Whether a clause is an item of a SELECT's FROM, other than a subquery. */
function namesTable(clauses: Clause[], index: number): boolean {
  const words = clauses.slice(0, index + 1).map(({ after }) => after);
  const part = words.findLast((word) => !/^(,|JOIN|ON|AND|OR)$/.test(word));
  const first = clauses[index]?.terms.find(({ text }) => text !== 'LATERAL');
  const isItem = /^(FROM|JOIN|,)$/.test(words.at(-1) ?? '');
  return isItem && part === 'FROM' && words.includes('SELECT') && first?.inner === undefined;
}

function clausesOf(terms: Term[]): Clause[] {
  let clause: Clause = { after: '', terms: [] };
  const clauses = [clause];
  for (const term of terms) {
    const last = clause.terms.findLast(({ text }) => text === 'BETWEEN' || text === 'AND');
    const continues =
      (term.text === 'AND' && last?.text === 'BETWEEN') ||
      (term.text === 'FROM' && clause.terms.at(-1)?.text === 'DISTINCT');
    const isLimit = /^(LIMIT|OFFSET|FETCH)$/.test(term.text);
    if (isLimit || (SEPARATOR.test(term.text) && !continues)) {
      clause = { after: term.text, terms: isLimit ? [term] : [] };
      clauses.push(clause);
    } else clause.terms.push(term);
  }
  return clauses;
}

function termsOf(template: Template, syntax: SqlSyntax): Term[] {
  const pieces = parseTemplate(template);
  const references = pieces.filter((piece) => typeof piece !== 'string');
  const root = { text: '', names: [], inner: [] as Term[] };
  const open = [root];
  for (const token of sqlTokens(pieces.map((piece) => (typeof piece === 'string' ? piece : SLOT)).join(''), syntax)) {
    const names = references.splice(0, token.text.split(SLOT).length - 1).map(({ name }) => name);
    if (!isCode(token)) continue;
    const text = token.kind === 'string' ? "''" : token.text.toUpperCase();
    const group = open.at(-1) ?? root;
    const last = group.inner.at(-1);
    if (Object.hasOwn(CLOSERS, text)) {
      const opened = { text: last?.text.endsWith('CAST') && text === '(' ? 'CAST' : text, names: [], inner: [] };
      group.inner.push(opened);
      open.push(opened);
    } else if (text === (group.text === 'CAST' ? ')' : CLOSERS[group.text])) open.pop();
    else if (last !== undefined && OPERATOR.test(last.text + text)) last.text += text;
    else group.inner.push({ text, names });
  }
  return root.inner;
}
