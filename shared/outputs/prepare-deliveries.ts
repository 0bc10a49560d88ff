import { atNode } from '../base/errors.ts';
import { counted, type Message, warning } from '../base/messages.ts';
import type { Output, TableOutput } from '../project/model.ts';
import { isReadByPlace, requireSamePlaces } from '../staging/column-order.ts';
import { named, widerType } from '../staging/column-types.ts';
import type { BatchContext, OutputColumn, Part } from '../staging/staged.ts';
import { planFiles } from './files/file-plan.ts';
import { checkCatalog } from './files/glue-catalog.ts';
import {
  grownType,
  knownColumns,
  mergeColumns,
  newColumnMessages,
  newColumnNames,
  remembersColumns,
  untypedMessages,
} from './known-columns.ts';
import { locateOutput } from './locate.ts';
import type { Delivery, DeliveryRequest } from './output.ts';
import { checkNewColumns } from './table/table-checks.ts';

/** Databases go first, because only they can refuse data. A function goes last, and so can count on the rest. */
const ORDER: Output['kind'][] = ['table', 'files', 'function'];

/** Fixes what each output is to receive, in the order of delivery. It changes nothing. */
export async function prepareDeliveries(context: BatchContext, request: DeliveryRequest): Promise<Delivery[]> {
  const outputs = ORDER.flatMap((kind) => Object.values(context.pipeline.outputs).filter((each) => each.kind === kind));
  const deliveries: Delivery[] = [];
  for (const output of outputs) {
    const delivery = await atNode(output.name, () => prepare(context, output, request));
    if (delivery !== undefined) deliveries.push(delivery);
  }
  return deliveries;
}

async function prepare(context: BatchContext, output: Output, request: DeliveryRequest): Promise<Delivery | undefined> {
  const { name, kind } = output;
  const staged = request.staged.filter(({ rows, parts }) => Object.hasOwn(rows, name) || Object.hasOwn(parts, name));
  if (staged.length === 0) return undefined;
  const parts = staged.flatMap((each) => each.parts[name] ?? []);
  const draft: Delivery = {
    output: name,
    kind,
    location: await locateOutput(context, name),
    rows: parts.reduce((sum, { rows }) => sum + rows, 0),
    parts,
    rejected: staged.flatMap(({ rejected }) => rejected[name] ?? []),
    remove: [],
    ...(parts.length === 0 ? { columns: [] } : await settleColumns(context, output, parts)),
  };
  if (draft.rejected.length > 0) draft.messages = [...(draft.messages ?? []), rejection(draft)];
  const delivery = output.kind === 'files' ? await planFiles(context, output, draft, request.replaces) : draft;
  const empties = output.kind === 'table' && output.mode === 'replace';
  return empties || delivery.parts.length + delivery.rejected.length + delivery.remove.length > 0
    ? delivery
    : undefined;
}

function rejection({ output, kind, location, rejected }: Delivery): Message {
  const rows = rejected.reduce((sum, part) => sum + part.rows, 0);
  const place = {
    files: `${location.replace(/\/$/, '')}/_rejected/`,
    table: `${location}_rejected`,
    function: `${location}, under "rejected"`,
  }[kind];
  return warning('ROWS_REJECTED', `${counted(rows, 'row was', 'rows were')} rejected, and went to ${place}`, {
    node: output,
    hint: 'Each has its file, line and reason. To load them, correct them and drop them in a file of their own.',
  });
}

/** Each Load made its own parts agree with the output. Here they must also agree with one another. */
async function settleColumns(
  context: BatchContext,
  output: Output,
  parts: Part[],
): Promise<{ columns: OutputColumn[]; messages?: Message[] }> {
  const lists = parts.map(({ columns }) => columns);
  if (output.kind === 'table') return { columns: await tableColumns(context, output, lists) };
  const known = await knownColumns(context, output);
  const grown = new Map<string, Message>();
  const merged = mergeColumns([known ?? [], ...lists], (earlier, next) => {
    const type = grownType(output, earlier, next);
    const text = `Column ${earlier.name} of ${output.name} is ${type} from now on, and narrower in earlier files`;
    const hint = 'Read the files with their schemas merged, such as with union_by_name in DuckDB.';
    grown.set(earlier.name, warning('COLUMN_WIDENED', text, { node: output.name, hint }));
    return type;
  });
  if (isReadByPlace(output)) requireSamePlaces(output, lists, merged);
  if (output.kind === 'files') await checkCatalog(context, output, merged);
  const added = known === undefined ? [] : newColumnNames(output, known, merged);
  const delivered = mergeColumns(lists, ({ type }) => type);
  const keepsTypes = output.format === 'parquet' && remembersColumns(output);
  const fresh = keepsTypes ? lists.flat().filter(({ name }) => !named(known ?? [], name)) : [];
  return {
    columns: merged.filter(({ name }) => named(delivered, name)),
    messages: [...newColumnMessages(output, added), ...grown.values(), ...untypedMessages(output, fresh)],
  };
}

async function tableColumns(
  context: BatchContext,
  output: TableOutput,
  lists: OutputColumn[][],
): Promise<OutputColumn[]> {
  const columns = mergeColumns(lists, ({ type }, next) => widerType(type, next) ?? 'text');
  await checkNewColumns(context, output, columns);
  return columns;
}
