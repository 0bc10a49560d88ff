/**
 * Starts a statement. `named` is SQL for some tables' oids. `below` adds their partitions and children, and `tables`
 * their parents as well.
 */
export function withFamily(named: string[]): string {
  return `WITH RECURSIVE named (id) AS (VALUES ${named.map((oid) => `(${oid}::oid)`).join(', ')}),
    below AS (SELECT id FROM named UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = id),
    above AS (SELECT id FROM named UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = id),
    tables AS (SELECT id FROM below UNION SELECT id FROM above)`;
}
