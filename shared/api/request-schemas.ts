import { z } from 'zod';
import { environments } from '../base/scope.ts';
import { eventKinds } from '../state/timeline.ts';
import type { CallName, RequestOf } from './calls.ts';

const name = z.string().min(1).max(300);
const text = z.string().max(8000);

export const environment = z.enum(environments);
export const runStatus = z.enum(['waiting', 'running', 'succeeded', 'failed', 'cancelled']);

const values = z.record(name, text).describe('Parameter values by name. Every value is text, whatever its type.');
const parameters = values.optional();
const pipelineRef = { pipeline: name, environment: environment.default('staging') };
const anyPipeline = { pipeline: name.optional(), environment: environment.optional() };
const date = name.optional().describe('The value of ${date}, as YYYY-MM-DD.');
const run = { ...pipelineRef, parameters, date, session: name.optional() };
const byId = z.strictObject({ id: name });
const nothing = z.strictObject({});

const INSTANT = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/.source;

/** A cursor of another form would give the wrong page without a word. Its form is no part of the API. */
function page(cursorForm: string): { limit: z.ZodOptional<z.ZodInt>; cursor: z.ZodOptional<z.ZodString> } {
  const form = new RegExp(`^${cursorForm}$`, 's');
  const cursor = text.refine((given) => form.test(given), 'Expected the "next" of an earlier page of this list');
  return {
    limit: z.int().min(1).max(1000).optional(),
    cursor: cursor.optional().describe('The `next` of the page before.'),
  };
}

export const exportedBookmark = z.strictObject({
  pipeline: name,
  environment,
  input: name,
  parameters: values,
  position: z.unknown(),
  objects: z.record(z.string(), z.string()),
});

const changeRequest = z.strictObject({
  ...pipelineRef,
  change: z.discriminatedUnion('kind', [
    z.strictObject({ kind: z.literal('set'), input: name, parameters, after: z.array(text).min(1).max(32) }),
    z.strictObject({ kind: z.literal('start-from-now'), input: name, parameters, modifiedBefore: name.optional() }),
    z.strictObject({ kind: z.literal('reset'), input: name, parameters }),
    z.strictObject({ kind: z.literal('carry-on'), input: name }),
    z.strictObject({ kind: z.literal('rewind'), to: name }),
    z.strictObject({ kind: z.literal('skip'), batch: name, output: name }),
    z.strictObject({ kind: z.literal('import'), bookmarks: z.array(exportedBookmark) }),
  ]),
  confirm: text.optional().describe("The pipeline's name, typed out. Production needs it."),
});

export const backfillRequest = z.strictObject({
  ...pipelineRef,
  input: name.optional(),
  from: text,
  to: text,
  parameters,
});

export const requestSchemas: { [Name in CallName]: z.ZodType<RequestOf<Name>> } = {
  status: z.strictObject(anyPipeline),
  listRuns: z.strictObject({ ...anyPipeline, status: runStatus.optional(), ...page('\\d{8}-\\d{9}-\\w+') }),
  getRun: byId,
  startRun: z.strictObject({
    ...run,
    test: z.boolean().optional(),
    wait: z.boolean().optional(),
    once: z.boolean().optional(),
  }),
  retry: byId,
  cancel: byId,
  setPaused: z.strictObject({ ...pipelineRef, paused: z.boolean() }),
  check: z.strictObject({ ...pipelineRef, pipeline: name.optional(), connect: z.boolean().optional(), parameters }),
  plan: z.strictObject(run),
  explain: z.strictObject({
    ...pipelineRef,
    input: name,
    parameters,
    date,
    file: text.optional(),
    where: text.optional(),
  }),
  bookmarks: z.strictObject({
    ...pipelineRef,
    input: name.optional(),
    parameters,
    search: text.optional(),
    ...page('\\d+'),
  }),
  files: z.strictObject({ ...pipelineRef, input: name, parameters, search: text.optional(), ...page('\\d+:.+') }),
  exportBookmarks: z.strictObject({ ...anyPipeline, input: name.optional() }),
  previewChange: changeRequest,
  requestChange: changeRequest,
  getChange: byId,
  findBatch: byId,
  timeline: z.strictObject({
    ...anyPipeline,
    pipeline: name,
    input: name.optional(),
    kind: z.enum(eventKinds).optional(),
    ...page(`${INSTANT}/.+`),
  }),
  sessions: z.strictObject({ ...pipelineRef, gaps: z.boolean().optional(), ...page(INSTANT) }),
  startBackfill: backfillRequest,
  getBackfill: byId,
  getTask: byId,
  getCaller: nothing,
  getProject: nothing,
  getProjectFile: nothing,
  checkProjectFile: z.strictObject({ text: z.string() }),
  saveProjectFile: z.strictObject({ text: z.string(), version: name }),
};
