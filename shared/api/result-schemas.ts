import { z } from 'zod';
import type { Pipeline } from '../project/model.ts';
import { eventKinds } from '../state/timeline.ts';
import type { CallName, ResultOf } from './calls.ts';
import { backfillRequest, environment, exportedBookmark, runStatus } from './request-schemas.ts';
import { roles } from './roles.ts';

// These describe results for the OpenAPI document. The compiler holds them to the operations' own types.

const text = z.string();
const count = z.number();
const flag = z.boolean();
const instant = z.string().meta({ format: 'date-time' });
const texts = z.array(text);
const values = z.record(text, text);
const byName = <T extends z.ZodType>(schema: T): z.ZodRecord<z.ZodString, T> => z.record(text, schema);
const optional = <T extends z.ZodRawShape>(shape: T) => z.object(shape).partial().shape;

const Message = z.object({
  level: z.enum(['info', 'warning', 'error']),
  code: text,
  text,
  ...optional({ hint: text, pipeline: text, node: text, file: text, line: count, column: count }),
});
const messages = z.array(Message);
const page = { messages, next: text.optional() };
const pipelineRef = { pipeline: text, environment };
const Actor = z.union([z.object({ run: text }), z.object({ user: text })]);
const Position = z.union([texts, z.object({ files: count }), z.null()]);
const Effect = z.object({ input: text, parameters: values, before: Position, after: Position });
const errorKind = z.enum(['Refused', 'Failed', 'Transient', 'Busy', 'Stopped']);

const InputResult = z.object({
  rows: count,
  ...optional({ files: count, before: texts.nullable(), after: texts.nullable(), suggestedColumns: values }),
});

const PlannedInput = InputResult.extend({
  rows: count.nullable(),
  ...optional({ paths: texts, window: z.object({ start: text.optional(), end: text }) }),
});

const Sample = z.object({
  columns: z.array(z.object({ name: text, type: text as z.ZodType<'text'> })),
  rows: z.array(z.array(text.nullable())),
});

const Run = z.object({
  id: text,
  ...pipelineRef,
  mode: z.enum(['live', 'test']),
  parameters: values,
  status: runStatus,
  trigger: z.enum(['manual', 'schedule', 'drop', 'retry', 'backfill', 'chain', 'sweeper']),
  startedAt: instant,
  endedAt: instant.nullable(),
  batchId: text.nullable(),
  more: flag,
  inputs: byName(InputResult),
  filters: byName(z.object({ rows: count })),
  outputs: byName(z.object({ rows: count, files: count.optional(), location: text })),
  steps: z.array(z.object({ step: text, startedAt: instant, attempts: count })),
  ...optional({
    startedBy: text,
    session: instant,
    nextRun: text,
    backfillId: text,
    progress: z.object({ step: text, ...optional({ node: text, rows: count, files: count, totalFiles: count }) }),
    waitingFor: z.union([z.object({ run: text }), z.object({ change: text })]),
    refused: flag,
    samples: byName(Sample),
  }),
  messages,
});

const Bookmark = z.object({
  input: text,
  environment,
  parameters: values,
  movedAt: instant,
  movedBy: Actor,
  ...optional({ position: texts.nullable(), files: count, inherited: flag }),
});

const File = z.object({
  path: text,
  version: text,
  parameters: values,
  run: text,
  status: z.enum(['read', 'bad', 'skipped']),
  reason: text.optional(),
});

const change = {
  ...pipelineRef,
  kind: z.enum(['set', 'start-from-now', 'reset', 'carry-on', 'rewind', 'skip', 'import', 'split', 'clean-up']),
  summary: text,
  effects: z.array(Effect),
  totalEffects: count.optional().describe('How many there are in all, if `effects` holds only the first.'),
  batches: texts.optional(),
  messages,
};

const Change = z.object({
  id: text,
  status: z.enum(['waiting', 'applying', 'applied', 'withdrawn', 'refused']),
  by: Actor,
  askedAt: instant,
  waitingFor: texts,
  ...change,
});

const TimelineEvent = z.object({
  at: instant,
  kind: z.enum(eventKinds),
  environment,
  parameters: values,
  by: Actor,
  before: Position,
  after: Position,
  ...optional({ input: text, values: z.array(Effect), totalValues: count, note: text }),
});

