import type { Message } from '../base/messages.ts';
import type { Scope } from '../base/scope.ts';
import type { Days, Position } from '../bookmarks/position.ts';
import type { Subject } from '../bookmarks/refusals.ts';
import type { Connectors, Endpoint } from '../connectors/connectors.ts';
import type { OpenFileReader } from '../formats/file-reader.ts';
import type { Input, Output, Pipeline } from '../project/model.ts';
import type { Variables } from '../project/variables.ts';
import type { ReadFile, Stager } from '../staging/staged.ts';
import type { State } from '../state/state.ts';

export interface ReadLimits {
  /** Rows that a Load reads between looks at its deadline. Left out where steps have no deadline. */
  sliceRows?: number;
  /** The size of one Load's share. Left out, each input is one share. */
  share?: { rows: number; files: number; bytes: number };
  /** Remembered rows that are held in memory at once. A larger edge is gone through in several passes. */
  edgeRowsInMemory?: number;
}

export interface InputContext<I extends Input = Input> extends State {
  scope: Scope;
  run: string;
  pipeline: Pipeline;
  input: I;
  subject: Subject;
  variables: Variables;
  /** The run's `${date}`. */
  date: string;
  connectors: Connectors;
  endpoint: Endpoint;
  limits: ReadLimits;
  /** A folder for temporary files. */
  scratchRoot: string;
  /** Whether the run keeps this input's position. If not, it reads from the beginning. */
  remembers: boolean;
  test: boolean;
  /** True once the step should save its place and return. */
  outOfTime(): boolean;
}

export interface PlanRequest {
  before: Position | undefined;
  /** The days that a dated input with no position must read, if runs have been failing since before today. */
  daysOwed?: Days;
  /** Look at just these files, instead of listing. */
  hinted?: string[];
  /** Every path that drops have named since the last run, to any input. */
  dropped?: string[];
  /** A backfill of the first bookmark column, from `from` up to but not including `to`. */
  range?: { from: string; to: string };
}

/** What an input will read. It is plain JSON. */
export interface InputPlan<Work = unknown, Share = unknown> {
  work: Work;
  /** None if there is nothing to read. */
  shares: Share[];
  /** The run stops short of what is there. */
  more: boolean;
  messages: Message[];
}

export interface LoadTools {
  stager: Stager;
  openFileReader: OpenFileReader;
  /** The names of the columns that the outputs have now. */
  deliveredColumns(outputs: Output[]): Promise<string[]>;
  scratch: string;
  outOfTime(): boolean;
  /** Adds to the counts that a person sees. Throws if the run has been cancelled. */
  advance(counts: { rows?: number; files?: number }): void;
}

export interface Loaded<Result, Place> {
  result: Result;
  /** Where to go on, if the share isn't finished. */
  resume?: Place;
}

/** What reading an input came to. */
export interface Settled {
  /** Left out if there is nothing to remember. */
  after?: Position;
  /** Whether the bookmark counts as moved. If not, `after` differs at most in what a person never sees. */
  moved: boolean;
  /** The files that were read, for File Actions. */
  files?: ReadFile[];
  /** A file was left for a later run. */
  deferred?: boolean;
  suggestedColumns?: Record<string, string>;
  messages: Message[];
}

/** What the next run would read. */
export interface Forecast {
  rows?: number;
  files?: number;
  paths?: string[];
  window?: { start?: string; end: string };
  after?: Position;
  messages?: Message[];
}

/** Finds and reads what is new, for one kind of input. Each method may run in another process, and run twice. */
export interface InputReader<
  I extends Input = Input,
  Work = unknown,
  Share = unknown,
  Result = unknown,
  Place = unknown,
> {
  /** Writes nothing. */
  plan(context: InputContext<I>, request: PlanRequest): Promise<InputPlan<Work, Share>>;
  load(
    context: InputContext<I>,
    work: Work,
    share: Share,
    tools: LoadTools,
    resume?: Place,
  ): Promise<Loaded<Result, Place>>;
  /** `results` are in the order of the shares; there are none if there were no shares. */
  settle(context: InputContext<I>, work: Work, results: Result[]): Promise<Settled>;
  forecast(context: InputContext<I>, plan: InputPlan<Work, Share>): Promise<Forecast>;
}

/** Why a file, or some rows, were or weren't delivered. */
export interface Finding {
  delivered: boolean;
  reason: string;
  text: string;
  rows?: number;
  run?: string;
}
