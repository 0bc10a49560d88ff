import { uniq } from 'es-toolkit';
import { asDogearError, ifPossible } from '../../base/errors.ts';
import { inGroups } from '../../base/in-groups.ts';
import type { Instant } from '../../base/scope.ts';
import { quoteText } from '../../formats/duckdb-sql.ts';
import type { Output } from '../../project/model.ts';
import { placeOf } from '../../project/output-place.ts';
import { keptPrefix, timePrefix } from '../../state/keys.ts';
import { getJson, keyHash, putJson } from '../../state/stored.ts';
import type { BatchContext, Trail } from '../staged.ts';
import { FROM_FILE } from './trail-columns.ts';

// Once a file has changed or gone, only a copy of the rows that it delivered can say which rows are its own.

/** A file, with the ids under which its rows are kept. An id that ends in `?` stands for rows that weren't. */
export interface KeptFile {
  path: string;
  kept: string[];
}

/** What one Load kept. */
export interface KeptIndex {
  batch: string;
  at: Instant;
  /** It read whole files again, and stands in for what earlier Loads kept of them for the same outputs. */
  renews: boolean;
  paths: string[];
  outputs: { name: string; place: string; lineage: boolean; trails: Trail[] }[];
}

/** Some rows of a kept trail. */
export interface KeptTrail {
  trail: Trail;
  /** SQL that is true of them. */
  where: string;
  batch: string;
  at: Instant;
  /** Whether the output had `lineage` then. */
  hadLineage: boolean;
}

/** Ids sort in the order in which their rows were delivered. */
export function newKeptId({ at, randomId }: BatchContext, share: number, link: number): string {
  const number = (count: number): string => String(count).padStart(5, '0');
  return `${timePrefix(at)}-${number(share)}-${number(link)}-${randomId()}`;
}

const indexKey = ({ scope }: BatchContext, id: string): string => `${keptPrefix(scope, id)}index.json`;

export function saveKeptIndex(context: BatchContext, id: string, index: KeptIndex): Promise<void> {
  return putJson(context, indexKey(context, id), index);
}

/** What some files delivered to an output, in order. `unknown` are the files for which that isn't all kept. */
export async function keptTrails(
  context: BatchContext,
  output: Output,
  files: KeptFile[],
): Promise<{ trails: KeptTrail[]; unknown: string[] }> {
  const indexes = new Map<string, KeptIndex | undefined>();
  await inGroups(uniq(files.flatMap(({ kept }) => kept)), async (id) => {
    // An imported bookmark comes without them.
    const isMissing = (error: unknown): boolean => asDogearError(error).code === 'OBJECT_MISSING';
    if (!id.endsWith('?'))
      indexes.set(id, await ifPossible(getJson<KeptIndex>(context, indexKey(context, id)), isMissing));
  });
  const shareIn = (id: string): KeptIndex['outputs'][number] | undefined => {
    const here = indexes.get(id)?.outputs.filter(({ place }) => place === placeTag(output)) ?? [];
    return here.find(({ name }) => name === output.name) ?? (output.alsoWrittenBy === undefined ? here[0] : undefined);
  };

  const places = new Set(Object.values(context.pipeline.outputs).map(placeTag));
  // An output that was added since has none of the rows. One whose place is spelt otherwise now may have them all.
  const isKnown = (id: string): boolean =>
    shareIn(id) !== undefined || indexes.get(id)?.outputs.every(({ place }) => places.has(place)) === true;
  const paths = new Map<string, Set<string>>();
  const unknown: string[] = [];
  for (const { path, kept } of files) {
    const ids = kept.toSorted();
    const current = ids.slice(
      Math.max(
        0,
        ids.findLastIndex((id) => indexes.get(id)?.renews && shareIn(id)),
      ),
    );
    if (!current.every(isKnown)) unknown.push(path);
    else for (const id of current) paths.set(id, (paths.get(id) ?? new Set()).add(path));
  }
  const trails = [...paths.keys()].sort().flatMap((id) => {
    const { batch, at, paths: read } = indexes.get(id) as KeptIndex;
    const { trails: all = [], lineage: hadLineage = false } = shareIn(id) ?? {};
    const ownerOf = ownerAmong(new Set(read));
    return all.flatMap((trail): KeptTrail | [] => {
      const labels = (trail.files ?? []).filter((label) => paths.get(id)?.has(ownerOf(label)));
      if (labels.length === 0) return [];
      const where = labels.length === trail.files?.length ? 'true' : `"${FROM_FILE}" IN (${labels.map(quoteText)})`;
      return { trail, where, batch, at, hadLineage };
    });
  });
  return { trails, unknown };
}

/** A member of an archive is named by the archive's path, a slash and its own. */
function ownerAmong(paths: Set<string>): (label: string) => string {
  return (label) => {
    let path = label;
    while (!paths.has(path) && path.includes('/')) path = path.slice(0, path.lastIndexOf('/'));
    return path;
  };
}

/** A renamed output is known by its place. */
export function placeTag(output: Output): string {
  return keyHash(JSON.stringify(Object.values(placeOf(output).settings).map((setting) => setting ?? ''))).slice(0, 12);
}
