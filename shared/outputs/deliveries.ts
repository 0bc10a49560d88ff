import { asDogearError, atNode } from '../base/errors.ts';
import { own } from '../base/maps.ts';
import { counted, type Message, warning } from '../base/messages.ts';
import { followsLog, traitsOf } from '../project/input-traits.ts';
import { type Input, isBookmarked, type Output } from '../project/model.ts';
import { sourceOf } from '../project/templates.ts';
import { rowsInAll } from '../staging/compare/workbench.ts';
import type { BatchContext, Staged } from '../staging/staged.ts';
import { locateOutput, OUTPUT_KINDS, outputKind, outputNamed } from './kinds.ts';
import type { Amendment, DeliverOptions, Delivery, DeliveryOutcome } from './output.ts';

export interface DeliveryRequest {
  /** In the order of the rows. An input that was read in full and found empty is here; one with nothing new isn't. */
  staged: Staged[];
  /** What an earlier run of the same session delivered. Its files are replaced. */
  replaces: Delivery[];
  /** By output. */
  amendments?: Record<string, Amendment>;
}

/** What stands in the way of a delivery to this output. It never throws. */
export async function checkOutput(context: BatchContext, output: Output): Promise<Message[]> {
  try {
    return await outputKind(output).check(context, output);
  } catch (error) {
    return asDogearError(error).messages.map((message) => ({ node: output.name, ...message }));
  }
}

/** Fixes what each output is to receive, in the order of delivery. It changes no destination. */
export async function prepareDeliveries(context: BatchContext, request: DeliveryRequest): Promise<Delivery[]> {
  const rank = ({ kind }: Output): number => Object.keys(OUTPUT_KINDS).indexOf(kind);
  const deliveries: Delivery[] = [];
  for (const output of Object.values(context.pipeline.outputs).sort((a, b) => rank(a) - rank(b))) {
    const delivery = await atNode(output.name, () => prepare(context, output, request));
    if (delivery !== undefined) deliveries.push(delivery);
  }
  return deliveries;
}

async function prepare(context: BatchContext, output: Output, request: DeliveryRequest): Promise<Delivery | undefined> {
  const { name, kind } = output;
  const staged = request.staged.filter(({ rows, parts }) => Object.hasOwn(rows, name) || Object.hasOwn(parts, name));
  const amended = own(request.amendments ?? {}, name);
  if (staged.length === 0 && amended === undefined) return undefined;
  const { leads, parts: added = [], ...amendment } = amended ?? {};
  const read = staged.flatMap((each) => each.parts[name] ?? []);
  const parts = leads ? [...added, ...read] : [...read, ...added];
  const rejected = staged.flatMap((each) => each.rejected[name] ?? []);
  const location = locateOutput(context, name);
  const draft = {
    output: name,
    kind,
    location,
    rows: rowsInAll(parts),
    columns: [],
    rejected,
    remove: [],
    ...amendment,
    parts,
  };
  const earlier = request.replaces.find((one) => one.output === name);
  const delivery = await outputKind(output).prepare(context, output, draft, earlier);
  if (delivery === undefined || rejected.length === 0) return delivery;
  return { ...delivery, messages: [...(delivery.messages ?? []), rejection(context, output, delivery)] };
}

function rejection({ pipeline }: BatchContext, output: Output, { location, rejected }: Delivery): Message {
  const rows = counted(rowsInAll(rejected), 'row was', 'rows were');
  return warning('ROWS_REJECTED', `${rows} rejected, and went to ${outputKind(output).locateRejected(location)}`, {
    node: output.name,
    hint: wayToLoadRejected(sourceOf(pipeline, output.from) as Input),
  });
}

function wayToLoadRejected(input: Input): string {
  if (traitsOf(input).files !== undefined)
    return 'Each has its file, line and reason. To load them, correct them and drop them in a file of their own.';
  const correct = 'Each has its values and reason. To load them, correct them in the source';
  if (followsLog(input)) return `${correct}: the log brings each correction as a change.`;
  return isBookmarked(input)
    ? `${correct}. If the bookmark doesn't see that, "dogear verify --repair" adds them.`
    : `${correct}, and run again.`;
}

/** Gives one output its share of a batch. It may be repeated, run late, or run twice at once. */
export function deliver(context: BatchContext, delivery: Delivery, options: DeliverOptions): Promise<DeliveryOutcome> {
  return atNode(delivery.output, async () => {
    const output = outputNamed(context, delivery.output);
    const outcome = await outputKind(output).deliver(context, output, delivery, options);
    if (outcome.status !== 'done') return outcome;
    return { status: 'done', messages: [...(delivery.messages ?? []), ...outcome.messages] };
  });
}
