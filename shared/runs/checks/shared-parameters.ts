import { Refused } from '../../base/errors.ts';
import { own } from '../../base/maps.ts';
import { type Message, warning } from '../../base/messages.ts';
import { compareNumbers, isNumberText } from '../../base/number-text.ts';
import type { Values } from '../../base/scope.ts';
import type { Position } from '../../bookmarks/position.ts';
import { resetCommand, setCommand } from '../../bookmarks/refusals.ts';
import type { InputContext } from '../../inputs/input.ts';
import { traitsOf } from '../../project/input-traits.ts';
import { comparisonsIn } from '../../project/sql/equality.ts';
import { type SqlSyntax, sqlSyntax } from '../../project/sql/syntax.ts';
import { listed } from '../../project/suggest.ts';
import { namesIn, roleOf, type TemplateUse, templatesFor, templatesIn } from '../../project/templates.ts';
import { nodesBelow } from '../../staging/flow.ts';

// Number, boolean and date parameters split no bookmark, so a position remembers the values that it was read with.

/** The position, with this run's values of such parameters in the input and the filters after it. */
export function withSharedValues(context: InputContext, position: Position): Position {
  const { pipeline, variables } = context;
  const names = [...namesIn(...templatesOf(context).map(({ template }) => template))].sort();
  const entries = names.flatMap((name) => {
    const isShared = (own(pipeline.parameters, name)?.type ?? 'text') !== 'text';
    const variable = isShared ? own(variables, name) : undefined;
    return variable === undefined ? [] : [[name, variable.text]];
  });
  return { ...position, readWith: entries.length === 0 ? undefined : Object.fromEntries(entries) };
}

/** The parameters that both positions know, and were read with different values of. */
export function changedValues({ readWith: was = {} }: Position, { readWith: is = {} }: Position): string[] {
  const differ = (a: string, b: string): boolean =>
    isNumberText(a) && isNumberText(b) ? compareNumbers(a, b) !== 0 : a !== b;
  return Object.entries(is).flatMap(([name, value]) => (differ(own(was, name) ?? value, value) ? [name] : []));
}

/** Refuses a new value that picks other rows, because those behind the position would be lost. Reports any other. */
export function checkSharedValues(context: InputContext, before: Position | undefined): Message[] {
  if (before?.readWith === undefined) return [];
  const now = withSharedValues(context, before);
  const changed = changedValues(before, now);
  if (changed.length === 0) return [];
  const picking = pickingParameters(context).filter((name) => changed.includes(name));
  const named = picking.length > 0 ? picking : changed;
  const show = (values: Values = {}): string => named.map((name) => `${name}=${values[name]}`).join(', ');
  const change = `${context.input.name} was last read with ${show(before.readWith)}, and this run has ${show(now.readWith)}`;
  if (picking.length > 0) throw sharesBookmark(context, change, picking, now.readWith);
  // Files are remembered by their paths, so there a Reset would only repeat rows.
  const elsewhere = namesIn(...templatesOf(context).flatMap((use) => (roleOf(use) === 'files' ? [] : use.template)));
  const hint = changed.some((name) => elsewhere.has(name))
    ? 'To read from the beginning with the new value, reset the bookmark.'
    : undefined;
  return [warning('SOURCE_CHANGED', `${change}. The bookmark carries on`, { node: context.input.name, hint })];
}

/** In the order that rows pass through them. */
function templatesOf({ pipeline, input }: InputContext): TemplateUse[] {
  const filters = Object.fromEntries(nodesBelow(pipeline, input.name).filters.map((filter) => [filter.name, filter]));
  return templatesIn({ inputs: { [input.name]: input }, filters, outputs: {}, actions: {} });
}

function pickingParameters(context: InputContext): string[] {
  const ofSource = own<SqlSyntax>(sqlSyntax, context.endpoint.settings.type) ?? sqlSyntax.duckdb;
  const chain = templatesOf(context)
    .filter((use) => use.section === 'filters' || roleOf(use) === 'query')
    .map(({ section, template }) => ({ template, syntax: section === 'filters' ? sqlSyntax.duckdb : ofSource }));
  const isBoolean = (name: string): boolean => own(context.pipeline.parameters, name)?.type === 'boolean';
  const picking = comparisonsIn(chain).filter(
    ({ name, test }) => test === 'equal' || (test === 'unequal' && isBoolean(name)),
  );
  // Another table has other rows, and what an API makes of a value can't be known.
  const choosing = namesIn(...templatesFor(context.input, 'table', 'request'));
  return [...new Set([...picking.map(({ name }) => name), ...choosing])];
}

function sharesBookmark(
  { subject, input }: InputContext,
  change: string,
  names: string[],
  values: Values = {},
): Refused {
  const list = listed(names, 'and');
  const command = setCommand({ ...subject, values: { ...subject.values, ...values } });
  const set = traitsOf(input).isSetByValue ? `"${command}" to say where it starts, or ` : '';
  return new Refused(
    'PARAMETER_SHARES_BOOKMARK',
    `${change}. All values share one bookmark, so the new one's earlier rows would be lost`,
    {
      node: input.name,
      hint: `To move to the new value, run ${set}"${resetCommand(subject)}" to load all of it. To keep a bookmark for each value, make ${list} text; each value then inherits this bookmark, so reset the new ones with --param before they run.`,
    },
  );
}
