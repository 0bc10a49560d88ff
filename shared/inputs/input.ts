import type { Message } from '../base/messages.ts';
import type { Instant, Scope } from '../base/scope.ts';
import type { Days, Position, ShownPosition } from '../bookmarks/position.ts';
import type { Subject } from '../bookmarks/refusals.ts';
import type { Connectors, Endpoint } from '../connectors/connectors.ts';
import type { OpenFileReader } from '../formats/file-reader.ts';
import type { Input, Pipeline } from '../project/model.ts';
import type { Variables } from '../project/variables.ts';
import type { KeptFile } from '../staging/compare/kept-rows.ts';
import type { ChangeStamp, Needs, ReadFile, RowIdentity, Stager } from '../staging/staged.ts';
import type { LedgerEntry } from '../state/ledger/segment.ts';
import type { State } from '../state/state.ts';

export interface ReadLimits {
  /** Rows that a Load reads between looks at its deadline. Left out where steps have no deadline. */
  sliceRows?: number;
  /** The size of one Load's share. Left out, each input is one share. */
  share?: { rows: number; files: number; bytes: number };
  /** The most that a run reads for a database table, by default: rows, or bytes of files. Left out where steps have no deadline. */
  tableBatch?: { rows: number; bytes: number };
  /** Remembered rows that are held in memory at once. A larger edge is gone through in several passes. */
  edgeRowsInMemory?: number;
}

export interface InputContext<I extends Input = Input> extends State {
  scope: Scope;
  run: string;
  pipeline: Pipeline;
  input: I;
  /** All that an input may know of its outputs. */
  needs: Needs;
  subject: Subject;
  variables: Variables;
  /** The run's `${date}`. */
  date: string;
  connectors: Connectors;
  endpoint: Endpoint;
  limits: ReadLimits;
  /** A run stops short of this many bytes of files, though it reads at least one. */
  maxBytes?: number;
  /** A folder for temporary files. */
  scratchRoot: string;
  /** Whether the run keeps this input's position. If not, it reads from the beginning. */
  remembers: boolean;
  test: boolean;
  /** True once the step should save its place and return. */
  outOfTime(): boolean;
}

export interface PlanRequest<P extends Position = Position> {
  before: P | undefined;
  /** The days that a dated input with no position must read, if runs have been failing since before today. */
  missedDays?: Days;
  /** Look at just these files, instead of listing. */
  hinted?: string[];
  /** Every path that drops have named since the last run, to any input. */
  dropped?: string[];
  /** A backfill of the first bookmark column, from `from` up to but not including `to`. */
  range?: { from: string; to: string };
  /** A refresh: everything is read in one run, and takes the place of what this position stands for. */
  refresh?: { replaces: P | undefined; allowDeletes: boolean };
  /** Read again what `before` counts as delivered, and nothing new. */
  readBack?: ReadBackRequest;
}

export interface ReadBackRequest {
  /** The rows are to take the place of an output's, so none may be left out. */
  isWhole?: boolean;
  /** Only this file, or the rows that match this condition. */
  file?: string;
  where?: string;
}

/** The inputs of one kind and connection that a run reads. */
export interface InputGroup<I extends Input = Input, P extends Position = Position> {
  asked: { context: InputContext<I>; request: PlanRequest<P> }[];
  /** Those of all such inputs of the pipeline, whether or not the run reads them. */
  positions: P[];
  /** Nothing will be loaded, so nothing may be set up or staged. */
  isForecast: boolean;
}

/** What outputs may hold besides the rows that were read back. */
export interface Unsettled<Work = unknown, Share = unknown> {
  /** Reads the rows that they may or may not have, in any version. */
  plan?: InputPlan<Work, Share>;
  /** Files that couldn't be read back. `isPending`: the next run deals with it. */
  files: (KeptFile & { isPending: boolean; wasMoved: boolean })[];
}

