import { DAY_MS } from '../../../base/scope.ts';
import { parseTime } from '../bound-values.ts';
import type { SortKey } from '../sql-system.ts';

/** Undefined past the years that have four digits. */
function daysFrom(value: string, days: number): string | undefined {
  const day = new Date(Date.parse(parseTime(value)?.seconds.slice(0, 10) ?? '') + days * DAY_MS);
  return /^\d{4}-\d\d-\d\d/.exec(day.toJSON() ?? '')?.[0];
}

/** SQLite's own functions round a fraction to milliseconds, and know only offsets like +01:00. */
function utcSql(text: string): string {
  const rest = `substr(${text}, 20)`;
  const after = `ltrim(${rest}, '.0123456789')`;
  const zone = `trim(${after})`;
  const offset = `CASE length(${zone}) WHEN 3 THEN ${zone} || ':00'
    WHEN 5 THEN substr(${zone}, 1, 3) || ':' || substr(${zone}, 4) ELSE ${zone} END`;
  const fraction = `rtrim(substr(${rest}, 2, max(length(${rest}) - length(${after}) - 1, 0)), '0')`;
  return `CASE WHEN length(${text}) <= 19 OR substr(${text}, 17, 1) <> ':' THEN datetime(${text})
    ELSE coalesce(datetime(substr(${text}, 1, 19) || ${offset}) || ${fraction}, datetime(${text})) END`;
}

/**
 * A date-time is text in any ISO spelling, so it is compared as whole UTC seconds followed by its fraction's digits.
 * Anything else counts as NULL. The text starts with its day, and no offset moves a time by more than a day.
 */
export function timeKey(column: string): SortKey {
  // SQLite would roll 30 February, or the hour 24, into a day that the text doesn't start with.
  const day = `substr(${column}, 1, 10)`;
  const startsWithDay = `typeof(${column}) = 'text' AND ${column} GLOB '[0-9][0-9][0-9][0-9]-*'
    AND (substr(${column}, 9, 2) <= '28' OR date(${day}, '+0 days') IS ${day}) AND substr(${column}, 12, 2) <> '24'`;
  return {
    sql: `CASE WHEN ${startsWithDay} THEN ${utcSql(column)} END`,
    isNull: `NOT (${startsWithDay}) OR (julianday(${column}) IS NULL AND ${utcSql(column)} IS NULL)`,
    near(side, value) {
      const limit = daysFrom(value, side === 'above' ? -1 : 2);
      return limit && `${column} ${side === 'above' ? '>=' : '<'} '${limit}'`;
    },
    beyond: (value) => daysFrom(value, 3),
  };
}
