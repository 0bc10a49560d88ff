import { once } from 'node:events';
import { createServer } from 'node:net';
import { missingTable, repeatedColumn } from './sql-stand-in.ts';
import { startTransactSql } from './sqlserver-sql.ts';

// A stand-in for SQL Server, which can't be installed here. It speaks enough of TDS 7.4 for a sign-in and SQL batches.

const ACCOUNT = { user: 'reader', password: 'stand-in', database: 'shop' };
const PACKET = { batch: 1, reply: 4, login: 16, prelogin: 18 };
const BODY_BYTES = 4088;
const COLLATION = [0x09, 0x04, 0xd0, 0x00, 0x34];
const UTF8_COLLATION = [0x09, 0x04, 0xd0, 0x04, 0x00];

const bytes = (...parts) =>
  Buffer.concat(parts.map((part) => (Buffer.isBuffer(part) ? part : Buffer.from([part].flat()))));
const wide = (text) => Buffer.from(text, 'utf16le');
const shortText = (text) => bytes(text.length, wide(text));

function number(value, size) {
  const buffer = Buffer.alloc(8);
  buffer.writeBigInt64LE(BigInt(value));
  return buffer.subarray(0, size);
}

function sized(token, ...parts) {
  const body = bytes(...parts);
  return bytes(token, number(body.length, 2), body);
}

const done = (status = 0, rows = 0) => bytes(0xfd, number(status, 2), 0, 0, number(rows, 8));
const error = (code, text) =>
  sized(0xaa, number(code, 4), 1, 16, number(text.length, 2), wide(text), 0, 0, number(1, 4));

const fixed = (info, write) => ({ info, write: (value) => (value === null ? bytes(0) : bytes(info[1], write(value))) });
const double = (value) => Buffer.from(new Float64Array([value]).buffer);

function unlimited(info, toBytes) {
  const write = (body) =>
    bytes(number(body.length, 8), body.length > 0 ? bytes(number(body.length, 4), body) : [], number(0, 4));
  return { info, write: (value) => (value === null ? number(-1, 8) : write(toBytes(value))) };
}

/**
 * By DuckDB's type, or in lower case by a declared one that it lacks. Those with no `write` are types that the driver
 * would round, so Dogear must never select them bare.
 */
const WIRE = {
  INTEGER: fixed([0x26, 4], (value) => number(value, 4)),
  BIGINT: fixed([0x26, 8], (value) => number(value, 8)),
  BOOLEAN: fixed([0x68, 1], (value) => number(Number(value), 1)),
  DOUBLE: fixed([0x6d, 8], double),
  FLOAT: fixed([0x6d, 4], (value) => Buffer.from(new Float32Array([value]).buffer)),
  VARCHAR: unlimited([0xe7, 0xff, 0xff, ...COLLATION], wide),
  BLOB: unlimited([0xa5, 0xff, 0xff], (value) => value),
  varchar: unlimited([0xa7, 0xff, 0xff, ...UTF8_COLLATION], Buffer.from),
  rowversion: { info: [0xad, 8, 0], userType: 0x50, write: (value) => bytes(8, 0, value) },
  DATE: { info: [0x28] },
  TIMESTAMP_S: { info: [0x6f, 4] },
  TIMESTAMP_MS: { info: [0x6f, 8] },
  TIMESTAMP: { info: [0x2a, 6] },
  TIMESTAMP_NS: { info: [0x2a, 7] },
  'TIMESTAMP WITH TIME ZONE': { info: [0x2b, 6] },
};

function result({ columns, rows }) {
  const wires = columns.map(({ type }) => WIRE[type] ?? { info: [0x6a, 17, ...type.match(/\d+/g).map(Number)] });
  const described = wires.map(({ info, userType = 0 }, place) =>
    bytes(number(userType, 4), 1, 0, info, shortText(columns[place].name.slice(0, 128))),
  );
  const written = rows.map((row) => bytes(0xd1, ...row.map((value, place) => wires[place].write(value))));
  return bytes(0x81, number(columns.length, 2), ...described, Buffer.concat(written), done(0x10, rows.length));
}

