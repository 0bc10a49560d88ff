import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { findProgram } from './servers/programs.ts';

/** PyIceberg in a process of its own: an independent reader of our tables, and a rival writer. */
export function startPyIceberg() {
  // From the working directory, since the simulation runs as a bundle.
  const script = resolve('test/support/pyiceberg-server.py');
  const env = { ...process.env, AWS_EC2_METADATA_DISABLED: 'true' };
  const child = spawn(findProgram('pyiceberg'), ['-B', script], { stdio: ['pipe', 'pipe', 'inherit'], env });
  const replies = createInterface(child.stdout)[Symbol.asyncIterator]();

  /** Runs Python, as the script's `run` describes. `table` is a folder, or `{ place, properties }`. */
  async function run(table, code: string, given = null) {
    const { place = table, properties = {} } = table;
    child.stdin.write(`${JSON.stringify({ code: dedented(code), place, properties, given })}\n`);
    const { result, error } = JSON.parse((await replies.next()).value);
    if (error !== undefined) throw new Error(error);
    return result;
  }

  /** Each row as an object of texts and nulls. `scan` holds the arguments of PyIceberg's scan. */
  const rows = (table, scan = '') => run(table, `rows(table.scan(${scan}))`);
  return {
    run,
    rows,
    /** Each row as its values with spaces between them, sorted. */
    lines: async (table, scan = '') =>
      (await rows(table, scan)).map((row) => Object.values(row).map(String).join(' ')).sort(),
    async stop() {
      child.stdin.end();
      await once(child, 'exit');
    },
  };
}

function dedented(code) {
  const [indent] = /(?<=^\n) */.exec(code) ?? [''];
  return code.replaceAll(`\n${indent}`, '\n').trim();
}

/** How PyIceberg reaches the store of an S3 connection. */
export function s3Properties({ endpoint, accessKeyId = 'testing', secretAccessKey = 'testing' }) {
  return {
    's3.endpoint': endpoint,
    'client.region': 'us-east-1',
    'client.access-key-id': accessKeyId,
    'client.secret-access-key': secretAccessKey,
  };
}
