import { isMap } from '../../base/maps.ts';
import type { ConnectionKind } from '../connection-kinds.ts';
import type { Output } from '../model.ts';
import { outputSchemas } from '../schema/outputs.ts';
import type { Place } from './findings.ts';
import { validate } from './validate.ts';

/** What the rest of the pipeline decides about an output. */
export interface OutputSetting {
  name: string;
  from: string;
  kind: ConnectionKind | undefined;
  /** Whether its source is a raw file input. */
  afterRaw: boolean;
}

export function readOutput(
  { name, from, kind, afterRaw }: OutputSetting,
  raw: unknown,
  place: Place,
): Output | undefined {
  const has = (key: string): boolean => isMap(raw) && key in raw;
  if (has('function')) {
    const written = validate(outputSchemas.function, raw, place);
    return written && { ...written, kind: 'function', name, from };
  }
  if (kind === 'rows' || (kind !== 'files' && has('table'))) {
    const written = validate(outputSchemas.table, raw, place);
    return written && { ...written, kind: 'table', name, from, key: written.key ?? [] };
  }
  const written = validate(outputSchemas.files, raw, place);
  if (written === undefined) return undefined;
  const { format = afterRaw ? 'raw' : 'parquet', partitionBy = {} } = written;
  return { ...written, kind: 'files', name, from, format, partitionBy };
}