function signIn(login) {
  const field = (at) => login.subarray(login.readUInt16LE(at), login.readUInt16LE(at) + 2 * login.readUInt16LE(at + 2));
  const [user, database] = [field(40), field(68)].map((text) => text.toString('utf16le'));
  const password = field(44).map((byte) => ((byte ^ 0xa5) << 4) | ((byte ^ 0xa5) >> 4));
  const refused = bytes(error(18456, `Login failed for user '${user}'.`), done(2));
  if (user !== ACCOUNT.user || !wide(ACCOUNT.password).equals(password)) return refused;
  if (database !== ACCOUNT.database)
    return bytes(error(4060, `Cannot open database "${database}" requested by the login.`), refused);
  return bytes(sized(0xad, 1, [0x74, 0, 0, 4], shortText('Stand-in'), [16, 0, 0, 0]), done());
}

async function runBatch(sql, engine) {
  const statement = sql.replace(/^SET LOCK_TIMEOUT \d+;/, '');
  if (/^set /i.test(statement)) return done();
  engine.statements.push(sql);
  try {
    const answer = await engine.run(statement);
    const repeated = /^ SELECT \* /.test(statement) && repeatedColumn(answer.columns);
    return repeated
      ? bytes(error(8156, `The column '${repeated}' was specified multiple times for 't'.`), done(2))
      : result(answer);
  } catch (thrown) {
    const table = missingTable(thrown);
    return bytes(
      table ? error(208, `Invalid object name '${table}'.`) : error(102, thrown.message.slice(0, 1000)),
      done(2),
    );
  }
}

function send(socket, reply) {
  for (let at = 0; at < reply.length; at += BODY_BYTES) {
    const body = reply.subarray(at, at + BODY_BYTES);
    const last = at + BODY_BYTES >= reply.length;
    socket.write(
      bytes(PACKET.reply, Number(last), Buffer.from(number(body.length + 8, 2)).reverse(), [0, 0, 1, 0], body),
    );
  }
}

async function serve(socket, engine) {
  let [received, message] = [bytes(), bytes()];
  for await (const chunk of socket) {
    received = bytes(received, chunk);
    while (received.length >= 8 && received.length >= received.readUInt16BE(2)) {
      const [type, status] = received;
      message = bytes(message, received.subarray(8, received.readUInt16BE(2)));
      received = received.subarray(received.readUInt16BE(2));
      if ((status & 1) === 0) continue;
      // The first reply gives a version, and says that there is no encryption.
      if (type === PACKET.prelogin) send(socket, bytes([0, 0, 11, 0, 6, 1, 0, 17, 0, 1, 0xff, 16, 0, 0, 0, 0, 0, 2]));
      if (type === PACKET.login) send(socket, signIn(message));
      if (type === PACKET.batch)
        send(socket, await runBatch(message.subarray(message.readUInt32LE(0)).toString('utf16le'), engine));
      message = bytes();
    }
  }
}

/** `query` takes T-SQL. `holdRowversion(n)` acts as if a transaction that took that version were open. */
export async function startSqlServer() {
  const engine = { ...(await startTransactSql()), statements: [] };
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.on('error', () => {}));
    serve(socket, engine).catch(() => socket.destroy());
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  return {
    port,
    settings: { type: 'sqlserver', host: '127.0.0.1', port: String(port), ...ACCOUNT },
    query: async (sql) => (await engine.run(sql)).rows,
    /** Every batch that a client has sent, but for the driver's own. */
    statements: engine.statements,
    holdRowversion: (version) => void Object.assign(engine.state, { oldestOpenVersion: version }),
    setReadOnly: (readOnly) => void Object.assign(engine.state, { readOnly }),
    /** Masks the columns of these names, in every table. */
    mask: (...masked) => void Object.assign(engine.state, { masked }),
    async stop() {
      for (const socket of sockets) socket.destroy();
      await new Promise((closed) => server.close(closed));
      await engine.stop();
    },
  };
}
