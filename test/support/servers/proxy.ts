import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/**
 * A loopback TCP proxy in front of `port`, for losing connections on purpose. A function picks each one's port.
 * - `cut()` drops the open connections; new ones still work.
 * - `cutAfter(bytes, direction)` lets that many more bytes through ('down' to the client, or 'up'), then drops every
 *   connection, new ones too, until `restore()`. Connections end politely, which is the harder case to notice.
 */
export async function startProxy(port) {
  const sockets = new Set();
  const allowed = { up: Infinity, down: Infinity };
  const isBroken = () => allowed.up <= 0 || allowed.down <= 0;
  const cut = () => {
    for (const socket of sockets) socket.destroySoon();
  };

  function forward(from, to, direction) {
    sockets.add(from);
    from.on('error', () => {});
    from.on('close', () => {
      sockets.delete(from);
      to.destroySoon();
    });
    from.on('data', (bytes) => {
      if (isBroken() || !to.writable) return;
      if (!to.write(bytes.subarray(0, allowed[direction]))) from.pause();
      allowed[direction] -= bytes.length;
      if (isBroken()) cut();
    });
    to.on('drain', () => from.resume());
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (isBroken()) return void client.destroy();
    const upstream = connect({ port: typeof port === 'function' ? port() : port, host: '127.0.0.1', noDelay: true });
    forward(client, upstream, 'up');
    forward(upstream, client, 'down');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  return {
    port: server.address().port,
    cut,
    cutAfter(bytes, direction = 'down') {
      allowed[direction] = bytes;
      if (isBroken()) cut();
    },
    restore: () => void Object.assign(allowed, { up: Infinity, down: Infinity }),
    async stop() {
      for (const socket of sockets) socket.destroy();
      await new Promise((done) => server.close(done));
    },
  };
}
