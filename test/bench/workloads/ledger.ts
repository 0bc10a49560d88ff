import { equal } from 'node:assert/strict';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { contentHasher } from '../../../shared/connectors/files/content-hash.ts';
import { systemRandomId } from '../../../shared/connectors/real-surroundings.ts';
import { appendToLedger } from '../../../shared/state/ledger/ledger.ts';
import { FORMAT } from '../../../shared/state/stored.ts';
import { folderObjects } from '../../../shared/state/stores/folder-objects.ts';
import { alternate } from '../measure.ts';
import { fileName, writeOrderFiles } from '../orders.ts';
import { compare } from '../report.ts';
import { folderProject } from './files.ts';

const KNOWN = 1_000_000;
const ROWS_EACH = 50;
/** Their names fall in ten different blocks of the ledger. */
const DROPPED = Array.from({ length: 10 }, (_, tenth) => `${fileName((tenth + 0.5) * (KNOWN / 10))}.late.csv`);

function entry(number) {
  const hasher = contentHasher();
  hasher.update(Buffer.from(String(number)));
  const time = (1_700_000_000_000_000_000n + BigInt(number) * 1_000_000_007n).toString(36);
  const tag = `54c-${time}-${time}-${number.toString(36)}`;
  return {
    path: fileName(number),
    version: hasher.finish(),
    tag,
    run: `20240101-000000000-${Math.floor(number / 100)}`,
  };
}

/** Writes an export whose ledger holds a million files that have since left the folder. */
async function writeExport(folder) {
  const objects = folderObjects(join(folder, 'built'));
  const scope = { pipelineId: 'bench', environment: 'staging' };
  const entries = Array.from({ length: KNOWN }, (_, number) => entry(number));
  const segments = await appendToLedger({ objects, randomId: systemRandomId }, scope, [], entries);
  const encoded = {};
  for (const { object } of segments) encoded[object] = (await objects.get(object)).toString('base64');
  const position = { kind: 'files', segments, files: KNOWN };
  const bookmark = {
    pipeline: 'orders',
    environment: 'staging',
    input: 'source',
    parameters: {},
    position,
    objects: encoded,
  };
  writeFileSync(join(folder, 'export.json'), JSON.stringify({ format: FORMAT, bookmarks: [bookmark] }));
  console.log(`  The ledger takes ${(segments[0].size / KNOWN).toFixed(0)} bytes a file.`);
  return join(folder, 'export.json');
}

/** Each run starts from the state that `setUp` left. */
async function loadOfTen(folder, known, setUp) {
  const project = folderProject(folder);
  const [state, saved] = [join(folder, '.dogear'), join(folder, 'saved')];
  await writeOrderFiles(join(folder, 'inbox'), DROPPED, ROWS_EACH);
  await project.forget();
  await setUp(project);
  cpSync(state, saved, { recursive: true });
  return async () => {
    const prepare = () => {
      rmSync(state, { recursive: true });
      cpSync(saved, state, { recursive: true });
    };
    const usage = await project.firstLoad(DROPPED.length * ROWS_EACH, { prepare });
    const { result } = await project.command('bookmark', 'show', 'orders');
    equal(result.bookmarks[0].files, known + DROPPED.length);
    return usage;
  };
}

export const ledger = {
  title: 'Ten dropped files, with 1M in the ledger',
  reach: 1.5,
  aim: 1.1,
  async run(folder) {
    const exported = await writeExport(folder);
    const importing = ({ command }) => command('bookmark', 'import', '--file', exported, '--yes');
    const ways = {
      'An empty ledger': await loadOfTen(join(folder, 'empty'), 0, async () => {}),
      '1M in the ledger': await loadOfTen(join(folder, 'full'), KNOWN, importing),
    };
    return compare(await alternate(7, ways));
  },
};
