import type { EdgeColumn, EdgeShape } from '../../../bookmarks/position.ts';
import type { SourceColumn } from '../../../connectors/databases/database.ts';
import type { RowsInput } from '../../../project/model.ts';
import { findColumn, type OpenedRows } from '../open-rows.ts';

/** The columns that a new edge's marks cover. `volatile` ones differ at every read, so they are left out. */
export function edgeShape(input: RowsInput, opened: OpenedRows, volatile: string[] = []): EdgeShape {
  const { compare, lookback } = input.bookmark ?? {};
  const source = opened.request.columns;
  const named = compare?.map((name) => findColumn(source, name));
  // An id that is never reused names its row, so an update to that row isn't mistaken for a late arrival.
  const byId = opened.neverTies && lookback === undefined;
  const passedOn = new Set(opened.columns.map(({ name }) => name));
  const usual = byId ? [] : source.filter(({ name }) => passedOn.has(name) && !volatile.includes(name));
  const columns = new Map([...(named ?? usual), ...opened.cursor].map((column) => [column.name, keptByEdge(column)]));
  const others = usual.filter(({ name }) => !opened.request.bookmarkColumns.includes(name));
  const key = named ?? (opened.primaryKey.length > 0 ? opened.primaryKey : likelyKey(others));
  return {
    columns: [...columns.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    identity: { key: key.map(keptByEdge), cursor: opened.cursor.map(keptByEdge) },
  };
}

/** With no key, the column most like one still tells apart many rows that share their bookmark values. */
function likelyKey(columns: SourceColumn[]): SourceColumn[] {
  const plain = columns.filter(({ type }) => type === 'integer' || type === 'text');
  const likeliest = plain.find(({ name }) => name.toLowerCase() === 'id') ?? plain[0];
  return likeliest === undefined ? [] : [likeliest];
}

export function keptByEdge({ name, type, nativeType }: SourceColumn): EdgeColumn {
  return { name, type, nativeType };
}

/** Whether a column is sure to give the same text for its values as before, so that their fingerprints still match. */
export function hasSameText(then: EdgeColumn, now: EdgeColumn): boolean {
  if (then.type !== now.type) return false;
  if (then.nativeType === undefined || then.nativeType === now.nativeType || now.type === 'integer') return true;
  return [then, now].every(({ nativeType = '' }) => /^(text|character varying|n?varchar)/.test(nativeType));
}
