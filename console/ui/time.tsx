import { type ReactNode, useEffect, useState } from 'react';
import type { Instant } from '../../shared/base/scope.ts';

const units: [string, number][] = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
];

export function durationText(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 1000) return `${Math.max(0, Math.round(milliseconds))} ms`;
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

export function utcText(instant: Instant): string {
  return `${instant.slice(0, 10)} ${instant.slice(11, 19)} UTC`;
}

function relativeText(distance: number): string {
  if (distance > -5000 && distance < 1000) return 'just now';
  const [unit, size] = units.find(([, length]) => Math.abs(distance) >= length) ?? ['s', 1000];
  const amount = `${Math.floor(Math.abs(distance) / size)} ${unit}`;
  return distance > 0 ? `in ${amount}` : `${amount} ago`;
}

/** The time now. The calling component is drawn again at each interval, if there is one. */
export function useNow(intervalMs: number | undefined): number {
  const [, redraw] = useState(0);
  useEffect(() => {
    if (intervalMs === undefined) return;
    const timer = setInterval(() => redraw(Date.now()), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return Date.now();
}

export function Time({ at, otherwise = '—' }: { at: Instant | null | undefined; otherwise?: string }): ReactNode {
  const now = useNow(5000);
  if (at == null) return <span className="muted">{otherwise}</span>;
  return (
    <time dateTime={at} title={utcText(at)}>
      {relativeText(Date.parse(at) - now)}
    </time>
  );
}

/** Counts on while there is no end. */
export function Duration({ from, to }: { from: Instant; to: Instant | null }): ReactNode {
  const now = useNow(to === null ? 500 : undefined);
  return durationText((to === null ? now : Date.parse(to)) - Date.parse(from));
}
