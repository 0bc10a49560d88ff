import { existsSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';

export const installed = resolve(process.env.DOGEAR_SERVERS ?? join(tmpdir(), 'dogear-servers'));
const debianPostgres = '/usr/lib/postgresql';

const folders = [
  join(installed, 'conda/bin'),
  ...(process.env.PATH ?? '').split(delimiter),
  '/usr/sbin',
  ...(existsSync(debianPostgres) ? readdirSync(debianPostgres).map((major) => join(debianPostgres, major, 'bin')) : []),
];

/** The full path of a server program that `npm run servers` or the system has installed. */
export function findProgram(name) {
  // Its folder has a `mysqld` too, which must never be taken for MySQL's.
  if (name === 'mariadbd') return [join(installed, 'mariadb/usr/sbin', name)].find((path) => existsSync(path));
  if (name === 'pyiceberg') return [join(installed, 'pyiceberg/bin/python')].find((path) => existsSync(path));
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}
