import { info, type Message, warning } from '../base/messages.ts';
import type { SourceNote } from '../bookmarks/position.ts';
import { placeText } from '../project/connection-place.ts';
import { parseTemplate, textOf, type Variables } from '../project/variables.ts';
import { keyHash } from '../state/stored.ts';
import type { InputContext } from './input.ts';

const LONGEST = 300;

/** `what` is a template that says what the input reads, such as `table log_${date}`. */
export function sourceNote(context: InputContext, what: string): SourceNote {
  const { name, settings } = context.endpoint;
  const note = (text: string): string =>
    shortened(`${text.replace(/\s+/g, ' ').trim()} on ${name} (${placeText(settings)})`);
  const onTheDay = parseTemplate(what).map((piece) => {
    if (typeof piece === 'string') return piece;
    return piece.name === 'date' ? textOf(piece, context.variables) : `\${${piece.name}}`;
  });
  return { template: note(what), text: note(onTheDay.join('')) };
}

export function wasEdited(before: SourceNote | undefined, now: SourceNote): boolean {
  return before !== undefined && before.template !== now.template;
}

export function sourceMessages(before: SourceNote | undefined, now: SourceNote): Message[] {
  if (before === undefined) return [];
  const moved = `The source was ${before.text}, and is now ${now.text}`;
  const edit = wasEdited(before, now) ? moved : requestEdit(before, now);
  if (edit === undefined)
    return before.text === now.text ? [] : [info('SOURCE_CHANGED', `${moved}. The bookmark carries on`)];
  return [
    warning('SOURCE_CHANGED', `${edit}. The bookmark carries on`, {
      hint: 'To read the new source from the beginning, reset the bookmark. Outputs that append keep the rows they have, so any that are in both sources then come twice.',
    }),
  ];
}

function requestEdit({ sent: was }: SourceNote, { sent: is, text }: SourceNote): string | undefined {
  if (was === undefined || is === undefined) return undefined;
  const edited = (['search', 'body'] as const).filter((part) => was[part] !== is[part]).map((part) => `"${part}"`);
  if (edited.length === 0) return undefined;
  return `The ${edited.join(' and ')} sent to ${text} ${edited.length === 1 ? 'was' : 'were'} edited`;
}

export function onDay(variables: Variables, day: string): Variables {
  return { ...variables, date: { type: 'date', text: day } };
}

/** Heads must stay small, so a long query is cut, and a hash stands for the rest. */
function shortened(text: string): string {
  return text.length <= LONGEST ? text : `${text.slice(0, LONGEST)}… (${keyHash(text).slice(0, 8)})`;
}
