import type { Input } from './model.ts';
import { templatesFor } from './templates.ts';
import { mentions } from './variables.ts';

/** Whether the input reads another table, folder or file each day. */
export function mentionsDate(input: Input): boolean {
  if (input.kind === 'window') return false;
  return templatesFor(input, 'files', 'table').some((name) => mentions(name, 'date'));
}
