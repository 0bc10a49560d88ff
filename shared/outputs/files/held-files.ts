import { escapeRegExp } from 'es-toolkit';
import { using } from '../../connectors/connectors.ts';
import { type FilesOutput, type Input, isBookmarked } from '../../project/model.ts';
import { pathParameters } from '../../project/output-place.ts';
import { sourceOf } from '../../project/templates.ts';
import { parseTemplate, type Reference, textOf } from '../../project/variables.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { byPath } from '../../state/ledger/ledger.ts';
import { changesWithTime, fixedSteps } from '../destinations/destination.ts';
import { entriesBelow, folderOf, joinPath, RECORD_FOLDER } from '../folders/paths.ts';
import { isPartPath } from './file-names.ts';

/** A file of rows that readers of an output's folder see. `path` starts at the connection's root. */
export interface HeldDataFile {
  path: string;
  size: number;
  /** It is named as Dogear names its parts. */
  isOwn: boolean;
}

const DATA_FILE = String.raw`(?:[^/]+=[^/]*/)*([^/._][^/]*\.(?:parquet|jsonl|csv)(?:\.gz|\.zst)?)$`;

/** In the order of their paths. What a bookmark has appended to folders for different days or runs counts as one. */
export function heldFiles(context: BatchContext, output: FilesOutput): Promise<HeldDataFile[]> {
  const { root, pattern } = foldersOf(context, output);
  const matcher = new RegExp(`^${pattern}${DATA_FILE}`);
  // A folder that is named like a partition and has marks of its own is another output's.
  const nested = new RegExp(`^${pattern}([^/]+=[^/]*/)+(?=${RECORD_FOLDER}/)`);
  const endpoint = context.endpoint(output.connection);
  return using(context.connectors.files(endpoint), async (store) => {
    const files: HeldDataFile[] = [];
    const others = new Set<string>();
    for await (const { path, size } of entriesBelow(store, endpoint, root)) {
      const marked = nested.exec(path)?.[0];
      if (marked !== undefined) others.add(marked);
      const name = matcher.exec(path)?.[1];
      if (name !== undefined) files.push({ path, size, isOwn: isPartPath(name) });
    }
    return files.filter(({ path }) => ![...others].some((folder) => path.startsWith(folder))).sort(byPath);
  });
}

function foldersOf(context: BatchContext, output: FilesOutput): { root: string; pattern: string } {
  const folder = folderOf(context, output);
  const pieces = parseTemplate(output.path);
  // The folders of a date parameter's other values hold the rows of other files.
  const isApart = pathParameters(context.pipeline, output);
  const isDated = (piece: string | Reference): boolean =>
    typeof piece !== 'string' && changesWithTime(context, piece) && !isApart.get(piece.name);
  const isOneFolder = output.mode === 'replace' || !isBookmarked(sourceOf(context.pipeline, output.from) as Input);
  if (isOneFolder || !pieces.some(isDated)) return { root: folder, pattern: folder && `${escapeRegExp(folder)}/` };
  const patterns = pieces.map((piece) => {
    const text = escapeRegExp(typeof piece === 'string' ? piece : textOf(piece, context.variables));
    if (!isDated(piece)) return text;
    if ((piece as Reference).name === 'run_id') return String.raw`\d{8}-\d{9}-\w+`;
    return text.replace(/\d+|[a-z]+/gi, (run) => (/\d/.test(run) ? String.raw`\d+` : '[A-Za-z]+'));
  });
  const steps = patterns
    .join('')
    .split('/')
    .filter((step) => step !== '' && step !== '\\.');
  return {
    root: joinPath(...folder.split('/').slice(0, fixedSteps(context, output.path).fixed)),
    pattern: `${steps.join('/')}/`,
  };
}
