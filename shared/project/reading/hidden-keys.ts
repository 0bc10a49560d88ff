// Some APIs take their key in the address or the body, which is shown to people who may not read the project file.

import type { Input } from '../model.ts';

const SECRET_NAME = /key|token|secret|pass|auth|sig|credential/i;
const HIDDEN = '(hidden)';

/** A JSON string, and if it is the name of a string or number, that too. */
const JSON_MEMBER = /("(?:[^"\\]|\\.)*")(?:\s*:\s*("(?:[^"\\]|\\.)*"|[\d.-]+))?/g;

/** The value of a search parameter, unless its name suggests a secret. */
export function shownValue(value: string, name: string): string {
  return SECRET_NAME.test(name) ? HIDDEN : value;
}

export function withoutKeys(input: Input): Input {
  if (input.kind !== 'window' || input.request.system !== 'http') return input;
  const { request } = input;
  const search = Object.entries(request.search).map(([name, value]) => [name, shownValue(value, name)]);
  const body = request.body?.replace(JSON_MEMBER, (whole, name: string, value: string | undefined) =>
    value !== undefined && SECRET_NAME.test(name) ? `${name}:"${HIDDEN}"` : whole,
  );
  return { ...input, request: { ...request, body, path: shownPath(request.path), search: Object.fromEntries(search) } };
}

function shownPath(path: string): string {
  return path.replace(/([?&][^=&]*=)([^&]*)/g, (_, name: string, value: string) => name + shownValue(value, name));
}
