import { escapeRegExp } from 'es-toolkit';
import { sqlSyntax } from '../../../project/sql/syntax.ts';
import type { BlindSpot, Relation, SourceColumn } from '../database.ts';
import { relationSql } from '../relation-sql.ts';
import { blind, type Sight } from '../sight.ts';
import type { NamedTable } from '../sql-system.ts';
import { withFamily } from './family.ts';
import { originsOf } from './origins.ts';
import type { PostgresSession } from './session.ts';

const syntax = sqlSyntax.postgres;

interface Sequence {
  oid: string;
  name: string;
  /** A restart gives a sequence a new file. */
  file: string;
  step: string;
  cached: boolean;
  cycles: boolean;
  readable: boolean;
  /** Whether it is the column's identity or its whole default, and not just named by an expression or a function. */
  direct: boolean;
}

/** How one column of some tables is filled. */
interface Filling {
  standby: boolean;
  /** pg_class's, of the tables and all their partitions. */
  kinds: string[];
  subscribed: boolean;
  triggered: boolean;
  sequences: Sequence[];
}

export async function postgresSight(
  session: PostgresSession,
  relation: Relation,
  column: SourceColumn,
): Promise<Sight> {
  const own = 'table' in relation ? await fillingOf(session, [relation], column.name) : undefined;
  const derived = own === undefined || own.kinds.includes('v');
  const { fillings, exact } = derived
    ? await fillingsBehind(session, relation, column.name)
    : { fillings: [own], exact: true };
  const sequences = fillings.flatMap((filling) => filling.sequences);
  const cached = sequences.find((sequence) => sequence.cached);
  const [filling] = fillings;
  const only = exact && sequences.length === 1 && column.kind === 'number' && !filling?.triggered;
  const sequence = only ? sequences.find(({ direct, step }) => direct && !step.startsWith('-')) : undefined;
  const unseen = (cached && stocked(cached)) ?? (derived ? blind.derived : writtenElsewhere(session, own));
  if (filling === undefined || sequence === undefined) return { blindSpot: unseen ?? blind.stamped(column.name) };

  const live = sequence.readable && writtenElsewhere(session, filling) === undefined;
  const { next, outrun = false } = live ? await nextOf(session, relation, column, sequence) : {};
  // An application that takes one value in every 50 hands out those in between by itself.
  const stamped = outrun || sequence.step !== '1' || sequence.cycles;
  return {
    blindSpot: unseen ?? (stamped ? blind.stamped(column.name) : undefined),
    counter: { [outrun ? 'outrun' : 'next']: next, birth: `${sequence.oid}/${sequence.file}` },
  };
}

function stocked({ name }: Sequence): BlindSpot {
  return {
    reason: `the sequence ${name} hands each session a stock of ids, so a small id may turn up long after a large one`,
    hint: `Run ALTER SEQUENCE ${name} CACHE 1;`,
    unbounded: true,
  };
}

function writtenElsewhere(session: PostgresSession, { standby, kinds, subscribed }: Filling): BlindSpot | undefined {
  if (standby) return blind.replica(session.name);
  if (subscribed) return { reason: 'the table is filled by replication', hint: 'Read from the publisher.' };
  if (kinds.includes('f')) {
    return { reason: 'a foreign table is written on another server', hint: 'Read from that server.' };
  }
  return kinds.length > 0 && kinds.every((kind) => kind === 'r' || kind === 'p') ? undefined : blind.derived;
}

async function fillingsBehind(
  session: PostgresSession,
  relation: Relation,
  column: string,
): Promise<{ fillings: Filling[]; exact: boolean }> {
  const origins = await originsOf(session, relation, column);
  const fillings: Filling[] = [];
  for (const name of new Set(origins.map((origin) => origin.column))) {
    const tables = origins.filter((origin) => origin.column === name).map(({ table }) => table);
    fillings.push(await fillingOf(session, tables, name));
  }
  return { fillings, exact: fillings.length === 1 && origins.every(({ exact }) => exact) };
}

/** `to_regclass` refuses a schema that the user may not use, as the one behind a view often is. */
function oidSql({ schema, table }: NamedTable): string {
  if (schema === undefined) return `to_regclass(${syntax.quoteText(syntax.quoteName(table))})`;
  return `(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relname = ${syntax.quoteText(table)}::name AND nspname = ${syntax.quoteText(schema)}::name)`;
}

