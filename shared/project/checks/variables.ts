import { own } from '../../base/maps.ts';
import { holdsIds } from '../../bookmarks/record-field.ts';
import { fileMatcher } from '../file-match.ts';
import { fieldBookmarkOf } from '../model.ts';
import type { Place } from '../reading/findings.ts';
import type { PipelineDraft } from '../reading/read-pipeline.ts';
import { bareQuery, checkExpression } from '../sql/checks.ts';
import { type SqlSyntax, sqlSyntax } from '../sql/syntax.ts';
import { fillSql } from '../sql/template.ts';
import { suggest } from '../suggest.ts';
import { isSessionVariable, roleOf, type TemplateUse, templatesIn } from '../templates.ts';
import { fill, fillJson, fillPath, type Reference, referencesIn, type Variables } from '../variables.ts';
import { exampleVariants } from './examples.ts';

const PATHS = ['folder', 'file', 'destination'];

/** Each variable exists and may stand where it does, and each template can be filled. */
export function checkVariables(draft: PipelineDraft): void {
  const { pipeline } = draft;
  const examples = exampleVariants(pipeline);
  for (const use of templatesIn(pipeline)) {
    const variants = examples.map((example) => ({ ...example, ...startingId(draft, use) }));
    const [known = {}] = variants;
    const place = draft.place.node(use.section, use.node).at(...use.keys);
    const references = place.attempt(() => referencesIn(use.template)) ?? [];
    const distinct = new Map(references.map((reference) => [JSON.stringify(reference), reference]));
    for (const reference of distinct.values()) {
      if (isKnown(reference, known, place)) checkPlacement(draft, use, reference.name, place);
    }
    if (place.hasErrors()) continue;
    place.attempt(() => {
      for (const variables of references.length === 0 ? [known] : variants) tryFilling(draft, use, variables);
    });
  }
}

/** Under a bookmark on a field of ids, `${window_start}` is a number. */
function startingId({ pipeline }: PipelineDraft, { section, node }: TemplateUse): Variables {
  const input = section === 'inputs' ? own(pipeline.inputs, node) : undefined;
  const bookmark = input?.kind === 'window' ? fieldBookmarkOf(input) : undefined;
  return bookmark && holdsIds(bookmark) ? { window_start: { type: 'number', text: bookmark.start } } : {};
}

function isKnown({ name, format }: Reference, known: Variables, place: Place): boolean {
  const variable = own(known, name);
  if (variable === undefined) {
    const likely = suggest(name, Object.keys(known));
    const hint = likely.startsWith('Did')
      ? likely
      : 'Declare it under "parameters". An item of "forEach" is ${each}. For a literal ${, write $${.';
    const each = /^each\b/.test(name) ? 'It needs a "forEach" on the pipeline.' : undefined;
    place.error('UNKNOWN_VARIABLE', `uses \${${name}}, which is neither a parameter nor built in`, each ?? hint);
  } else if (format !== undefined && variable.type !== 'date' && variable.type !== 'time') {
    place.error('BAD_VARIABLE', `gives \${${name}} a format, but it is not a date or time`, 'Remove the format.');
  }
  return variable !== undefined;
}

function checkPlacement({ pipeline, place: root }: PipelineDraft, use: TemplateUse, name: string, place: Place): void {
  const input = use.section === 'inputs' ? own(pipeline.inputs, use.node) : undefined;
  if (name === 'window_start' || name === 'window_end') {
    const window = input?.kind === 'window' ? input.bookmark?.window : undefined;
    if (window === 'time' || (input?.kind === 'window' && root.node('inputs', use.node).hasErrors())) return;
    if (window === 'field' && name === 'window_start') return;
    const hint =
      window === 'field'
        ? 'A bookmark on a "field" reads all that lies after ${window_start}. Remove it.'
        : 'It may stand in the "path", "search" or "body" of an HTTP input that has a "bookmark".';
    place.error('MISPLACED_VARIABLE', `uses \${${name}}, but has no time window`, hint);
  } else if (isSessionVariable(name)) {
    if (pipeline.triggers.some(({ kind }) => kind === 'schedule') || root.at('triggers').hasErrors()) return;
    const hint = 'A session is one tick of a schedule. Add a trigger with a "schedule".';
    place.error('SESSION_WITHOUT_SCHEDULE', `uses \${${name}}, but the pipeline has no schedule`, hint);
  } else if (name === 'run_id') checkRunId(use, place);
  else if (input?.bookmark && roleOf(use) === 'table') {
    const type = own(pipeline.parameters, name)?.type;
    if (type !== 'number' && type !== 'boolean') return;
    place.error(
      'PARAMETER_IN_TABLE_NAME',
      `has the ${type} parameter ${name} in its ${use.keys[0]} name, so all of its values would share one bookmark`,
      `Make ${name} a text parameter with choices, so that each value has its own.`,
    );
  }
}

function checkRunId(use: TemplateUse, place: Place): void {
  const role = roleOf(use);
  if (role === 'files' || role === 'table') {
    place.error(
      'RUN_ID_IN_INPUT',
      `has \${run_id} in its "${use.keys[0]}". Every run has a new id, so nothing can ever match`,
      "Remove it. ${run_id} is for an output's path or a File Action's destination.",
    );
  }
}

function tryFilling(
  draft: PipelineDraft,
  { section, node, keys: [key], template }: TemplateUse,
  variables: Variables,
): void {
  if (key === 'pattern') fileMatcher({ pattern: template }, variables);
  if (section === 'filters' || key === 'partitionBy') checkExpression(fillSql(template, variables, sqlSyntax.duckdb));
  else if (key === 'query')
    for (const syntax of syntaxesOf(draft, node)) bareQuery(fillSql(template, variables, syntax), syntax);
  else if (PATHS.includes(String(key)) || (key === 'path' && section === 'outputs')) fillPath(template, variables);
  else if (key === 'body' && section === 'inputs') fillJson(template, variables);
  else fill(template, variables);
}

/** The kinds of SQL that an input's query is read as: several if environments differ. */
function syntaxesOf({ pipeline, connections }: PipelineDraft, input: string): SqlSyntax[] {
  const settings = own(connections, own(pipeline.inputs, input)?.connection ?? '')?.connection?.settings ?? {};
  const types = new Set(Object.values<{ type: string }>(settings).map(({ type }) => type));
  return [...types].flatMap((type) => own<SqlSyntax>(sqlSyntax, type) ?? []);
}
