// Some APIs take their key in the address, which is shown to people who may not read the project file.

import type { Input } from '../model.ts';

const SECRET_NAME = /key|token|secret|pass|auth|sig|credential/i;

/** The value of a search parameter, unless its name suggests a secret. */
export function shownValue(value: string, name: string): string {
  return SECRET_NAME.test(name) ? '(hidden)' : value;
}

export function withoutKeys(input: Input): Input {
  if (input.kind !== 'window' || input.request.system !== 'http') return input;
  const { request } = input;
  const search = Object.entries(request.search).map(([name, value]) => [name, shownValue(value, name)]);
  return { ...input, request: { ...request, path: shownPath(request.path), search: Object.fromEntries(search) } };
}

export function shownPath(path: string): string {
  return path.replace(/([?&][^=&]*=)([^&]*)/g, (_, name: string, value: string) => name + shownValue(value, name));
}
