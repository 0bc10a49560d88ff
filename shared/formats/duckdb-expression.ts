import type { DuckDb } from './duckdb.ts';
import { quoteText } from './duckdb-sql.ts';

type SyntaxTree = Record<string, unknown>;

interface Parsed {
  error_message?: string;
  statements?: { node: SyntaxTree }[];
}

/** A `condition` follows WHERE, `columns` follow SELECT, and a `value` is a single one of them. */
export type ExpressionKind = 'condition' | 'columns' | 'value';

const FORBIDDEN_CLASSES: Record<string, string> = {
  SUBQUERY: 'it holds a subquery',
  WINDOW: 'it holds a window function, which would see only some of the rows',
  PARAMETER: 'it holds a placeholder',
};

/** These take SQL as text, or reach outside the row. */
const FORBIDDEN_FUNCTIONS = /^(json_(de)?serialize_\w+|getenv|current_setting|write_log)$/i;

/**
 * Says why `text` is not plain SQL about one row, or nothing if it is. Text that passes can be put in a query
 * as it stands, followed by a line break to end any comment.
 */
export async function faultInExpression(db: DuckDb, text: string, kind: ExpressionKind): Promise<string | undefined> {
  const [start, clause] = kind === 'condition' ? ['SELECT 1 WHERE', 'where_clause'] : ['SELECT', 'select_list'];
  const { error_message, statements = [] } = await parse(db, `${start} ${text}\n`);
  if (error_message?.startsWith('Only SELECT') || statements.length > 1) return 'it holds a second statement';
  const node = statements[0]?.node;
  if (node === undefined) return error_message?.split('\n')[0] ?? 'it is empty';
  const plain = (await parse(db, `${start} 1`)).statements?.[0]?.node;
  if (outline(node, clause) !== outline(plain, clause)) return 'it holds a clause such as FROM, UNION or LIMIT';
  if (kind === 'value' && (node.select_list as unknown[]).length > 1) return 'it holds more than one value';
  return faultWithin(node[clause]);
}

async function parse(db: DuckDb, sql: string): Promise<Parsed> {
  const [[json] = []] = await db.all(`SELECT json_serialize_sql(${quoteText(sql)})`);
  return JSON.parse(json ?? '{}') as Parsed;
}

function outline(node: SyntaxTree | undefined, without: string): string {
  return JSON.stringify(node, (key, value) => (key === without || key.startsWith('query_location') ? 0 : value));
}

function faultWithin(tree: unknown): string | undefined {
  if (typeof tree !== 'object' || tree === null) return undefined;
  const { class: kind = '', function_name: called = '' } = tree as Record<string, string>;
  if (FORBIDDEN_FUNCTIONS.test(called)) return `it calls ${called}`;
  return FORBIDDEN_CLASSES[kind] ?? Object.values(tree).map(faultWithin).find(Boolean);
}
