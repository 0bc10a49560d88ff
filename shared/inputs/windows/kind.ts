import { Refused } from '../../base/errors.ts';
import { info, type Message } from '../../base/messages.ts';
import { asFlags } from '../../base/scope.ts';
import { compareValues, guessKind } from '../../bookmarks/cursor.ts';
import type { RecordsRef, WindowPosition } from '../../bookmarks/position.ts';
import { type FieldBookmark, holdsIds } from '../../bookmarks/record-field.ts';
import { cannotExplain, setCommand } from '../../bookmarks/refusals.ts';
import { type NextWindow, nextWindow, parseWindowEnd, type WindowBookmark } from '../../bookmarks/windows.ts';
import { using } from '../../connectors/connectors.ts';
import { fieldBookmarkOf, type WindowInput } from '../../project/model.ts';
import type { InputKind } from '../input.ts';
import { refuseModifiedBefore, requireOneEach } from '../set-refusals.ts';
import { sourceMessages } from '../source-note.ts';
import { fieldPosition, fieldWindow, loadByField } from './by-field.ts';
import { loadWindow } from './load-window.ts';
import { holdsItsRecords } from './record-memory.ts';
import { filledInput, windowSource } from './window-request.ts';
import type { WindowContext, WindowPlace, WindowResult, WindowShare, WindowWork } from './window-work.ts';

export const windowInput: InputKind<WindowInput, WindowPosition, WindowWork, WindowShare, WindowResult, WindowPlace> = {
  wording: {
    holds: 'the end of a window',
    resetTo: 'load everything again',
    afterReset: 'loads everything again, from the beginning',
  },

  async plan(context, { before }) {
    const { bookmark } = context.input;
    const source = windowSource(context);
    const edits = sourceMessages(before?.source, source);
    if (bookmark === undefined) return { work: { before, source }, shares: ['window'], more: false, messages: edits };
    if (bookmark.window === 'field') {
      const work = { before, window: fieldWindow(context, bookmark, before), source };
      return { work, shares: ['window'], more: false, messages: edits };
    }

    const next = nextWindow(bookmark, before?.value[0], context.clock.now(), before?.floor);
    const { window, floor } = next;
    const more = context.remembers && next.more === true;
    const shares: WindowShare[] = window === undefined ? [] : ['window'];
    // Undated rows are read whole each time, so runs that are catching up leave them to the last.
    if (window !== undefined && !more && bookmark.window === 'day' && bookmark.nulls !== 'skip') shares.push('undated');
    return {
      work: { before, window, floor, source },
      shares,
      more,
      messages: [...edits, ...next.messages, ...overlapNote(next, before)],
    };
  },

  load(context, work, share, tools, resume) {
    const bookmark = fieldBookmarkOf(context.input);
    return bookmark
      ? loadByField(context, bookmark, work, tools, resume)
      : loadWindow(context, work, share, tools, resume);
  },

  // A window moves on even if it was empty, or the next would never begin.
  async positionAfter({ remembers, input }, { before, window, floor, source }, results) {
    const messages = results.flatMap((result) => result.messages ?? []);
    if (!remembers) return { moved: false, messages };
    const isFresh = results.some(({ fresh }) => fresh > 0);
    if (fieldBookmarkOf(input)) return { after: results.at(-1)?.after, moved: isFresh, messages };
    if (window === undefined) return { after: before && { ...before, source }, moved: false, messages };
    const memoryOf = (wanted: WindowShare, unread?: RecordsRef): RecordsRef | undefined =>
      (results.findLast(({ share }) => share === wanted) ?? { memory: unread }).memory;
    const [delivered, undated] = [memoryOf('window'), memoryOf('undated', before?.undated)];
    return {
      after: { kind: 'window', value: [window.end], floor, delivered, undated, source },
      moved: window.end !== before?.value[0] || isFresh,
      messages,
    };
  },

  async forecast({ input }, { work: { window } }) {
    if (window === undefined) return {};
    if (fieldBookmarkOf(input)) return { window: { start: window.start, end: 'latest' } };
    return { window, after: { kind: 'window', value: [window.end] } };
  },

  check: (context) =>
    using(context.connectors.api(context.endpoint), async (service) => {
      const now = context.clock.now();
      await service.check(filledInput(context, { start: fieldBookmarkOf(context.input)?.start ?? now, end: now }));
      return [];
    }),

  async explain({ subject }) {
    throw cannotExplain(
      subject,
      `"dogear plan ${subject.pipeline}${asFlags(subject.environment)}" shows its next window.`,
    );
  },

  positionAt: windowAt,

  async positionNow(context, _open, modifiedBefore) {
    refuseModifiedBefore(context, modifiedBefore);
    const bookmark = fieldBookmarkOf(context.input);
    if (bookmark !== undefined && holdsIds(bookmark)) {
      throw new Refused('WRONG_KIND_OF_VALUE', `Only reading all of ${context.input.name} would show its latest id`, {
        hint: `Look it up, and run "${setCommand(context.subject)}".`,
      });
    }
    return windowAt(context, [context.clock.now()]);
  },

  // A run may have read past "now" while the change waited for it, and going back would deliver records twice.
  positionOnceSet: ({ position, fromNow }, before) =>
    fromNow && before && String(before.value) > String(position.value)
      ? before
      : { ...position, undated: before?.undated },

  isPast: (a, b) => isLater(String(a.value), String(b.value)),
  isAheadOfSource: ({ clock }, { value }) => isLater(String(value), clock.now()),
  show: ({ value }) => value,
  objectsOf: ({ delivered, undated }) => [delivered, undated].flatMap((ref) => ref?.object ?? []),
  parsePosition: async (json) => (await import('./position-schema.ts')).positionSchema.parse(json),
  isWhole: holdsItsRecords,
};

/** A position is a time, or with a `field` maybe a number. One of each can't be compared. */
function isLater(a: string, b: string): boolean {
  return guessKind(a) === guessKind(b) && compareValues(guessKind(a), a, b) > 0;
}

async function windowAt(context: WindowContext, values: string[]): Promise<WindowPosition> {
  const bookmark = context.input.bookmark as WindowBookmark | FieldBookmark;
  requireOneEach(context, values, [bookmark.window === 'field' ? bookmark.field : "the last window's end"]);
  const value = values.map((text) =>
    bookmark.window === 'field' ? fieldPosition(context, bookmark, text) : parseWindowEnd(bookmark, text),
  );
  return { kind: 'window', value, source: windowSource(context) };
}

/** Runs that are catching up leave this to the last of them. */
function overlapNote({ window, more }: NextWindow, before: WindowPosition | undefined): Message[] {
  const lastEnd = before?.value[0];
  if (more || window?.start === undefined || lastEnd === undefined || window.start >= lastEnd) return [];
  const text = `The span from ${window.start} to ${lastEnd} is read again. Only its late or changed records are delivered`;
  return [info('WINDOW_OVERLAP', text)];
}
