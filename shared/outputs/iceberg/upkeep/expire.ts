import { ifPossible } from '../../../base/errors.ts';
import { inGroups } from '../../../base/in-groups.ts';
import { DAY_MS } from '../../../base/scope.ts';
import { isMissingFile } from '../../../formats/iceberg/faults.ts';
import type { Manifest } from '../../../formats/iceberg/manifests.ts';
import {
  type Metadata,
  snapshotsPast,
  type TableSnapshot,
  withoutSnapshots,
  withProperties,
} from '../../../formats/iceberg/metadata.ts';
import { commitMetadata, nextTime, removesOldMetadata, SWEPT_BEFORE, sweptBefore } from '../table/commit.ts';
import { type IcebergTable, OVERTAKEN } from '../table/table.ts';
import { timeInName } from '../table/table-folder.ts';

/** A sweep reads every snapshot that stays, so it waits until there is one to expire for each this many. */
const KEPT_FOR_EACH_EXPIRED = 8;
/** A commit that is still under way after this long may have to write its files again. */
const LONGEST_COMMIT_MS = DAY_MS;

/** Expires old snapshots, and then removes the files that no other has. */
export function expireSnapshots(
  table: IcebergTable,
  thorough: boolean,
): Promise<{ snapshotsExpired: number; filesRemoved: number }> {
  return table.attempt(async (base) => {
    const { metadata, version } = base;
    const now = nextTime(table, metadata);
    const expired = snapshotsPast(metadata, now - table.output.keepSnapshots);
    const isDue =
      thorough ||
      (expired.length > 0 && expired.length * (KEPT_FOR_EACH_EXPIRED + 1) >= (metadata.snapshots?.length ?? 0));
    if (version === undefined || !isDue || metadata.properties?.['gc.enabled'] === 'false')
      return { snapshotsExpired: 0, filesRemoved: 0 };

    const cutoff = Math.max(sweptBefore(metadata), thorough ? now : now - LONGEST_COMMIT_MS);
    const next = withProperties(withoutSnapshots(metadata, expired), { [SWEPT_BEFORE]: String(cutoff) });
    // Looked at first, since the files of a table that is damaged may be needed to mend it.
    const kept = await reachable(table, next, next.snapshots ?? []);
    for (const { 'metadata-file': address } of next['metadata-log'] ?? []) kept.add(address);
    const keptNames = new Set([...kept, version.address].map((address) => table.folder.nameOf(address)));
    const released = await reachable(table, metadata, expired, kept);
    if (!(await commitMetadata(table, base, next))) return OVERTAKEN;

    const going = new Set([...released].map((address) => table.folder.nameOf(address)));
    for await (const name of table.folder.names()) {
      const isOwn = /^(data|manifests|metadata)\/[^/]+$/.test(name) && (timeInName(name) ?? cutoff) < cutoff;
      const number = Number(/^metadata\/v(\d+)\.metadata\.json$/.exec(name)?.[1]);
      if (isOwn || (number < version.number && removesOldMetadata(next))) going.add(name);
    }
    const names = [...going].flatMap((name) => (name === undefined || keptNames.has(name) ? [] : [name]));
    const remove = (name: string): Promise<void> => table.folder.remove(table.folder.addressOf(name));
    return {
      snapshotsExpired: expired.length,
      filesRemoved: await inGroups(names, remove, { stop: table.context.outOfTime }),
    };
  });
}

/** The addresses of all that some snapshots point at. With `known`, those are passed over, as is whatever is gone. */
async function reachable(
  table: IcebergTable,
  metadata: Metadata,
  snapshots: TableSnapshot[],
  known?: Set<string>,
): Promise<Set<string>> {
  const ids = new Set(snapshots.map((snapshot) => snapshot['snapshot-id']));
  const statistics = [...(metadata.statistics ?? []), ...(metadata['partition-statistics'] ?? [])];
  const found = new Set(
    statistics.filter((each) => ids.has(each['snapshot-id'])).map((each) => each['statistics-path']),
  );
  const read = async <T>(work: Promise<T[]>): Promise<T[]> =>
    (await (known ? ifPossible(work, isMissingFile) : work)) ?? [];
  const manifests = new Map<string, Manifest>();
  await inGroups(snapshots, async (snapshot) => {
    found.add(snapshot['manifest-list']);
    for (const manifest of await read(table.manifestsOf(snapshot)))
      if (!known?.has(manifest.manifest_path)) manifests.set(manifest.manifest_path, manifest);
  });
  await inGroups([...manifests.values()], async (manifest) => {
    found.add(manifest.manifest_path);
    for (const { file } of await read(table.entriesOf(metadata, manifest))) found.add(file.address);
  });
  return found;
}
