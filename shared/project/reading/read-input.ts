import type { z } from 'zod';
import type { ColumnType } from '../../base/columns.ts';
import { isMap } from '../../base/maps.ts';
import { nextWindow } from '../../bookmarks/windows.ts';
import type { ConnectionKind } from '../connection-kinds.ts';
import type { FilesInput, Input, LogInput, RowsBookmark, RowsInput, WindowInput } from '../model.ts';
import { inputSchemas, rowsBookmark } from '../schema/inputs.ts';
import { inputSchemaName } from '../schema/node-schemas.ts';
import type { Place } from './findings.ts';
import { httpSource } from './read-http.ts';
import { readLookback } from './read-lookback.ts';
import { validate } from './validate.ts';

type Kind = keyof typeof inputSchemas;
type Written<Of extends Kind> = z.output<(typeof inputSchemas)[Of]>;
type Types = Record<string, ColumnType>;

const FIRST_INSTANT = '1970-01-01T00:00:00.000Z';

export function readInput(
  name: string,
  raw: unknown,
  given: ConnectionKind | undefined,
  place: Place,
): Input | undefined {
  const kind = inputSchemaName(raw, given);
  const read = <Of extends Kind>(of: Of): Written<Of> | undefined =>
    validate(inputSchemas[of], raw, place) as Written<Of> | undefined;
  if (kind === 'rows') {
    const written = read(kind);
    const followsLog = isMap(raw) && isMap(raw.bookmark) && raw.bookmark.log === true;
    return (
      written &&
      (followsLog
        ? logInput(name, written, Object.keys(raw.bookmark as object), place)
        : rowsInput(name, written, place))
    );
  }
  if (kind === 'files') {
    const written = read(kind);
    return written && filesInput(name, written, place);
  }
  const written = read(kind);
  if (isMap(raw) && raw.catchUp !== undefined) {
    const hint = "Remove it. An API input reads only the run's own ${date}.";
    place.key('catchUp').warn('NO_EFFECT', 'has "catchUp", which does nothing for an API input', hint);
  }
  return written && windowInput(name, written, place);
}

function common(
  name: string,
  written: Written<Kind>,
): Pick<Input, 'name' | 'connection' | 'formerly' | 'exclude' | 'catchUp'> {
  const { connection, formerly = [], exclude = [], catchUp } = written;
  return { name, connection, formerly, exclude, catchUp };
}

function rowsInput(name: string, written: Written<'rows'>, place: Place): RowsInput {
  const { schema, table, query, bookmark } = written;
  if (table === undefined && query === undefined) place.lacks('"table" or "query"', 'Add one of them.');
  if (query !== undefined && (table ?? schema) !== undefined) {
    const other = table === undefined ? 'schema' : 'table';
    place.key(other).error('CONFLICTING_SETTINGS', `has both "query" and "${other}"`, 'Remove one of them.');
  }
  const settings = bookmark === true ? rowsBookmark.parse({}) : bookmark || undefined;
  return {
    ...common(name, written),
    kind: 'rows',
    schema,
    table,
    query: query?.replace(/[\s;]+$/, ''),
    columns: written.columns as Types | undefined,
    onBadRow: written.onBadRow,
    bookmark: settings && readRowsBookmark(settings, place.at('bookmark')),
    rowSecurity: written.rowSecurity,
    allowEmpty: written.allowEmpty,
    deletes: readDeletes(written.deletes, place.at('deletes')),
  };
}

/** `settings` are those of its bookmark, as they were written. */
function logInput(name: string, written: Written<'rows'>, settings: string[], place: Place): LogInput {
  const { schema, table, columns, onBadRow } = written;
  const conflict = (at: Place, other: string, hint: string): void =>
    at.key(other).error('CONFLICTING_SETTINGS', `has both a log bookmark and "${other}"`, hint);
  for (const other of settings.filter((key) => key !== 'log'))
    conflict(place.at('bookmark'), other, 'Remove one of them.');
  for (const other of ['deletes', 'allowEmpty'] as const)
    if (written[other] !== undefined) conflict(place, other, `Remove "${other}": the log has every delete.`);
  if (written.rowSecurity) conflict(place, 'rowSecurity', 'The log has every row. Bookmark a column instead.');
  if (written.query !== undefined) conflict(place, 'query', 'Name a "table", and narrow its rows in a filter.');
  else if (table === undefined) place.lacks('"table"', 'Name the table to follow.');
  const types = columns as Types | undefined;
  return {
    ...common(name, written),
    kind: 'log',
    bookmark: true,
    schema,
    table: table ?? '',
    columns: types,
    onBadRow,
  };
}

