import { placeText } from '../../project/connection-place.ts';
import type { IcebergOutput } from '../../project/model.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { wasTaken } from '../../state/destinations.ts';
import { ANY_TIME, type Destination, undated } from '../destinations/destination.ts';
import { folderDestination } from '../folders/folder-marks.ts';

const looking = () => import('./look.ts');

/** Its marks are a folder's. Unlike files that a consumer takes away, a table must not vanish. */
export function icebergDestination(context: BatchContext, output: IcebergOutput): Destination {
  const folder = folderDestination(context, output);
  const path = undated(context, output.path);
  const table = {
    isDated: path.includes(ANY_TIME),
    exists: async () => (await looking()).tableExists(context, output),
    hasBatch: async (batch: string) =>
      (await wasTaken(context, context.scope, folder.location, batch)) ||
      (await looking()).hasBatch(context, output, batch),
  };
  return {
    location: folder.location,
    tableId: JSON.stringify([placeText(context.endpoint(output.connection).settings), path]),
    open: (work) => folder.open((opened) => work({ ...opened, table })),
  };
}
