import { Refused } from '../base/errors.ts';
import { asFlags, type Environment, type Values } from '../base/scope.ts';

/** The bookmark that a message is about. */
export interface Subject {
  pipeline: string;
  input: string;
  environment: Environment;
  values: Values;
}

export function setCommand({ pipeline, input, environment, values }: Subject, after = '--after VALUE'): string {
  return `dogear bookmark set ${pipeline} ${input} ${after}${asFlags(environment, values)}`;
}

export function resetCommand({ pipeline, input, environment }: Subject, flags = ''): string {
  return `dogear bookmark reset ${pipeline} ${input}${flags}${asFlags(environment)}`;
}

export function refreshCommand({ pipeline, environment, values }: Omit<Subject, 'input'>, flags = ''): string {
  return `dogear refresh ${pipeline}${flags}${asFlags(environment, values)}`;
}

/** For an input that can be refreshed. `holder` is what the rows went to. */
export function waysToLoadAgain(subject: Subject, holder = 'each output'): string {
  return `"${refreshCommand(subject)}" to load everything again in place of what ${holder} holds, or "${resetCommand(subject)}" to load it beside that`;
}

export function repairCommand({ pipeline, environment, values }: Omit<Subject, 'input'>, flags = ''): string {
  return `dogear verify ${pipeline} --repair${flags}${asFlags(environment, values)}`;
}

/** What finishes a head's batch. No ordinary run comes to the head of a backfill. */
export function batchFinisher({ pipeline, environment, values }: Omit<Subject, 'input'>, backfill?: string): string {
  if (backfill !== undefined) return `the "dogear backfill" command that began backfill ${backfill}`;
  return `"dogear run ${pipeline}${asFlags(environment, values)}"`;
}

/** `carriesOn`: the input can go on from all that its values have read. `again` says what a Reset is for. */
export function parametersChanged(subject: Subject, dropped: string[], carriesOn: boolean, again: string): Refused {
  const names = dropped.map((name) => `\${${name}}`).join(' and ');
  const keepGoing = carriesOn
    ? `"${resetCommand(subject, ' --carry-on')}" to carry on with new files only`
    : `"${setCommand(subject)}" to say where this run starts`;
  return new Refused(
    'PARAMETERS_CHANGED',
    `${subject.input} has a bookmark for each value of ${names}, which the pipeline no longer uses. Dogear can't tell whether what one value read covers the others`,
    { node: subject.input, hint: `Put ${names} back, or run ${keepGoing}, or "${resetCommand(subject)}" to ${again}.` },
  );
}

export function inputRenamed(subject: Subject, vanished: string): Refused {
  return new Refused('INPUT_RENAMED', `${subject.input} has no bookmark, while ${vanished}, which has one, is gone`, {
    node: subject.input,
    hint: `If it was renamed, add "formerly: ${vanished}" to ${subject.input}. If it is new, run "${resetCommand(subject)}" to start it from the beginning.`,
  });
}

export function cannotExplain({ input }: Subject, hint: string): Refused {
  return new Refused('BAD_USAGE', `That is not something to ask about ${input}`, { hint });
}

/** `after`: the flags of a Set, for an input that takes one. */
export function kindChanged(subject: Subject, was: string, is: string, after?: string, mayRefresh = false): Refused {
  const set = after === undefined ? '' : `"${setCommand(subject, after)}" to say where to go on, or `;
  return new Refused('BOOKMARK_KIND_CHANGED', `The bookmark of ${subject.input} holds ${was}, but it now needs ${is}`, {
    node: subject.input,
    hint: `Undo the edit, or run ${mayRefresh ? `"${refreshCommand(subject)}" to replace what the outputs hold, or ` : ''}${set}"${resetCommand(subject)}" to load everything again.`,
  });
}
