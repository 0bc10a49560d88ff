import { attempt } from 'es-toolkit';
import { offsetAt } from '../base/zone-offset.ts';

export function isTimeZone(name: string): boolean {
  return /^[A-Za-z]/.test(name) && Number.isFinite(attempt(() => offsetAt(name, 0))[1]);
}

/** Judged by the rules in force in 2026, so that a file's verdict doesn't depend on the day it is checked. */
export function changesClocks(timeZone: string): boolean {
  return new Set(Array.from({ length: 12 }, (_, month) => offsetAt(timeZone, Date.UTC(2026, month)))).size > 1;
}
