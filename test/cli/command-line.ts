import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import Database from 'libsql';
import { afterAll } from 'vitest';
import { BUILT } from '../support/built-command.ts';

/** A folder in which to use the built command. Call it while suites are being collected. */
export function workspace() {
  const folder = mkdtempSync(join(tmpdir(), 'dogear-cli-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  function start(line, input = '') {
    const child = spawn(process.execPath, [BUILT, ...(Array.isArray(line) ? line : line.split(' '))], { cwd: folder });
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        seen[name] += text;
      });
    }
    child.stdin.end(input);
    return { child, seen, ended: new Promise((resolve) => child.on('close', (code) => resolve({ code, ...seen }))) };
  }

  return {
    folder,
    start,
    dogear: (line, input) => start(line, input).ended,
    async json(line, input) {
      const { code, stdout, stderr } = await start(`${line} --json`, input).ended;
      return { code, stderr, ...JSON.parse(stdout) };
    },
    read: (path) => readFileSync(join(folder, path), 'utf8'),
    write(path, text) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    },
    sql(statements) {
      const database = new Database(join(folder, 'shop.db'));
      database.exec(statements);
      database.close();
    },
    /** The records in a JSON Lines output. */
    delivered: (path) =>
      readdirSync(join(folder, path))
        .filter((name) => /^[^._].*\.jsonl$/.test(name))
        .flatMap((name) =>
          readFileSync(join(folder, path, name), 'utf8')
            .trim()
            .split('\n'),
        )
        .map((line) => JSON.parse(line)),
  };
}
