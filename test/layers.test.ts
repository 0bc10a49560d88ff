import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, it } from 'vitest';

const root = join(import.meta.dirname, '..');
const LAYERS = [
  'api',
  'admin',
  'runs',
  'inputs',
  'actions',
  'outputs',
  'staging',
  'state',
  'formats',
  'connectors',
  'project',
  'bookmarks',
  'base',
];

function importsUnder(folder) {
  const files = readdirSync(join(root, folder), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  return files.flatMap((name) => {
    const file = join(folder, name);
    const found = readFileSync(join(root, file), 'utf8').matchAll(/(?:\bfrom |\bimport\()'([^']+)'/g);
    const resolved = (target) => (target.startsWith('.') ? relative(root, join(root, dirname(file), target)) : target);
    return [...found].map(([, target]) => ({ file, target: resolved(target) }));
  });
}

const layerOf = (path) => (path.startsWith('shared/') ? LAYERS.indexOf(path.split('/')[1]) : -1);
const isOurs = (target) => /\.tsx?$/.test(target);

it('imports only downwards inside shared/', () => {
  const imports = importsUnder('shared').filter(({ target }) => isOurs(target));
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter(({ file, target }) => layerOf(file) < 0 || layerOf(target) < layerOf(file))).toEqual([]);
});

it('keeps the rules free of I/O', () => {
  expect(
    importsUnder('shared/bookmarks').filter(({ target }) => !/^(shared\/(bookmarks|base)\/|node:util$)/.test(target)),
  ).toEqual([]);
});

it('gives the construct only the project, the rules, the step table and what it tells the functions', () => {
  const allowed =
    /^(infra\/|functions\/deployment\.ts$|shared\/(project|bookmarks|base)\/|shared\/runs\/step-table\.ts$)/;
  expect(importsUnder('infra').filter(({ target }) => isOurs(target) && !allowed.test(target))).toEqual([]);
});
