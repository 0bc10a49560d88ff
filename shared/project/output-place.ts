import { own } from '../base/maps.ts';
import { isBookmarked, type Output, type Pipeline, type Template } from './model.ts';
import { changesByRun, choosingRows, namesIn, readableReferences, sourceOf, templatesFor } from './templates.ts';

/** Where an output writes, as the project file says it. Stored keys are made from the order of these values. */
export interface OutputPlace {
  /** The settings that name the place, the connection first. */
  settings: Record<string, Template | undefined>;
  /** The same values, without the connection. The last is the folder's, table's or function's own name. */
  names: (Template | undefined)[];
  connection?: string;
  /** Whether the connection is to a file store. */
  inFiles?: boolean;
  catalog?: { database: string; table: Template };
  /** A Lambda that it calls. */
  calls?: string;
}

export function placeOf(output: Output): OutputPlace {
  switch (output.kind) {
    case 'files':
    case 'iceberg': {
      const { connection, path, catalog } = output;
      return { settings: { connection, path }, names: [path], connection, inFiles: true, catalog };
    }
    case 'table': {
      const { connection, schema, table } = output;
      return { settings: { connection, schema, table }, names: [schema, table], connection };
    }
    case 'function':
      return { settings: { function: output.function }, names: [output.function], calls: output.function };
  }
}

/** An output with no `mode` setting is only ever given more. */
export function modeOf(output: Output): 'append' | 'merge' | 'replace' {
  return 'mode' in output ? output.mode : 'append';
}

/** The columns that its `key` names. */
export function declaredKey(output: Output): string[] {
  return ('key' in output && output.key) || [];
}

/** The advice for outputs that write to one place. */
export const KEEP_APART = 'Give each a table or folder of its own, with any parameters in its name';

/**
 * The parameters in the path of the bookmarked file input that feeds an output, and whether each value's files go to
 * a place of their own. A date's do only if the place names as much of it as the path does.
 */
export function pathParameters(pipeline: Pipeline, output: Output): Map<string, boolean> {
  const input = sourceOf(pipeline, output.from);
  const path = input?.kind === 'files' && input.bookmark ? templatesFor(input, 'files') : [];
  const names = [...namesIn(...path)].filter((name) => own(pipeline.parameters, name) !== undefined);
  const isApart = (name: string, parts: string): boolean =>
    parts !== '' && parts === partsOf(name, placeOf(output).names);
  return new Map(names.map((name) => [name, isApart(name, partsOf(name, path))]));
}

/**
 * The variables that choose an output's rows, and under which its earlier rows may have been chosen otherwise. A date
 * parameter is one if it names the folder, since all the dated folders that a bookmark appends to count as one.
 */
export function varyingChoices(pipeline: Pipeline, output: Output): string[] {
  const input = sourceOf(pipeline, output.from);
  const spansDays = output.kind === 'files' && input !== undefined && isBookmarked(input);
  const [inFolder, inFilePath] = [namesIn(...placeOf(output).names), pathParameters(pipeline, output)];
  const namesDays = (name: string): boolean =>
    spansDays && own(pipeline.parameters, name)?.type === 'date' && inFolder.has(name) && !inFilePath.has(name);
  return [...choosingRows(pipeline, output)].filter((name) => changesByRun(name) || namesDays(name));
}

/** Which parts of a value the templates write, however they spell them. With no format, that is all of it. */
function partsOf(name: string, templates: (Template | undefined)[]): string {
  const references = templates.flatMap(readableReferences).filter((reference) => reference.name === name);
  const codes = references.flatMap(({ format = '%F' }) => format.match(/(?<=%-?)[A-Za-z]/g) ?? []).join('');
  const parts = codes.replace(/[Fs]/g, 'Ymd').replace(/y/g, 'Y').replace(/[bB]/g, 'm').replace(/j/g, 'md');
  return ['Y', 'm', 'd'].filter((part) => parts.includes(part)).join('');
}
