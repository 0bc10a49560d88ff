import { Failed } from '../base/errors.ts';

/** A connection's `timeout` setting, which is in seconds, as milliseconds. */
export function timeoutOf(connection: string, seconds = '60'): number {
  const milliseconds = Math.round(Number(seconds) * 1000);
  if (milliseconds > 0 && milliseconds <= 3_600_000) return milliseconds;
  throw new Failed('BAD_SETTING', `Connection ${connection}: "timeout" is not a number of seconds up to 3600`, {
    hint: 'Write it like timeout: 120.',
  });
}