/** A function's body records no dependencies, so a sequence that it uses is known only by its name. */
async function fillingOf(session: PostgresSession, tables: NamedTable[], column: string): Promise<Filling> {
  const field = `new\\."?${escapeRegExp(column)}\\M"?`;
  const assigns = syntax.quoteText(
    `(^|;|\\m(begin|then|else|loop))(\\s|--[^\\n]*)*${field}\\s*:?=|\\minto\\s+${field}`,
  );
  const [[json] = []] = await session.rows(`${withFamily(tables.map(oidSql))},
    columns AS (
      SELECT attrelid, attnum, attidentity, d.oid AS default_id, pg_get_expr(adbin, adrelid) AS expression
      FROM pg_attribute LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
      WHERE attrelid = ANY (ARRAY(SELECT id FROM tables)) AND attname = ${syntax.quoteText(column)}::name),
    needs AS (
      SELECT refclassid, refobjid, expression FROM columns
      JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = default_id),
    triggers (code) AS (
      SELECT prosrc || ' ' || replace(encode(tgargs, 'escape'), '\\000', ' ')
      FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
      WHERE tgrelid = ANY (ARRAY(SELECT id FROM tables)) AND tgtype & 3 = 3 AND tgenabled <> 'D'
        AND (prosrc ~* ${assigns} OR ${syntax.quoteText(column)} = ANY (string_to_array(encode(tgargs, 'escape'), '\\000')))),
    code AS (
      SELECT code FROM triggers
      UNION ALL SELECT expression FROM columns WHERE expression LIKE '%::text%'
      UNION ALL SELECT pg_get_functiondef(refobjid) FROM needs WHERE refclassid = 'pg_proc'::regclass),
    used (id, direct) AS (
      SELECT objid, true FROM columns JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid
        AND refobjsubid = attnum AND classid = 'pg_class'::regclass AND deptype = 'i'
      UNION ALL
      SELECT refobjid, expression ~ '^nextval\\(''[^'']*''::regclass\\)$' FROM needs WHERE refclassid = 'pg_class'::regclass
      UNION ALL
      SELECT seqrelid, false FROM code, pg_sequence WHERE seqcache > 1 AND
        (SELECT lower(relname) FROM pg_class WHERE oid = seqrelid) = ANY (regexp_split_to_array(lower(code), '[^\\w$]+')))
    SELECT json_build_object(
      'standby', pg_is_in_recovery(),
      'kinds', ARRAY(SELECT relkind FROM pg_class WHERE oid = ANY (ARRAY(SELECT id FROM below))),
      'subscribed', EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid IN (SELECT id FROM tables))
        OR EXISTS (SELECT FROM pg_replication_origin WHERE roname !~ '^pg_\\d'),
      'triggered', EXISTS (SELECT FROM triggers),
      'sequences', ARRAY(
        SELECT json_build_object('oid', id::text, 'name', id::regclass::text, 'file', pg_relation_filenode(id)::text,
          'step', seqincrement::text, 'cached', seqcache > 1, 'cycles', seqcycle, 'direct', direct,
          'readable', has_sequence_privilege(id, 'SELECT, USAGE'))
        FROM (SELECT id, bool_and(direct) AS direct FROM used GROUP BY id) AS used JOIN pg_sequence ON seqrelid = id))`);
  const filling = JSON.parse(String(json)) as Filling;
  if (filling.kinds.includes('m')) filling.sequences.push(...(await cachedBehindCopies(session, tables, column)));
  return filling;
}

/** The planner doesn't look behind a materialized view, so its column is taken for those of the same name there. */
async function cachedBehindCopies(session: PostgresSession, copies: NamedTable[], column: string): Promise<Sequence[]> {
  const found = await session.rows(`WITH RECURSIVE behind (id) AS (
      SELECT unnest(ARRAY[${copies.map(oidSql).join(', ')}]::oid[])
      UNION SELECT refobjid FROM behind JOIN pg_rewrite r ON ev_class = id
        JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass)
    SELECT nspname, relname FROM behind JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p')`);
  const tables = found.map(([schema, table]) => ({ schema: String(schema), table: String(table) }));
  const { sequences = [] } = tables.length === 0 ? {} : await fillingOf(session, tables, column);
  return sequences.filter(({ cached }) => cached).map((sequence) => ({ ...sequence, direct: false }));
}

/**
 * `outrun`: a row holds a value that the sequence has yet to reach, so something else fills the column. The rows are
 * those of the statement's start, and the sequence is read after that.
 */
async function nextOf(
  session: PostgresSession,
  relation: Relation,
  { name }: SourceColumn,
  { oid, step }: Sequence,
): Promise<{ next?: string; outrun?: boolean }> {
  const column = `t.${syntax.quoteName(name)}`;
  const [[last, beyond] = []] = await session.rows(`
    SELECT last, (SELECT max(${column}) FROM ${relationSql(relation, syntax)}
      WHERE ${column} > coalesce(last, -9223372036854775807))
    FROM pg_sequence_last_value(${oid}::oid) AS last`);
  return { next: last == null ? undefined : String(BigInt(last) + BigInt(step)), outrun: beyond != null };
}
