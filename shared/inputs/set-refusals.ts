import { Refused } from '../base/errors.ts';
import type { Instant } from '../base/scope.ts';
import { setCommand } from '../bookmarks/refusals.ts';
import type { InputContext } from './input.ts';

export function requireOneEach({ subject }: InputContext, after: string[], names: string[]): void {
  if (after.length === names.length) return;
  throw new Refused(
    'WRONG_NUMBER_OF_VALUES',
    `The position of ${subject.input} takes one value for each of: ${names.join(', ')}`,
    {
      hint: `Run "${setCommand(subject, names.map(() => '--after VALUE').join(' '))}".`,
    },
  );
}

export function refuseModifiedBefore({ subject }: InputContext, modifiedBefore: Instant | undefined): void {
  if (modifiedBefore === undefined) return;
  throw new Refused('WRONG_KIND_OF_VALUE', `${subject.input} reads no files, so --modified-before doesn't apply`, {
    hint: `Use "${setCommand(subject)}", or --latest.`,
  });
}
