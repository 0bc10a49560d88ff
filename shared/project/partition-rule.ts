/** One partition of an Iceberg table. `transform` is as Iceberg names it. */
export interface PartitionRule {
  transform: string;
  column: string;
}

/** Reads `region` or `day(created_at)`. A name may be in double quotes. Undefined for anything else. */
export function partitionRule(written: string): PartitionRule | undefined {
  const [, transform = 'identity', name = written] = /^\s*(year|month|day|hour)\s*\((.*)\)\s*$/is.exec(written) ?? [];
  const [, plain, quoted] = /^(?:([\p{L}\p{N}_]+)|"((?:[^"]|"")+)")$/u.exec(name.trim()) ?? [];
  const column = plain ?? quoted?.replaceAll('""', '"');
  return column === undefined ? undefined : { transform: transform.toLowerCase(), column };
}
