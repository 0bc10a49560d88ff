import type { SourceNote } from '../../bookmarks/position.ts';
import type { Window } from '../../connectors/apis/api-service.ts';
import type { RequestFor } from '../../connectors/apis/request-for.ts';
import { fieldBookmarkOf, type WindowInput } from '../../project/model.ts';
import { withoutKeys } from '../../project/reading/hidden-keys.ts';
import { templatesFor } from '../../project/templates.ts';
import { fill, fillJson, fillPath, type Variables } from '../../project/variables.ts';
import { keyHash } from '../../state/stored.ts';
import type { InputContext } from '../input.ts';
import { sourceNote } from '../source-note.ts';
import type { WindowContext } from './window-work.ts';

export function windowSource(context: WindowContext): SourceNote {
  const { request } = withoutKeys(context.input) as WindowInput;
  const field = fieldBookmarkOf(context.input)?.field;
  if (request.system === 'http')
    return { ...sourceNote(context, `path ${request.path}${field ? ` by ${field}` : ''}`), sent: hashesOf(request) };
  return sourceNote(
    context,
    request.system === 'netsuite' ? `target ${request.target}` : `Data Extension ${request.dataExtension}`,
  );
}

/** Only hashes are kept, since a secret may go by any name. The order of `search` and the spacing of `body` don't count. */
function hashesOf({ search, body = '' }: RequestFor<'http'>): SourceNote['sent'] {
  const hash = (text: string): string => keyHash(text).slice(0, 8);
  return {
    search: hash(JSON.stringify(search, Object.keys(search).sort())),
    body: hash(body.replace(/("(?:[^"\\]|\\.)*")|\s+/g, '$1')),
  };
}

/** The input with the variables in its request filled in. */
export function filledInput(context: WindowContext, window: Window | undefined): WindowInput {
  const { input } = context;
  const variables = variablesFor(context, window);
  const { request } = input;
  if (request.system === 'netsuite')
    return { ...input, request: { ...request, target: fill(request.target, variables) } };
  if (request.system === 'marketing-cloud') {
    return { ...input, request: { ...request, dataExtension: fill(request.dataExtension, variables) } };
  }
  const search = Object.fromEntries(
    Object.entries(request.search).map(([name, value]) => [name, fill(value, variables)]),
  );
  const path = fill(request.path, variables, (text, reference) => {
    if (reference.format !== undefined) return encodeURI(text);
    // No encoding hides dots from an address, but the rule for paths refuses them.
    return encodeURIComponent(/^\.{1,2}$/.test(text) ? fillPath(`\${${reference.name}}`, variables) : text);
  });
  const body = request.body && fillJson(request.body, variables);
  return { ...input, request: { ...request, path, search, body } };
}

/** The window's end, in each format in which the request sends it. */
export function sentEnds(context: WindowContext, window: Window): string[] {
  const ends: string[] = [];
  for (const template of templatesFor(context.input, 'request')) {
    fill(template, variablesFor(context, window), (text, { name }) => {
      if (name === 'window_end') ends.push(text);
      return text;
    });
  }
  return ends;
}

function variablesFor(context: InputContext, window: Window | undefined): Variables {
  const variables: Variables = { ...context.variables };
  if (window?.start !== undefined) variables.window_start = { type: 'time', text: window.start };
  if (window !== undefined) variables.window_end = { type: 'time', text: window.end };
  return variables;
}
