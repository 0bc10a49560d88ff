import { isDeepStrictEqual } from 'node:util';
import type { Column } from '../../base/columns.ts';
import type { RecordsRef } from '../../bookmarks/position.ts';
import { resetCommand } from '../../bookmarks/refusals.ts';
import { wholeSecond } from '../../bookmarks/windows.ts';
import type { ApiService, RecordPage, Window } from '../../connectors/apis/api-service.ts';
import { using } from '../../connectors/connectors.ts';
import { JSON_PART_CHARACTERS } from '../../formats/table.ts';
import type { WindowInput } from '../../project/model.ts';
import { newMemoryKey, stagingPrefix } from '../../state/keys.ts';
import { getJson, putJson } from '../../state/stored.ts';
import type { Loaded, LoadTools } from '../input.ts';
import { onBound } from './on-bound.ts';
import { loadRecords, type RecordMemory, saveRecords } from './record-memory.ts';
import { RepeatFilter, type RepeatRules, type Sightings } from './repeat-filter.ts';
import { filledInput, sentEnds } from './window-request.ts';
import type { WindowContext, WindowPlace, WindowResult, WindowShare, WindowWork } from './window-work.ts';

export async function loadWindow(
  context: WindowContext,
  work: WindowWork,
  share: WindowShare,
  tools: LoadTools,
  resume?: WindowPlace,
): Promise<Loaded<WindowResult, WindowPlace>> {
  const { before, window, floor } = work;
  const earlier = share === 'undated' ? before?.undated : before?.delivered;
  const delivered = await loadRecords(context, earlier);
  const filter = new RepeatFilter(
    {
      key: context.input.key,
      exclude: context.input.exclude,
      delivered,
      deliveredBy: earlier?.comparison,
      mayReturn: mayReturn(context, work, share),
      hints: hintsFor(context, share),
    },
    resume && (await getJson<Sightings>(context, resume.sightings)),
  );
  const { fresh, next } = await using(context.connectors.api(context.endpoint), (service) =>
    stagePages(context.input, tools, filter, pagesOf(service, filledInput(context, window), window, share, resume)),
  );

  if (next !== undefined) {
    const sightings = `${stagingPrefix(context.run)}${context.randomId()}.sightings.json`;
    await putJson(context, sightings, filter.sightings);
    return { result: { share, fresh }, resume: { page: next, sightings } };
  }
  if (!context.remembers || window === undefined || hasPrecision(context.input)) return { result: { share, fresh } };
  const memory = filter.memoryAfter(window.end, wholeSecond(floor ?? window.end));
  const unchanged = isDeepStrictEqual(filter.comparison, earlier?.comparison) && isDeepStrictEqual(memory, delivered);
  return { result: { share, fresh, memory: unchanged ? earlier : await keep(context, filter, memory) } };
}

function pagesOf(
  service: ApiService,
  input: WindowInput,
  window: Window | undefined,
  share: WindowShare,
  resume: WindowPlace | undefined,
): AsyncIterable<RecordPage> | RecordPage[] {
  return share === 'undated' ? (service.readUndated?.(input) ?? []) : service.read(input, window, resume?.page);
}

/** Stops early, with the page to go on from, if time is short and the service can go on from there. */
async function stagePages(
  input: WindowInput,
  tools: LoadTools,
  filter: RepeatFilter,
  pages: AsyncIterable<RecordPage> | RecordPage[],
): Promise<{ fresh: number; next?: string }> {
  let [records, size, fresh] = [[] as string[], 0, 0];
  let declared: Column[] | undefined;
  let next: string | undefined;
  for await (const page of pages) {
    declared ??= page.columns;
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
    if (size < JSON_PART_CHARACTERS) continue;
    await stage(input, tools, records, declared);
    [records, size] = [[], 0];
  }
  await stage(input, tools, records, declared);
  return { fresh, next };
}

async function stage(input: WindowInput, tools: LoadTools, records: string[], declared: Column[] = []): Promise<void> {
  if (records.length === 0) return;
  const { jsonRecordsTable } = await import('../../formats/json-table.ts');
  const columns = { ...Object.fromEntries(declared.map(({ name, type }) => [name, type])), ...input.columns };
  await tools.stager.add(
    await jsonRecordsTable(records, { scratch: tools.scratch, columns, exclude: input.exclude, label: input.name }),
  );
}

async function keep(
  context: WindowContext,
  { comparison }: RepeatFilter,
  memory: RecordMemory,
): Promise<RecordsRef | undefined> {
  if (memory.size === 0 || comparison === undefined) return undefined;
  const object = newMemoryKey(context, context.scope, 'edge');
  await saveRecords(context, object, memory);
  return { object, records: memory.size, comparison };
}

/** Dogear isn't told which field of an HTTP record is its time, so any record with a key may return. */
function mayReturn(
  context: WindowContext,
  { window, floor }: WindowWork,
  share: WindowShare,
): RepeatRules['mayReturn'] {
  const { input, remembers } = context;
  if (input.key !== undefined) return () => true;
  if (!remembers || window === undefined || hasPrecision(input)) return () => false;
  if (share === 'undated') return () => true;
  if (input.bookmark?.window === 'time') return onBound(window.end, sentEnds(context, window));
  const from = floor && wholeSecond(floor);
  return (_record, time) => from !== undefined && time !== undefined && time >= from;
}

function hasPrecision({ bookmark }: WindowInput): boolean {
  return bookmark?.window === 'time' && bookmark.precision !== undefined;
}

function hintsFor({ input, subject }: WindowContext, share: WindowShare): RepeatRules['hints'] {
  const unrecognisable = `Put the field back. Or empty the outputs, and load everything again with "${resetCommand(subject)}".`;
  if (share === 'undated') {
    return {
      unrecognisable,
      tooMany: 'Fill in their date field, or leave them out with "nulls: skip" in the bookmark.',
    };
  }
  if (input.bookmark === undefined) return { unrecognisable, tooMany: 'Remove "key".' };
  const shorter = input.bookmark.window === 'time' ? '"fetchDays" or "lookback"' : '"lookback"';
  return { unrecognisable, tooMany: `Give the bookmark a shorter ${shorter}.` };
}
