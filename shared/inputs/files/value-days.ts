import { own } from '../../base/maps.ts';
import type { ValueDays } from '../../bookmarks/position.ts';
import { namesIn, templatesFor } from '../../project/templates.ts';
import { keyHash } from '../../state/stored.ts';
import type { FilesContext } from './files-work.ts';

// The values of a number, boolean or date parameter in a dated path share the bookmark's `days`, but a run lists only
// its own value's folders. So the look-back keeps how far each value has got.

/** Heads must stay small. A value that is forgotten is listed again from the bookmark's beginning. */
const MOST_VALUES = 200;

/** The parameters in the path whose values share the bookmark. */
export function sharedNames({ pipeline, input }: FilesContext): string[] {
  return [...namesIn(...templatesFor(input, 'files'))]
    .filter((name) => (own(pipeline.parameters, name)?.type ?? 'text') !== 'text')
    .sort();
}

/** Stands for the run's values of such parameters. Undefined if the path has none. */
export function valueKey(context: FilesContext): string | undefined {
  const shared = sharedNames(context).map((name) => [name, own(context.variables, name)?.text]);
  return shared.length === 0 ? undefined : keyHash(JSON.stringify(shared)).slice(0, 16);
}

export function daysOfValue(context: FilesContext, all: ValueDays[] = []): ValueDays | undefined {
  const key = valueKey(context);
  return all.find((one) => one.key === key);
}

/** `all`, with `latest` in place of what it had for that value. */
export function withValueDays(all: ValueDays[] | undefined, latest: ValueDays): ValueDays[] {
  return [...(all ?? []).filter(({ key }) => key !== latest.key), latest].slice(-MOST_VALUES);
}