/** Files whose earlier rows are to leave the outputs. */
export interface Leaving {
  files: (KeptFile & { isDeleted: boolean })[];
  /** No file at all was found. */
  isEmptied: boolean;
  isEdited: boolean;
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
  /** The names of the columns that the input's outputs have now. */
  deliveredColumns(): Promise<string[]>;
  /** The id under which the rows that it reads are kept, if they are. */
  keptAs?: string;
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

/** The result of reading all of an input's shares. */
export interface InputOutcome {
  /** Left out if there is nothing to remember. */
  after?: Position;
  /** Whether the bookmark counts as moved. If not, `after` differs from the old position only in bookkeeping. */
  moved: boolean;
  /** The files that were read, for File Actions. */
  files?: ReadFile[];
  /** A file was left for a later run. */
  deferred?: boolean;
  /** A file was left, and no later session would look for it. */
  missed?: boolean;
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

/** A position that a person asked for. */
export interface PositionChange<P extends Position> {
  position: P;
  /** It is a start from now, and not a Set to given values. */
  fromNow: boolean;
  /** It was read with the same number, boolean and date parameters as the position that it replaces. */
  sameValues: boolean;
}

/** All that differs between kinds of input. Each method may run in another process, and run twice. */
export interface InputKind<
  I extends Input = Input,
  P extends Position = Position,
  Work = unknown,
  Share = unknown,
  Result = unknown,
  Place = unknown,
> {
  /** For messages: what its bookmark holds, and what a Reset is for and does. */
  wording: { holds: string; resetTo: string; afterReset: string };

  /** Works out what is new. Writes nothing. */
  plan(context: InputContext<I>, request: PlanRequest<P>): Promise<InputPlan<Work, Share>>;
  /** In place of `plan`, for inputs that share one reading of their source. It may set that up, and stage what it reads. */
  planTogether?(group: InputGroup<I, P>): Promise<InputPlan<Work, Share>[]>;
  load(
    context: InputContext<I>,
    work: Work,
    share: Share,
    tools: LoadTools,
    resume?: Place,
  ): Promise<Loaded<Result, Place>>;
  /** `results` are in the order of the shares; there are none if there were no shares. */
  positionAfter(context: InputContext<I>, work: Work, results: Result[]): Promise<InputOutcome>;
  forecast(context: InputContext<I>, plan: InputPlan<Work, Share>): Promise<Forecast>;
  /** Connects, and throws what a run would. Reads no data. `position` looks up where the next run would start. */
  check(context: InputContext<I>, position: () => Promise<Position | undefined>): Promise<Message[]>;
  explain(
    context: InputContext<I>,
    position: P | undefined,
    question: { file?: string; where?: string },
  ): Promise<ExplainedFate[]>;

  /** For a Set: the next run delivers all that lies strictly after `values`. `open`: a dated input's unfinished days. */
  positionAt(context: InputContext<I>, values: string[], open?: Days): Promise<P>;
  /** For a start from now: what the source holds counts as read. Only files have a `modifiedBefore`. */
  positionNow(context: InputContext<I>, open?: Days, modifiedBefore?: Instant): Promise<P>;
  /** What either of those becomes when its turn comes, by when runs may have moved the position to `before`. */
  positionOnceSet(change: PositionChange<P>, before: P | undefined, state: State, scope: Scope): P | Promise<P>;
  /** What an earlier position becomes when a rewind goes back to it from `now`. */
  positionOnceRewound?(earlier: P, now: P, state: State, scope: Scope): Promise<P>;
  /** Whether `a` counts something as read that `b` doesn't. */
  isPast?(a: P, b: P, state: State): boolean | Promise<boolean>;
  /** Whether a position from `positionAt` lies where the source hasn't got to. */
  isAheadOfSource?(context: InputContext<I>, position: P): boolean | Promise<boolean>;
  show(position: P): ShownPosition;
  /** The objects that must be kept for as long as the position is. */
  objectsOf(position: P): string[];
  /** Throws unless an imported position has the right fields. */
  parsePosition(json: unknown): Promise<P>;
  /** Whether the position's objects hold all that it says they do. */
  isWhole(state: State, position: P): Promise<boolean>;

  /** A position that makes another plan read a source that has got as far as this one did. */
  positionRead?(work: Work): P | undefined;
  identity?(context: InputContext<I>, work: Work): RowIdentity;
  /** Asked once a plan with `readBack` has been read. There if `plan` takes one. */
  unsettled?(
    context: InputContext<I>,
    position: P | undefined,
    work: Work,
    results: Result[],
  ): Promise<Unsettled<Work, Share>>;
  /** Where the source was emptied, before any of the plan's rows. */
  emptiedAt?(work: Work): ChangeStamp | undefined;
  /** What to do about a bad value in a share, where correcting the source won't help. */
  wayPastBadValue?(context: InputContext<I>, share: Share): string | undefined;
  /** Why no rewind or undo can return to an earlier position. It follows the input's name. */
  cannotGoBack?: string;
  /** Set if `plan` takes a `range`, so that the input can be backfilled. */
  readsRanges?: true;
  /** `set` was made while a batch lay unfinished. Gives it with whatever it keeps of that batch's position. */
  setOverBatch?(set: P, ofBatch: P): P | undefined;
  /** A position past all that any of these has read, for a carry-on. */
  unite?(state: State, scope: Scope, positions: P[]): Promise<P>;
  /** For a kind that reads files. */
  files?: {
    countIn(share: Share): number;
    pathsIn(result: Result): string[];
    leaving(work: Work, results: Result[]): Leaving;
    /** The versions of each path that was read, in order, starting past the path `after`. */
    versions(state: State, position: P, after: string): AsyncIterable<LedgerEntry[]>;
    /** Where an input with no bookmark looked, and how many files matched. */
    listed(work: Work): { place: string; files: number } | undefined;
    /** What the input reads on the run's day, from the connection's root. */
    place(context: InputContext<I>): string;
  };
}

/** Why a file, or some rows, were or weren't delivered. */
export interface ExplainedFate {
  delivered: boolean;
  reason: string;
  text: string;
  rows?: number;
  run?: string;
  /** The output that it is about, where they differ. */
  output?: string;
  /** A delivered file's path from its connection's root. */
  path?: string;
}