function readDeletes(written: Written<'rows'>['deletes'], place: Place): RowsInput['deletes'] {
  if (written === undefined) return undefined;
  const { compare, column } = written === 'compare' ? { compare: 0, column: undefined } : written;
  if (column === undefined && compare !== undefined) return { compare };
  if (compare === undefined && column !== undefined) return { column };
  const hint = 'Write "deletes: compare", "deletes: { compare: 1h }" or "deletes: { column: deleted_at }".';
  place.error('BAD_SETTING', 'has a "deletes" that does not name one way of finding them', hint);
  return undefined;
}

function readRowsBookmark(written: z.output<typeof rowsBookmark>, place: Place): RowsBookmark {
  const { column, columns, lookback, nulls, log: _, ...rest } = written;
  if (column !== undefined && columns !== undefined) {
    place.key('column').error('CONFLICTING_SETTINGS', 'has both "column" and "columns"', 'Remove one of them.');
  }
  return {
    ...rest,
    columns: columns ?? (column === undefined ? [] : [column]),
    lookback: lookback === undefined ? undefined : readLookback(lookback),
    nulls: nulls ?? (rest.startFrom === undefined ? 'load' : 'skip'),
  };
}

function filesInput(name: string, written: Written<'files'>, place: Place): FilesInput {
  const { folder = '', pattern, file, bookmark, minAge, onBadFile, header, columns = {} } = written;
  const { format, delimiter, encoding, footer, sheet, records, decimal, dateOrder, nullValues, onBadRow } = written;
  if (pattern !== undefined && file !== undefined) {
    place.key('file').error('CONFLICTING_SETTINGS', 'has both "pattern" and "file"', 'Remove one of them.');
  }
  if (header === false && Object.keys(columns).length === 0) {
    place.lacks('"columns", as its files have no header', 'List every column in order, with its type.');
  }
  return {
    ...common(name, written),
    kind: 'files',
    folder,
    pattern,
    file,
    bookmark,
    minAge,
    onBadFile,
    onCutLine: written.onCutLine,
    onChangedFile: written.onChangedFile,
    onDeletedFile: written.onDeletedFile,
    read: {
      format,
      delimiter,
      encoding,
      footer,
      sheet,
      records,
      decimal,
      dateOrder,
      nullValues,
      onBadRow,
      header: header === true ? undefined : header,
      columns: columns as Types,
    },
  };
}

function windowInput(
  name: string,
  written: Written<'http' | 'marketing-cloud' | 'netsuite'>,
  place: Place,
): WindowInput {
  const source = windowSource(written, place);
  const { bookmark } = source;
  if (bookmark !== undefined && bookmark.window !== 'field')
    place.at('bookmark').attempt(() => nextWindow(bookmark, undefined, FIRST_INSTANT));
  return { ...common(name, written), kind: 'window', columns: (written.columns ?? {}) as Types, ...source };
}

function windowSource(
  written: Written<'http'> | Written<'marketing-cloud'> | Written<'netsuite'>,
  place: Place,
): Pick<WindowInput, 'request' | 'key' | 'bookmark'> {
  if ('dataExtension' in written) {
    const { dataExtension, bookmark } = written;
    return {
      request: { system: 'marketing-cloud', dataExtension },
      bookmark: bookmark && { window: 'day', ...bookmark },
    };
  }
  if ('target' in written) {
    const settings = written.bookmark === true ? {} : written.bookmark || undefined;
    return {
      request: { system: 'netsuite', target: written.target },
      bookmark: settings && { window: 'changed', ...settings },
    };
  }
  return httpSource(written, place);
}
