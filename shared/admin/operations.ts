import type { Message } from '../base/messages.ts';
import type { Actor, Environment, Instant, Values } from '../base/scope.ts';
import type { Tuple } from '../bookmarks/position.ts';
import type { ExplainedFate } from '../inputs/input.ts';
import type { Sample } from '../staging/staged.ts';
import type { InputResult, Progress, RunStatus, RunTrigger } from '../state/run-records.ts';
import type { Effect, TimelineEvent } from '../state/timeline.ts';

export type { Effect, RunStatus };

// Everything that the command, the API and the console can do. Requests and results are plain JSON, and each
// result is what `--json` prints. A refusal is thrown as a DogearError.

/** Who is asking. The host vouches for it. */
export interface Identity {
  /** As the Timeline shows it. */
  user: string;
  /** Every name that a connection's `productionAccess` may know them by: the user, groups, a role's ARN. */
  names: string[];
  /** Whether they have production access to a connection that lists nobody, or whatever it lists. */
  production: 'never' | 'unless-listed' | 'always';
}

export interface WithMessages {
  messages: Message[];
}

export interface PipelineRef {
  pipeline: string;
  environment: Environment;
}

export interface PageRequest {
  limit?: number;
  /** The `next` of the page before. */
  cursor?: string;
}

export interface Page extends WithMessages {
  next?: string;
}

export interface RunRequest extends PipelineRef {
  test?: boolean;
  parameters?: Values;
  date?: string;
  session?: string;
  /** False: end as busy (the message code `BUSY`) instead of waiting for the bookmark. */
  wait?: boolean;
  /** No run carries on from this one, even if it leaves more. */
  once?: boolean;
}

export interface InputForecast extends Omit<InputResult, 'rows'> {
  /** Null where `plan` can't know: for files, and for a window. */
  rows: number | null;
  /** Only from `plan`: the first paths that would be read, or the window. */
  paths?: string[];
  window?: { start?: string; end: string };
}

export interface RunView extends WithMessages, PipelineRef {
  id: string;
  mode: 'live' | 'test';
  parameters: Values;
  status: RunStatus;
  trigger: RunTrigger;
  startedBy?: string;
  startedAt: Instant;
  endedAt: Instant | null;
  session?: Instant;
  batchId: string | null;
  more: boolean;
  /** The run that carries on where this one stopped. */
  nextRun?: string;
  /** The backfill that the run is part of. */
  backfillId?: string;
  inputs: Record<string, InputResult>;
  filters: Record<string, { rows: number }>;
  outputs: Record<string, { rows: number; files?: number; location: string }>;
  steps: { step: string; startedAt: Instant; attempts: number }[];
  progress?: Progress;
  /** Why a waiting run waits. */
  waitingFor?: { run: string } | { change: string };
  /** Set if the run failed without starting, because only a person can decide. The command exits with 2. */
  refused?: boolean;
  /** A Test run's first rows, by node. Lists leave them out. */
  samples?: Record<string, Sample>;
}

export interface BookmarkView {
  input: string;
  environment: Environment;
  parameters: Values;
  position?: Tuple | null;
  files?: number;
  movedAt: Instant;
  movedBy: Actor;
  /** The value has no bookmark of its own yet, and starts from this one. */
  inherited?: boolean;
}

export interface FileView {
  path: string;
  version: string;
  parameters: Values;
  /** The run that read it, or the change that counted it as read. */
  run: string;
  status: 'read' | 'bad' | 'skipped';
  reason?: string;
}

/** What a person may ask for. `parameters` picks the value. */
export type ChangeAsk =
  | { kind: 'set'; input: string; parameters?: Values; after: Tuple }
  | { kind: 'start-from-now'; input: string; parameters?: Values; modifiedBefore?: string }
  | { kind: 'reset'; input: string; parameters?: Values }
  | { kind: 'carry-on'; input: string }
  | { kind: 'rewind'; to: string }
  | { kind: 'skip'; batch: string; output: string }
  | { kind: 'import'; bookmarks: ExportedBookmark[] };

export interface ChangeRequest extends PipelineRef {
  change: ChangeAsk;
  /** The pipeline's name, typed out. Production needs it. */
  confirm?: string;
}

export interface ChangePreview extends WithMessages, PipelineRef {
  kind: ChangeAsk['kind'] | 'split' | 'clean-up';
  /** One sentence that says what will happen. */
  summary: string;
  effects: Effect[];
  /** How many there are in all, if `effects` holds only the first. */
  totalEffects?: number;
  /** For a rewind, the batches that outputs will receive again. */
  batches?: string[];
  needsConfirmation: boolean;
}

export interface ChangeView extends Omit<ChangePreview, 'needsConfirmation'> {
  id: string;
  status: 'waiting' | 'applying' | 'applied' | 'withdrawn' | 'refused';
  by: Actor;
  askedAt: Instant;
  /** The runs that hold it back. */
  waitingFor: string[];
}

export type TimelineEventView = TimelineEvent;

