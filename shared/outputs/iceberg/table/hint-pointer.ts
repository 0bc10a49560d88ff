import { Failed, ifPossible } from '../../../base/errors.ts';
import { uploadOf } from '../../../connectors/files/file-store.ts';
import { isMissingFile, TableFault } from '../../../formats/iceberg/faults.ts';
import { metadataBytes } from '../../../formats/iceberg/metadata.ts';
import { type Pointer, requireEmpty, type Version } from './pointer.ts';
import { type TableFolder, timeInName } from './table-folder.ts';

const HINT = 'metadata/version-hint.text';

/** The metadata files in a table's folder: the highest `vN`, and those that are named as a catalog names them. */
export async function listVersions(folder: TableFolder): Promise<{ latest?: Version; ofCatalogs: string[] }> {
  let latest: Version | undefined;
  const ofCatalogs: string[] = [];
  for await (const name of folder.names('metadata')) {
    const digits = /^metadata\/v(\d{1,15})(\.gz)?\.metadata\.json$/.exec(name)?.[1];
    if (digits === undefined && /^metadata\/[^./][^/]*\.metadata\.json$/.test(name)) ofCatalogs.push(name);
    else if (Number(digits) > (latest?.number ?? -1))
      latest = { address: folder.addressOf(name), number: Number(digits) };
  }
  return { latest, ofCatalogs: ofCatalogs.sort() };
}

/** With no catalog, a commit creates the next `vN.metadata.json`. The hint is for other engines, and may lag. */
export function hintPointer(folder: TableFolder): Pointer {
  const latestNumber = async (): Promise<number> => (await listVersions(folder)).latest?.number ?? 0;

  /** Gives the number that the hint is left at. It looks again, since it may have written over a rival's. */
  async function announce(): Promise<number> {
    for (let number = await latestNumber(); ; ) {
      await folder.write(HINT, uploadOf(Buffer.from(String(number))));
      const written = number;
      number = await latestNumber();
      if (number === written) return number;
    }
  }

  return {
    async current() {
      const hinted = Number(String(await ifPossible(folder.bytes(folder.addressOf(HINT)), isMissingFile)));
      const { latest, ofCatalogs } = await listVersions(folder);
      const inCatalog = latest === undefined ? ofCatalogs.at(-1) : ofCatalogs.findLast(timeInName);
      if (inCatalog !== undefined) {
        throw new Failed('CATALOG_NEEDED', `The Iceberg table in ${folder.location} is kept by a catalog`, {
          hint: `Only that knows whether ${inCatalog} is current. If it is Glue, name the table under "catalog". Otherwise use another "path".`,
        });
      }
      if (hinted > (latest?.number ?? 0))
        throw new TableFault('damaged', `metadata/v${hinted}.metadata.json is missing`);
      return latest;
    },

    async swap(base, next) {
      const number = (base?.number ?? 0) + 1;
      // A very late writer can find its name free again, once old versions have been removed.
      return (
        (await folder.create(`metadata/v${number}.metadata.json`, metadataBytes(next))) && (await announce()) === number
      );
    },

    async requireRoom() {
      await requireEmpty(folder);
      const name = `.dogear-check-${folder.newId(0)}`;
      const results = [await folder.create(name, Buffer.of(1)), await folder.create(name, Buffer.of(2))];
      await folder.remove(folder.addressOf(name));
      if (results[0] && !results[1]) return;
      throw new Failed(
        'STORE_UNSAFE',
        `The store of ${folder.location} lets a file be created twice, so commits could be lost`,
        {
          hint: 'Use a store that honours If-None-Match, as Amazon S3 does, or name a Glue table under "catalog".',
        },
      );
    },

    announce: async () => void (await announce()),
  };
}