const PipelineStatus = z.object({
  ...pipelineRef,
  health: z.enum(['failed', 'stale', 'attention', 'paused', 'fresh', 'new']),
  paused: flag,
  lastRun: Run.nullable(),
  lastSuccessAt: instant.nullable(),
  lastDataAt: instant.nullable(),
  nextTick: instant.nullable(),
  recentRuns: z.array(Run.pick({ id: true, status: true, startedAt: true, endedAt: true }).extend({ rows: count })),
  unfinishedBatches: z.array(
    z.object({
      id: text,
      run: text,
      parameters: values,
      backfillId: text.optional(),
      sealedAt: instant,
      delivered: texts,
      remaining: texts,
    }),
  ),
  waitingChanges: z.array(Change),
});

const Session = z.object({
  time: instant,
  parameters: values,
  status: z.enum(['succeeded', 'failed', 'missed', 'running']),
  run: text.optional(),
});

const Backfill = z.object({
  id: text,
  ...backfillRequest.shape,
  status: z.enum(['running', 'succeeded', 'failed', 'stopped']),
  done: count,
  rows: count,
  ...optional({ refused: flag, total: count, run: text }),
  messages,
});

const Task = z.object({
  id: text,
  operation: text,
  status: z.enum(['running', 'succeeded', 'failed']),
  ...optional({ result: z.unknown(), error: errorKind }),
  messages,
});

const Finding = z.object({ delivered: flag, reason: text, text, ...optional({ rows: count, run: text }) });
const ProjectFile = z.object({ name: text, text, version: text, messages });
const OutlineNode = z.object({
  section: z.enum(['inputs', 'filters', 'outputs', 'actions']),
  name: text,
  line: count,
  ...optional({ from: text, connection: text }),
});
const Outline = z.object({ name: text, entry: text, valid: flag, line: count, nodes: z.array(OutlineNode) });
const Problem = z.object({ error: errorKind, messages });

export const namedSchemas = {
  Message,
  Problem,
  Actor,
  Position,
  Effect,
  InputResult,
  Sample,
  Run,
  Bookmark,
  File,
  Change,
  TimelineEvent,
  PipelineStatus,
  Session,
  Backfill,
  Task,
  Finding,
  ProjectFile,
};

export const resultSchemas: { [Name in CallName]: z.ZodType<ResultOf<Name>> } = {
  status: z.object({ pipelines: z.array(PipelineStatus), messages }),
  listRuns: z.object({ runs: z.array(Run), ...page }),
  getRun: Run,
  startRun: Run,
  retry: Run,
  cancel: z.union([Run, Change, Backfill]),
  setPaused: z.object({ ...pipelineRef, paused: flag, messages }),
  check: z.object({ messages }),
  plan: z.object({ ...pipelineRef, parameters: values, inputs: byName(PlannedInput), more: flag, messages }),
  explain: z.object({ input: text, delivered: flag, findings: z.array(Finding), messages }),
  bookmarks: z.object({ bookmarks: z.array(Bookmark), earlier: z.array(Bookmark), total: count, ...page }),
  files: z.object({ files: z.array(File), ...page }),
  exportBookmarks: z.object({ format: count, bookmarks: z.array(exportedBookmark), messages }),
  previewChange: z.object({ ...change, needsConfirmation: flag }),
  requestChange: Change,
  getChange: Change,
  findBatch: z.object({ ...pipelineRef, messages }),
  timeline: z.object({ events: z.array(TimelineEvent), ...page }),
  sessions: z.object({ sessions: z.array(Session), ...page }),
  startBackfill: Backfill,
  getBackfill: Backfill,
  getTask: Task,
  getCaller: z.object({ user: text, roles: z.array(z.enum(roles)), messages }),
  getProject: z.object({
    editable: flag,
    environments: z.array(environment),
    connections: byName(z.object({ types: z.record(environment, text) })),
    pipelines: byName(z.unknown().describe('A pipeline with its defaults filled in.') as z.ZodType<Pipeline>),
    messages,
  }),
  getProjectFile: ProjectFile,
  checkProjectFile: z.object({ outlines: z.array(Outline), messages }),
  saveProjectFile: ProjectFile,
};
