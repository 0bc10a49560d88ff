import type { Receipt } from '../../../connectors/databases/table-writer.ts';
import { type Metadata, withProperties } from '../../../formats/iceberg/metadata.ts';
import { scopeKey } from '../../../state/keys.ts';
import { tag } from '../../destinations/marks.ts';
import type { IcebergTable } from '../table/table.ts';

// A receipt is a property of the table, so that it outlives its snapshot. A head's next batch writes over it, which
// is safe because a worker makes sure that its batch is still the head's after it has read the table.

const PREFIX = 'dogear.receipt.';

export function receiptIn({ properties = {} }: Metadata, batch: string, output: string): Receipt | undefined {
  const start = `${batch} ${output} `;
  const found = Object.entries(properties).find(([name, value]) => name.startsWith(PREFIX) && value.startsWith(start));
  const outcome = found?.[1].slice(start.length);
  if (outcome === undefined) return undefined;
  return outcome === 'applied' ? { status: 'applied' } : { status: 'void', reason: outcome.replace('void ', '') };
}

export function withReceipt(
  { context, output }: IcebergTable,
  metadata: Metadata,
  head: string,
  receipt: Receipt,
): Metadata {
  const outcome = receipt.status === 'void' ? `void ${receipt.reason}` : 'applied';
  const name = PREFIX + tag(scopeKey(context.scope), head, output.name);
  return withProperties(metadata, { [name]: `${context.batchId} ${output.name} ${outcome}` });
}
