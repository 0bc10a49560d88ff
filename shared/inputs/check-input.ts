import type { Message } from '../base/messages.ts';
import { using } from '../connectors/connectors.ts';
import type { SourceColumn } from '../connectors/databases/database.ts';
import type { FilesInput, RowsInput } from '../project/model.ts';
import { listMatching } from './files/find-files.ts';
import { noFiles } from './files/plan-files.ts';
import type { InputContext } from './input.ts';
import { advice } from './rows/advice.ts';
import { edgeShape } from './rows/edge/edge-shape.ts';
import { lookbackFrom } from './rows/floor/lookback.ts';
import { reasonForOverlap } from './rows/floor/overlap.ts';
import { openRows } from './rows/open-rows.ts';
import { startBound } from './rows/rows-position.ts';
import { filledInput } from './windows/window-request.ts';

/** Connects, and throws what a run would. Reads no data. */
export function checkInput(context: InputContext): Promise<Message[]> {
  const { input } = context;
  if (input.kind === 'rows') return checkRows({ ...context, input });
  if (input.kind === 'files') return checkFiles({ ...context, input });
  const now = context.clock.now();
  return using(context.connectors.service(context.endpoint), async (service) => {
    await service.check(filledInput({ ...context, input }, { start: now, end: now }));
    return [];
  });
}

function checkRows(context: InputContext<RowsInput>): Promise<Message[]> {
  const { input } = context;
  return using(context.connectors.database(context.endpoint), async (database) => {
    const opened = await openRows(context, database);
    if (input.bookmark === undefined) return opened.messages;
    // Each of these throws if its setting doesn't suit the columns.
    startBound(opened, input.bookmark);
    lookbackFrom(null, opened.cursor[0] as SourceColumn, input.bookmark);
    edgeShape(input, opened);
    const rows = database.source(opened.request);
    await reasonForOverlap(rows, input.bookmark);
    return [...opened.messages, ...(await advice(context, rows, opened))];
  });
}

function checkFiles(context: InputContext<FilesInput>): Promise<Message[]> {
  return using(context.connectors.files(context.endpoint), async (store) => {
    for await (const page of listMatching(context, store, undefined)) if (page.length > 0) return [];
    return [{ ...noFiles(context, store), level: 'warning' }];
  });
}
