import { describe, expect, it } from 'vitest';
import { schedulerCron } from '../../infra/resources/scheduler-cron.ts';

describe('a Unix schedule on EventBridge Scheduler', () => {
  it.each([
    ['* * * * *', ['* * * * ? *']],
    ['*/15 9-17 * * *', ['0,15,30,45 9-17 * * ? *']],
    ['@hourly', ['0 * * * ? *']],
    ['0 6 * * 0', ['0 6 ? * 1 *']],
    ['0 6 * * 7', ['0 6 ? * 1 *']],
    ['30 6 * * 1-5', ['30 6 ? * 2-6 *']],
    ['0 6 * JAN,JUL SAT,SUN', ['0 6 ? 1,7 1,7 *']],
    ['0 0 1,15 */3 *', ['0 0 1,15 1,4,7,10 ? *']],
    ['0 0 L * *', ['0 0 L * ? *']],
    ['0 0 15W * *', ['0 0 15W * ? *']],
    ['0 0 * * 5#2', ['0 0 ? * 6#2 *']],
    ['0 0 * * 5L', ['0 0 ? * 6L *']],
    ['0 0 1 * 1', ['0 0 1 * ? *', '0 0 ? * 2 *']],
  ])('%s', (unix, expected) => {
    expect(schedulerCron(unix)).toEqual(expected.map((fields) => `cron(${fields})`));
  });

  it.each(['*/10 * * * * *', '0 0 1 * +1', '0 0 LW * *'])('refuses %s rather than tick at other times', (unix) => {
    expect(() => schedulerCron(unix)).toThrow(/can't follow the schedule/);
  });
});
