import { Refused } from '../../base/errors.ts';
import { resetCommand, type Subject, setCommand, waysToLoadAgain } from '../../bookmarks/refusals.ts';
import { traitsOf } from '../../project/input-traits.ts';
import { type Input, isBookmarked } from '../../project/model.ts';
import type { Mark } from './marks.ts';

/** The output that a stop is about, and the input that feeds it. */
export interface Writer {
  node: string;
  location: string;
  input: Input;
  subject: Subject;
}

export function destinationAhead({ node, location, input, subject }: Writer, { at }: Mark): Refused {
  const text = `${location} holds batches of ${subject.pipeline} in ${subject.environment} that this state doesn't know, the last from ${at}. Delivering could repeat their rows`;
  const ways = isBookmarked(input)
    ? `"dogear bookmark import", or ${goOn(input, subject)}, or ${waysToReload(input, subject, node)}`
    : `"${resetCommand(subject)}" to go on, whatever is there`;
  return new Refused('DESTINATION_AHEAD', text, {
    node,
    hint: `Run where that state is: its .dogear/ folder, or its stack and Region. If it is lost, run ${ways}.`,
  });
}

function goOn(input: Input, subject: Subject): string {
  return `"${setCommand(subject, traitsOf(input).isSetByValue ? undefined : '--modified-before TIME')}" to say where to go on`;
}

export function destinationShared({ node, location, subject }: Writer, other: Mark, removal: string): Refused {
  const text = `${subject.pipeline} already appends to ${location} in ${other.environment}, so a run in ${subject.environment} would add the same rows again`;
  return new Refused('DESTINATION_SHARED', text, {
    node,
    hint:
      `Give each environment a place of its own, with \${environment} in the output or "environments" in its connection. ` +
      `If both are meant to append here, set "shared: true" on ${node}. ` +
      `If ${other.environment} no longer does, take its rows out and ${removal}.`,
  });
}

export function destinationMissing(writer: Writer): Refused {
  const text = `The table ${writer.location} was delivered to and is gone, and a new one would lack its rows`;
  const hint = `Restore the table, or run ${waysToRefill(writer)}.`;
  return new Refused('DESTINATION_MISSING', text, { node: writer.node, hint });
}

export function destinationRemade(writer: Writer): Refused {
  const text = `The table ${writer.location} was gone and another run made it again, so it lacks this bookmark's earlier rows`;
  return new Refused('DESTINATION_MISSING', text, { node: writer.node, hint: `Run ${waysToRefill(writer)}.` });
}

function waysToReload(input: Input, subject: Subject, node: string): string {
  if (traitsOf(input).readsBack) return waysToLoadAgain(subject, node);
  return `"${resetCommand(subject)}" to load everything again`;
}

function waysToRefill({ node, input, subject }: Writer): string {
  return isBookmarked(input)
    ? `${waysToReload(input, subject, node)}, or ${goOn(input, subject)}`
    : `"${resetCommand(subject)}" and then each session that it should hold`;
}
