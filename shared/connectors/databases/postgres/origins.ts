import { sqlSyntax } from '../../../project/sql/syntax.ts';
import { sqlTokens } from '../../../project/sql/tokens.ts';
import type { Relation } from '../database.ts';
import { relationSql } from '../relation-sql.ts';
import type { NamedTable } from '../sql-system.ts';
import type { PostgresSession } from './session.ts';

const syntax = sqlSyntax.postgres;

/** A column of a table, from which a view or query takes its values. */
export interface PostgresOrigin {
  table: NamedTable;
  column: string;
  /** Whether the values arrive unchanged. */
  exact: boolean;
}

interface PlanNode {
  Output?: string[];
  Plans?: PlanNode[];
  Alias?: string;
  Schema?: string;
  'Relation Name'?: string;
  'Parent Relationship'?: string;
}

const NAME = '"(?:[^"]|"")+"|[\\p{L}_][\\p{L}\\d_$]*';
const REFERENCE = `(?:(${NAME})\\.)?(${NAME})`;

/** The planner sees through views, aliases and unions, and needs no grant on what lies behind them. */
export async function originsOf(
  session: PostgresSession,
  relation: Relation,
  column: string,
): Promise<PostgresOrigin[]> {
  const select = `SELECT t.${syntax.quoteName(column)} FROM ${relationSql(relation, syntax)}`;
  const [[json] = []] = await session.rows(`EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) ${select}`);
  const [{ Plan: plan }] = JSON.parse(String(json)) as [{ Plan: PlanNode }];
  const all = nodesIn(plan);
  // Above a union, the plan names only the first branch's column.
  const unions = all.filter((node) => node.Output === undefined);
  const expressions = outputsAt(plan, 0).flatMap((expression) => [
    expression,
    ...unions.flatMap((union) => outputsAt(union, branchesOf(union)[0]?.Output?.indexOf(expression) ?? -1)),
  ]);
  return [...new Set(expressions)].flatMap((expression) => originsIn(expression, all));
}

function nodesIn(node: PlanNode): PlanNode[] {
  return [node, ...(node.Plans ?? []).flatMap(nodesIn)];
}

function unquoted(name: string): string {
  return name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name;
}

function branchesOf(node: PlanNode): PlanNode[] {
  return (node.Plans ?? []).filter((child) => !child['Parent Relationship']?.endsWith('Plan'));
}

/** A union lists no output of its own, so each of its branches is asked. */
function outputsAt(node: PlanNode, place: number): string[] {
  if (node.Output === undefined) return branchesOf(node).flatMap((branch) => outputsAt(branch, place));
  return node.Output.filter((_, index) => index === place);
}

function originsIn(expression: string, all: PlanNode[]): PostgresOrigin[] {
  const exact = new RegExp(`^${REFERENCE}$`, 'u').test(expression);
  const code = sqlTokens(expression, syntax).map(({ kind, text }) => (kind === 'string' ? ' ' : text));
  return [...code.join('').matchAll(new RegExp(REFERENCE, 'gu'))].flatMap(([, alias, name = '']) => {
    const scans = all.filter(
      (one) => one.Alias !== undefined && (alias === undefined || one.Alias === unquoted(alias)),
    );
    const direct = scans.flatMap((scan) => scanned(scan, unquoted(name), exact));
    // The plan doesn't say which column of a subquery is which, so the name has to do.
    return direct.length > 0 ? direct : all.flatMap((scan) => scanned(scan, unquoted(name), false));
  });
}

function scanned(
  { Schema: schema, 'Relation Name': table }: PlanNode,
  column: string,
  exact: boolean,
): PostgresOrigin[] {
  return table === undefined ? [] : [{ table: { schema, table }, column, exact }];
}
