import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, vi } from 'vitest';
import { apiClient, queryText } from '../../shared/api/client.ts';
import { systemClock, systemRandomId } from '../../shared/connectors/real-surroundings.ts';
import { makeProject } from '../api/project.ts';
import { BUILT } from '../support/built-command.ts';

export const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 50 });

/** The built `dogear dev`, on a project of its own. */
export async function startDev(text, ...flags) {
  const project = makeProject(text);
  const child = spawn(process.execPath, [BUILT, 'dev', '--port', '0', ...flags], { cwd: project.folder });
  const exited = once(child, 'exit');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (more) => {
      output += more;
    });
  }
  const stop = async () => {
    child.kill('SIGINT');
    const [code] = await exited;
    project.remove();
    return code;
  };
  await eventually(() => expect(output).toContain('The console is at')).catch((error) =>
    stop().then(() => Promise.reject(error)),
  );
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(output);
  const api = apiClient({
    send: ({ route, path, query, headers, body }) =>
      fetch(`${url}/api/v1${path}${queryText(query)}`, { method: route.method, headers, body }),
    sleep: systemClock.sleep,
    randomId: systemRandomId,
  });
  const run = async (pipeline, request = {}) => {
    const { id } = await api.startRun({ pipeline, environment: 'staging', ...request });
    return eventually(async () => {
      const latest = await api.getRun({ id });
      expect(latest.endedAt).not.toBeNull();
      return latest;
    });
  };
  return { ...project, url, api, run, stop, output: () => output };
}
