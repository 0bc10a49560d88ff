import type { Message } from '../../base/messages.ts';
import type { Instant } from '../../base/scope.ts';
import type { RecordsRef, SourceNote, WindowPosition } from '../../bookmarks/position.ts';
import type { Window } from '../../connectors/apis/api-service.ts';
import type { WindowInput } from '../../project/model.ts';
import type { InputContext } from '../input.ts';

export type WindowContext = InputContext<WindowInput>;

/** What Plan freezes for an API input. */
export interface WindowWork {
  before?: WindowPosition;
  window?: Window;
  /** Where the next window starts, if it overlaps this one. */
  floor?: Instant;
  source: SourceNote;
}

/** `window`: the window's records, or all if there is none. `undated`: those that lie in no window. */
export type WindowShare = 'window' | 'undated';

export interface WindowResult {
  share: WindowShare;
  /** How many records this Load passed on. */
  fresh: number;
  messages?: Message[];
  /** From a share's last Load. */
  memory?: RecordsRef;
  /** The same, under a bookmark on a field, where only the records can tell the position. */
  after?: WindowPosition;
}

export interface WindowPlace {
  /** The service's token for the next page. */
  page: string;
  /** The object that holds the `Sightings` so far. */
  sightings: string;
}
