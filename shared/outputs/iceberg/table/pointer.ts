import { Failed } from '../../../base/errors.ts';
import type { Metadata } from '../../../formats/iceberg/metadata.ts';
import { type TableFolder, timeInName } from './table-folder.ts';

/** One metadata file. */
export interface Version {
  address: string;
  number: number;
}

/** Whatever says which metadata file is a table's current one. Moving it is the commit. */
export interface Pointer<V extends Version = Version> {
  /** Undefined if there is no table. */
  current(): Promise<V | undefined>;
  /** Makes `next` current if `base` still is. False doesn't prove that it failed, as a reply may have been lost. */
  swap(base: V | undefined, next: Metadata): Promise<boolean>;
  /** Throws unless a table may be made here. It leaves nothing behind. */
  requireRoom(): Promise<void>;
  /** Finishes a commit that a killed process left. */
  announce?(): Promise<void>;
}

/** A first commit that never came about leaves only hidden files and Dogear's own. */
export async function requireEmpty(folder: TableFolder): Promise<void> {
  for await (const name of folder.names()) {
    if (/(^|\/)[._]/.test(name) || timeInName(name) !== undefined) continue;
    if (/^metadata\/(v\d+\.metadata\.json|version-hint\.text)$/.test(name)) continue;
    throw new Failed('NOT_A_TABLE', `${folder.location} holds files that are not an Iceberg table's, such as ${name}`, {
      hint: 'Give the output an empty folder as its "path". Nothing was changed.',
    });
  }
}
