import { expect, onTestFinished } from 'vitest';
import { later } from '../../../shared/base/scope.ts';
import { createConnectors } from '../../../shared/connectors/registry.ts';
import { connectionSettings } from '../../../shared/project/connections/index.ts';
import { surroundings } from '../../support/surroundings.ts';

/** A clock that moves only when it is slept on. */
function pausedClock() {
  let now = '2026-06-15T10:00:00.000Z';
  const pauses = [];
  async function sleep(milliseconds) {
    pauses.push(milliseconds);
    now = later(now, milliseconds);
  }
  return { pauses, now: () => now, sleep };
}

/** Starts a stand-in for one test, and reads from it as a run does, through a connection named `api`. */
export async function against(start, options, defaultRequest) {
  const clock = pausedClock();
  const server = await start({ ...options, now: clock.now });
  onTestFinished(server.stop);
  const open = (changed) =>
    createConnectors({ ...surroundings, clock }, '.', { env: { KEY: 'key from the environment' } }).api({
      name: 'api',
      settings: connectionSettings.parse({ ...server.settings, ...changed }),
    });
  const inputOf = ({ request, ...rest }) => ({ exclude: [], request: { ...defaultRequest, ...request }, ...rest });

  async function pages({ settings, window, next, onPage, ...input } = {}) {
    const found = [];
    for await (const page of (await open(settings)).read(inputOf(input), window, next)) {
      found.push(page);
      await onPage?.();
    }
    return found;
  }
  const lines = async (how) => (await pages(how)).flatMap((page) => page.records);
  const ids = async (how) => (await lines(how)).map((line) => Object.values(JSON.parse(line))[0]);
  const check = async ({ settings, ...input } = {}) => (await open(settings)).check(inputOf(input));
  return { server, clock, pages, lines, ids, check };
}

/** The one message of a failure, which must name the connection and a fix, and no secret. */
export async function messageOf(work, kind = 'Failed') {
  const error = await work.then(
    () => expect.unreachable('The work should have failed'),
    (thrown) => thrown,
  );
  expect(error).toMatchObject({ name: kind, message: expect.stringContaining('Connection api') });
  expect(error.details.hint).toMatch(/\w/);
  expect(JSON.stringify([error.messages, String(error.cause)])).not.toMatch(/s3cret|PRIVATE KEY/);
  return error.messages[0];
}

export const containing = (text) => expect.stringContaining(text);
