// Preloaded into the built command. It tells the parent, on descriptor 3, of each step and of the packages that were
// loaded. Just after the effect that STOP_AT names, it kills the process, or holds it until stdin closes.
import fs from 'node:fs';
import { Session } from 'node:inspector';
import { syncBuiltinESMExports } from 'node:module';
import { Socket } from 'node:net';
import Database from 'libsql';

const { after, nth = 1, hold = false } = JSON.parse(process.env.STOP_AT ?? '{}');
const tell = (news) => fs.writeSync(3, `${JSON.stringify(news)}\n`);
let step = null;
let matches = 0;

/** An effect reads like "Deliver rename /lake/part.jsonl", "Deliver send COMMIT" or "Seal state heads/…". */
function effect(text) {
  if (step === null || after === undefined || !new RegExp(after, 's').test(`${step} ${text}`)) return;
  if (++matches !== nth) return;
  if (!hold) process.kill(process.pid, 'SIGKILL');
  tell({ held: true });
  fs.readFileSync(0);
}

function stateWritten(values) {
  const partition = values.find((value) => /^[a-z-]+\/\w/.test(value));
  const body = values.find((value) => value.startsWith('{'));
  const run = partition?.startsWith('runs/') && body !== undefined ? JSON.parse(body).value : undefined;
  const now = run?.endedAt === undefined ? (run?.steps.at(-1)?.step ?? 'Start') : 'Ended';
  if (run?.process.endsWith(`-${process.pid}`) && now !== step) {
    step = now;
    tell({ step });
  }
  effect(`state ${partition} ${body}`);
}

const { prepare } = Database.prototype;
Database.prototype.prepare = function (sql) {
  const statement = prepare.call(this, sql);
  const run = statement.run.bind(statement);
  statement.run = (values) => {
    const result = run(values);
    if (/ items /.test(sql)) stateWritten(values);
    return result;
  };
  return statement;
};

for (const name of ['copyFile', 'link', 'rename', 'unlink']) {
  const original = fs.promises[name];
  fs.promises[name] = async (...args) => {
    await original(...args);
    effect(`${name} ${args.slice(0, 2).join(' ')}`);
  };
}
syncBuiltinESMExports();

const { write } = Socket.prototype;
Socket.prototype.write = function (chunk, ...rest) {
  const result = write.call(this, chunk, ...rest);
  if (this.remotePort !== undefined) effect(`send ${chunk.slice(0, 200)}`);
  return result;
};

/** Those that were bundled into the command are known by the comment that the bundler puts above each file. */
function loadedPackages() {
  const urls = [];
  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url));
  session.post('Debugger.enable');
  session.disconnect();
  // A chunk that starts from bytecode has the name that it was built under, from the package's root.
  const chunks = urls
    .flatMap((url) => /dist\/cli\/.*/.exec(url) ?? [])
    .map((path) => fs.readFileSync(new URL(`../../${path}`, import.meta.url)));
  const found = [...urls, ...chunks].join('\n').matchAll(/node_modules\/((?:@[\w.-]+\/)?[\w.-]+)\//g);
  return [...new Set([...found].map(([, name]) => name))];
}

if (process.env.TELL_PACKAGES) process.on('exit', () => tell({ packages: loadedPackages() }));