export interface PipelineStatus extends PipelineRef {
  /** `attention`: an unfinished batch or a waiting change. Results are sorted with trouble first. */
  health: 'failed' | 'stale' | 'attention' | 'paused' | 'fresh' | 'new';
  paused: boolean;
  lastRun: RunView | null;
  lastSuccessAt: Instant | null;
  lastDataAt: Instant | null;
  nextTick: Instant | null;
  recentRuns: { id: string; status: RunStatus; startedAt: Instant; endedAt: Instant | null; rows: number }[];
  unfinishedBatches: {
    id: string;
    run: string;
    parameters: Values;
    /** Set if it belongs to the backfill of a range, which alone can finish it. */
    backfillId?: string;
    sealedAt: Instant;
    delivered: string[];
    remaining: string[];
  }[];
  waitingChanges: ChangeView[];
}

export interface Explanation extends WithMessages {
  input: string;
  /** Whether the file, or every matching row, has been delivered. */
  delivered: boolean;
  /** One for a file. For rows, one for each group that shares a fate. */
  findings: ExplainedFate[];
}

/** A bookmark with its edge or ledger inside it, as `bookmark export` writes it. */
export interface ExportedBookmark extends PipelineRef {
  input: string;
  parameters: Values;
  position: unknown;
  /** Base64, by key. */
  objects: Record<string, string>;
}

export interface SessionView {
  time: Instant;
  parameters: Values;
  status: 'succeeded' | 'failed' | 'missed' | 'running';
  run?: string;
}

export interface BackfillRequest extends PipelineRef {
  /** With an input, a range of its bookmark column. Without, past sessions. */
  input?: string;
  from: string;
  to: string;
  parameters?: Values;
}

export interface BackfillView extends WithMessages, BackfillRequest {
  id: string;
  status: 'running' | 'succeeded' | 'failed' | 'stopped';
  /** Set if it failed because of what was asked, or of the project. The command exits with 2. */
  refused?: boolean;
  /** Runs that have succeeded, and how many there will be if that is known. */
  done: number;
  total?: number;
  rows: number;
  run?: string;
}

export interface Operations {
  /** With `connect`, touches the sources and outputs. Problems are messages of the level `error`. */
  check(request: {
    pipeline?: string;
    environment: Environment;
    connect?: boolean;
    parameters?: Values;
  }): Promise<WithMessages>;
  /** Returns as soon as the run exists. Poll `getRun`. The same `idempotencyKey` gives the same run. */
  startRun(request: RunRequest & { idempotencyKey?: string }): Promise<RunView>;
  getRun(request: { id: string }): Promise<RunView>;
  listRuns(request: Partial<PipelineRef> & { status?: RunStatus } & PageRequest): Promise<Page & { runs: RunView[] }>;
  retry(request: { id: string; idempotencyKey?: string }): Promise<RunView>;
  /** Cancels a run, withdraws a waiting change, or stops a backfill. */
  cancel(request: { id: string }): Promise<RunView | ChangeView | BackfillView>;
  setPaused(request: PipelineRef & { paused: boolean }): Promise<WithMessages & PipelineRef & { paused: boolean }>;
  status(request: Partial<PipelineRef>): Promise<WithMessages & { pipelines: PipelineStatus[] }>;
  /** Touches the sources. */
  plan(
    request: Omit<RunRequest, 'test' | 'wait'>,
  ): Promise<
    WithMessages & PipelineRef & Pick<RunView, 'parameters' | 'more'> & { inputs: Record<string, InputForecast> }
  >;
  /** Touches the source. */
  explain(
    request: PipelineRef & { input: string; parameters?: Values; date?: string; file?: string; where?: string },
  ): Promise<Explanation>;
  /** `earlier` holds bookmarks from before the text parameters last changed. `search` looks in the values. */
  bookmarks(
    request: PipelineRef & { input?: string; parameters?: Values; search?: string } & PageRequest,
  ): Promise<Page & { bookmarks: BookmarkView[]; earlier: BookmarkView[]; total: number }>;
  files(
    request: PipelineRef & { input: string; parameters?: Values; search?: string } & PageRequest,
  ): Promise<Page & { files: FileView[] }>;
  /** Changes nothing, and needs no `confirm`. `set` and `start-from-now` touch the source. */
  previewChange(request: ChangeRequest): Promise<ChangePreview>;
  /** Applies the change, or leaves it waiting: poll `getChange`. `set` and `start-from-now` touch the source. */
  requestChange(request: ChangeRequest & { idempotencyKey?: string }): Promise<ChangeView>;
  /** Also applies the change if nothing holds it back any more. */
  getChange(request: { id: string }): Promise<ChangeView>;
  /** Finds the pipeline and environment of an unfinished batch, for a `skip` change. */
  findBatch(request: { id: string }): Promise<WithMessages & PipelineRef>;
  timeline(
    request: { pipeline: string; environment?: Environment; input?: string; kind?: string } & PageRequest,
  ): Promise<Page & { events: TimelineEventView[] }>;
  exportBookmarks(
    request: Partial<PipelineRef> & { input?: string },
  ): Promise<WithMessages & { format: number; bookmarks: ExportedBookmark[] }>;
  /** Newest first. `gaps`: only the failed and missed ones. */
  sessions(request: PipelineRef & { gaps?: boolean } & PageRequest): Promise<Page & { sessions: SessionView[] }>;
  /** Starts a backfill, or resumes an unfinished one with the same bounds. Poll `getBackfill`. */
  startBackfill(request: BackfillRequest & { idempotencyKey?: string }): Promise<BackfillView>;
  getBackfill(request: { id: string }): Promise<BackfillView>;
}
