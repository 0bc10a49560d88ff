import { Refused } from '../base/errors.ts';
import { own } from '../base/maps.ts';
import type { Values } from '../base/scope.ts';
import type { Parameter, Pipeline } from './model.ts';
import { listed, suggest } from './suggest.ts';
import { usedVariables } from './templates.ts';

/** Values are kept in small state items and in paths. */
const LONGEST_VALUE = 1000;

export function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(`${text}T00:00:00Z`).toJSON()?.startsWith(text) === true;
}

/** What is wrong with a value, as the end of a sentence and a hint. Undefined if nothing is. */
export function valueProblem({ type, choices }: Parameter, value: string): { text: string; hint: string } | undefined {
  if (type === 'number' && !/^-?\d+(\.\d+)?$/.test(value)) {
    return { text: 'is not a number', hint: 'Use plain digits, such as 42 or -1.5.' };
  }
  if (type === 'boolean' && !/^(true|false)$/i.test(value)) {
    return { text: 'is not a boolean', hint: 'Use true or false.' };
  }
  if (type === 'date' && !isDate(value)) return { text: 'is not a date', hint: 'Write it as YYYY-MM-DD.' };
  if (value.length > LONGEST_VALUE) return { text: 'is too long', hint: `Use at most ${LONGEST_VALUE} characters.` };
  if (choices === undefined || choices.includes(canonicalValue(type, value))) return undefined;
  return { text: 'is not one of its choices', hint: `Use ${listed(choices)}. Values are compared exactly.` };
}

/** A boolean is always in lower case. Any other value stays as it was written. */
export function canonicalValue(type: Parameter['type'], value: string): string {
  return type === 'boolean' ? value.toLowerCase() : value;
}

/** The parameters that a run can't do without: those that are used and have no default. */
export function requiredParameters(pipeline: Pipeline): string[] {
  const used = usedVariables(pipeline);
  return Object.keys(pipeline.parameters).filter(
    (name) => used.has(name) && pipeline.parameters[name]?.default === undefined,
  );
}

/** Checks the given values and fills in defaults. With `only`, just those names are required and returned. */
export function resolveParameters(pipeline: Pipeline, given: Values, only?: string[]): Values {
  for (const [name, value] of Object.entries(given)) checkValue(pipeline, name, value);
  const required = only ?? requiredParameters(pipeline);
  const values: Values = {};
  for (const [name, parameter] of Object.entries(pipeline.parameters)) {
    const value = own(given, name) ?? parameter.default;
    if (value !== undefined && (only?.includes(name) ?? true)) values[name] = canonicalValue(parameter.type, value);
  }
  const missing = required.filter((name) => !Object.hasOwn(values, name));
  if (missing.length === 0) return values;
  const flags = missing.map((name) => `--param ${name}=${own(pipeline.parameters, name)?.choices?.[0] ?? 'VALUE'}`);
  throw new Refused('MISSING_PARAMETER', `Pipeline ${pipeline.name} needs a value for ${listed(missing, 'and')}`, {
    hint: `Pass one, as in ${flags.join(' ')}, or give the parameter a "default".`,
  });
}

function checkValue(pipeline: Pipeline, name: string, value: string): void {
  const parameter = own(pipeline.parameters, name);
  if (parameter === undefined) {
    throw new Refused('UNKNOWN_PARAMETER', `Pipeline ${pipeline.name} has no parameter ${JSON.stringify(name)}`, {
      hint: suggest(name, Object.keys(pipeline.parameters), 'It takes none. Declare it under "parameters".'),
    });
  }
  const problem = valueProblem(parameter, value);
  if (problem === undefined) return;
  const text = `Parameter ${name} is ${JSON.stringify(value.slice(0, 80))}, which ${problem.text}`;
  throw new Refused('BAD_PARAMETER', text, { hint: problem.hint });
}
