import type { Column } from '../../base/columns.ts';
import type { Message } from '../../base/messages.ts';
import type { ApiService, RecordPage, Window } from '../../connectors/apis/api-service.ts';
import { using } from '../../connectors/connectors.ts';
import { JSON_PART_BYTES } from '../../formats/table.ts';
import type { WindowInput } from '../../project/model.ts';
import { stagingPrefix } from '../../state/keys.ts';
import { putJson } from '../../state/stored.ts';
import type { Loaded, LoadTools } from '../input.ts';
import { filledInput } from './window-request.ts';
import type { WindowContext, WindowPlace, WindowResult, WindowShare } from './window-work.ts';

export interface RecordFilter {
  /** The page's records that are to be delivered. */
  fresh(page: RecordPage): string[];
  /** What a later Load needs in order to go on. */
  readonly sightings: object;
}

interface RecordsWanted {
  window: Window | undefined;
  share: WindowShare;
  resume: WindowPlace | undefined;
}

/** Reads a share, or as much as there is time for, and stages the records that pass the filter. */
export async function stageRecords(
  context: WindowContext,
  filter: RecordFilter,
  wanted: RecordsWanted,
  tools: LoadTools,
): Promise<Loaded<WindowResult, WindowPlace>> {
  const { next, ...read } = await using(context.connectors.api(context.endpoint), (service) =>
    stagePages(context.input, tools, filter, pagesOf(service, filledInput(context, wanted.window), wanted)),
  );
  const result = { share: wanted.share, ...read };
  if (next === undefined) return { result };
  const sightings = `${stagingPrefix(context.run)}${context.randomId()}.sightings.json`;
  await putJson(context, sightings, filter.sightings);
  return { result, resume: { page: next, sightings } };
}

function pagesOf(
  service: ApiService,
  input: WindowInput,
  { window, share, resume }: RecordsWanted,
): AsyncIterable<RecordPage> | RecordPage[] {
  return share === 'undated' ? (service.readUndated?.(input) ?? []) : service.read(input, window, resume?.page);
}

/** Stops early, with the page to go on from, if time is short and the service can go on from there. */
async function stagePages(
  input: WindowInput,
  tools: LoadTools,
  filter: RecordFilter,
  pages: AsyncIterable<RecordPage> | RecordPage[],
): Promise<{ fresh: number; messages?: Message[]; next?: string }> {
  let [records, size, fresh] = [[] as string[], 0, 0];
  let declared: Column[] | undefined;
  let next: string | undefined;
  let messages: Message[] | undefined;
  for await (const page of pages) {
    declared ??= page.columns;
    messages ??= page.messages;
    const passed = filter.fresh(page);
    for (const record of passed) {
      records.push(record);
      size += record.length;
    }
    fresh += passed.length;
    tools.advance({ rows: passed.length });
    if (page.next !== undefined && tools.outOfTime()) {
      next = page.next;
      break;
    }
    if (size < JSON_PART_BYTES) continue;
    await stage(input, tools, records, declared);
    [records, size] = [[], 0];
  }
  await stage(input, tools, records, declared);
  return { fresh, messages, next };
}

async function stage(input: WindowInput, tools: LoadTools, records: string[], declared: Column[] = []): Promise<void> {
  if (records.length === 0) return;
  const { jsonRecordsTable } = await import('../../formats/json-table.ts');
  const columns = { ...Object.fromEntries(declared.map(({ name, type }) => [name, type])), ...input.columns };
  await tools.stager.add(
    await jsonRecordsTable(records, { scratch: tools.scratch, columns, exclude: input.exclude, label: input.name }),
  );
}
