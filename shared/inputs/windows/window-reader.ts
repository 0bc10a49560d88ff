import { info, type Message } from '../../base/messages.ts';
import type { RecordsRef, WindowPosition } from '../../bookmarks/position.ts';
import { type NextWindow, nextWindow } from '../../bookmarks/windows.ts';
import type { WindowInput } from '../../project/model.ts';
import type { InputReader } from '../input.ts';
import { sourceMessages } from '../source-note.ts';
import { loadWindow, type WindowPlace, type WindowResult, type WindowShare, type WindowWork } from './load-window.ts';
import { windowSource } from './window-request.ts';

export const windowReader: InputReader<WindowInput, WindowWork, WindowShare, WindowResult, WindowPlace> = {
  async plan(context, request) {
    const { bookmark } = context.input;
    const before = request.before as WindowPosition | undefined;
    const source = windowSource(context);
    const edits = sourceMessages(before?.source, source);
    if (bookmark === undefined) return { work: { before, source }, shares: ['window'], more: false, messages: edits };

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

  load: loadWindow,

  // A window moves on even if it was empty, or the next would never begin.
  async settle({ remembers }, { before, window, floor, source }, results) {
    if (!remembers) return { moved: false, messages: [] };
    if (window === undefined) return { after: before && { ...before, source }, moved: false, messages: [] };
    const memoryOf = (wanted: WindowShare, unread?: RecordsRef): RecordsRef | undefined =>
      (results.findLast(({ share }) => share === wanted) ?? { memory: unread }).memory;
    const [delivered, undated] = [memoryOf('window'), memoryOf('undated', before?.undated)];
    return {
      after: { kind: 'window', value: [window.end], floor, delivered, undated, source },
      moved: window.end !== before?.value[0] || results.some(({ fresh }) => fresh > 0),
      messages: [],
    };
  },

  forecast: async (_context, { work: { window } }) => ({
    window,
    after: window && { kind: 'window', value: [window.end] },
  }),
};

/** Runs that are catching up leave this to the last of them. */
function overlapNote({ window, more }: NextWindow, before: WindowPosition | undefined): Message[] {
  const lastEnd = before?.value[0];
  if (more || window?.start === undefined || lastEnd === undefined || window.start >= lastEnd) return [];
  const text = `The span from ${window.start} to ${lastEnd} is read again. Only its late or changed records are delivered`;
  return [info('WINDOW_OVERLAP', text)];
}
