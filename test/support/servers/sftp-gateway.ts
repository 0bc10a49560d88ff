import { once } from 'node:events';
import ssh2 from 'ssh2';

const { STATUS_CODE } = ssh2.utils.sftp;

/**
 * An SFTP server over `files`, a map of names to bytes in one folder, that gives wrong sizes as some gateways to other
 * storage do. `listed` and `described` turn a true size into the one in a listing, and the one in answer to a stat.
 */
export async function startSftpGateway(files, { listed, described }) {
  const key = ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 });
  const nameOf = (path) => String(path).split('/').at(-1);
  const attributes = (name, size) => ({
    mode: name === '' ? 0o40755 : 0o100644,
    size: size(files.get(name)?.length ?? 0),
    atime: 1e9,
    mtime: 1e9,
  });

  function serve(sftp) {
    const unlisted = [];
    const done = (id) => sftp.status(id, STATUS_CODE.OK);
    const describe = (id, path) =>
      nameOf(path) === '' || files.has(nameOf(path))
        ? sftp.attrs(id, attributes(nameOf(path), described))
        : sftp.status(id, STATUS_CODE.NO_SUCH_FILE);
    sftp.on('STAT', describe).on('FSTAT', describe).on('CLOSE', done);
    sftp.on('REALPATH', (id) => sftp.name(id, [{ filename: '/' }]));
    sftp.on('OPEN', (id, path) => sftp.handle(id, Buffer.from(path)));
    sftp.on('OPENDIR', (id) => {
      sftp.handle(id, Buffer.from([unlisted.push([...files.keys()]) - 1]));
    });
    sftp.on('READDIR', (id, [folder]) => {
      const page = unlisted[folder].splice(0).map((filename) => ({ filename, attrs: attributes(filename, listed) }));
      return page.length > 0 ? sftp.name(id, page) : sftp.status(id, STATUS_CODE.EOF);
    });
    sftp.on('READ', (id, handle, offset, length) => {
      const piece = files.get(nameOf(handle)).subarray(offset, offset + length);
      return piece.length > 0 ? sftp.data(id, piece) : sftp.status(id, STATUS_CODE.EOF);
    });
    sftp.on('RENAME', (id, from, to) => {
      files.set(nameOf(to), files.get(nameOf(from))).delete(nameOf(from));
      done(id);
    });
    sftp.on('REMOVE', (id, path) => {
      files.delete(nameOf(path));
      done(id);
    });
  }

  const server = new ssh2.Server({ hostKeys: [key.private] }, (client) => {
    client.on('error', () => {}).on('authentication', (attempt) => attempt.accept());
    client.on('session', (accept) => accept().on('sftp', (start) => serve(start())));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  const settings = {
    type: 'sftp',
    host: '127.0.0.1',
    port,
    path: '/',
    user: 'loader',
    password: 'any',
    hostKey: key.public,
  };
  return { settings, stop: () => void server.close() };
}
