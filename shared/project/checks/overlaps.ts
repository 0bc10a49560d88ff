import { resolve } from 'node:path';
import { DogearError } from '../../base/errors.ts';
import { own } from '../../base/maps.ts';
import { type Environment, environments } from '../../base/scope.ts';
import { examplePath, fileMatcher, isTemporaryName } from '../file-match.ts';
import type { FilesInput, FilesOutput, IcebergOutput, Output, Template } from '../model.ts';
import { modeOf, pathParameters, placeOf } from '../output-place.ts';
import type { Place } from '../reading/findings.ts';
import type { PipelineDraft } from '../reading/read-pipeline.ts';
import { listed } from '../suggest.ts';
import { choosingRows, namesIn } from '../templates.ts';
import { fillPath, type Variables } from '../variables.ts';
import { exampleVariables, exampleVariants } from './examples.ts';

// Places are compared as full addresses, filled with example values, so two connections to one store are seen through.

/** The settings that say which store a connection leads to. */
const IDENTITY = ['type', 'endpoint', 'account', 'url', 'host', 'port', 'bucket', 'container', 'share'];

interface Where {
  draft: PipelineDraft;
  directory: string;
  environment: Environment;
  variables: Variables;
}

/** Something that puts files in a folder. */
interface FolderWriter {
  place: Place;
  connection: string;
  folder: Template;
  /** The input whose files it copies, names and all. */
  copies?: FilesInput;
  output?: FilesOutput | IcebergOutput;
}

/** Ends in a slash. Undefined if the connection or the path has errors, which are reported elsewhere. */
function addressOf(
  { draft, directory, environment, variables }: Where,
  connection: string,
  folder: Template,
): string | undefined {
  const settings: Record<string, unknown> | undefined = own(draft.connections, connection)?.connection?.settings[
    environment
  ];
  if (settings === undefined) return undefined;
  const written = settings.path ?? settings.prefix ?? '';
  const root = typeof written === 'object' ? encodeURIComponent(JSON.stringify(written)) : String(written);
  const store = encodeURIComponent(JSON.stringify(IDENTITY.map((key) => settings[key])));
  const base = settings.type === 'folder' ? resolve(directory, root) : root;
  const below = unlessRefused(() => fillPath(folder, variables));
  const segments = `${store}/${base}/${below}`.split(/[\\/]/).filter((segment) => segment !== '' && segment !== '.');
  return below === undefined ? undefined : `${segments.join('/')}/`;
}

function unlessRefused<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof DogearError) return undefined;
    throw error;
  }
}

function writersOf({ pipeline, place }: PipelineDraft, environment: Environment): FolderWriter[] {
  const filesOf = (name: string): FilesInput | undefined => {
    const input = own(pipeline.inputs, name);
    return input?.kind === 'files' ? input : undefined;
  };
  const outputs = Object.values(pipeline.outputs).flatMap((output): FolderWriter[] => {
    if (output.kind !== 'files' && output.kind !== 'iceberg') return [];
    const { name, connection, path, format, from } = output;
    const copies = format === 'raw' ? filesOf(from) : undefined;
    return [{ place: place.node('outputs', name).at('path'), connection, folder: path, copies, output }];
  });
  const actions = Object.values(pipeline.actions).flatMap((action): FolderWriter[] => {
    if (!('destination' in action) || action.environments?.includes(environment) === false) return [];
    const copies = filesOf(action.from);
    const connection = action.connection ?? copies?.connection ?? '';
    return [
      { place: place.node('actions', action.name).at('destination'), connection, folder: action.destination, copies },
    ];
  });
  return [...outputs, ...actions];
}

function exampleFile({ copies, output }: FolderWriter, variables: Variables): string {
  if (copies !== undefined) return examplePath(copies, variables);
  if (output?.kind === 'iceberg') return 'data/0.parquet';
  const folders = Object.keys(output?.partitionBy ?? {}).map((name) => `${name}=x/`);
  const suffix = { gzip: '.gz', zstd: '.zst', none: '', snappy: '' }[output?.compression ?? 'none'];
  return `${folders.join('')}0.${output?.format}${output?.format === 'parquet' ? '' : suffix}`;
}

function wouldRead(where: Where, input: FilesInput, writer: FolderWriter): boolean {
  const folder = addressOf(where, input.connection, input.folder);
  const target = addressOf(where, writer.connection, writer.folder);
  if (folder === undefined || target === undefined) return false;
  const reads = (): boolean => {
    const path = target + exampleFile(writer, where.variables);
    const below = path.slice(folder.length);
    return path.startsWith(folder) && !isTemporaryName(below) && fileMatcher(input, where.variables)(below);
  };
  return unlessRefused(reads) ?? false;
}

/** No output or File Action puts files where the pipeline's own input would find them. */
export function checkLoops(draft: PipelineDraft, directory: string): void {
  const inputs = Object.values(draft.pipeline.inputs).filter((input) => input.kind === 'files');
  if (inputs.length === 0) return;
  for (const environment of environments) {
    const cases = exampleVariants(draft.pipeline, environment).map((variables) => ({
      draft,
      directory,
      environment,
      variables,
    }));
    for (const writer of writersOf(draft, environment)) {
      const reader = inputs.find((input) => cases.some((where) => wouldRead(where, input, writer)));
      if (reader === undefined || writer.place.hasErrors()) continue;
      const text = `writes files that input ${reader.name} would then read`;
      writer.place.error('OUTPUT_FEEDS_INPUT', text, `Use a folder outside that input's, or narrow its "pattern".`);
    }
  }
}

/** No `replace` empties a place that holds an input's files, or what another output wrote, in any pipeline. */
export function checkReplacedPlaces(drafts: PipelineDraft[], directory: string): void {
  for (const environment of environments) {
    const places = placesIn(drafts, directory, environment);
    for (const replaced of places.filter(({ output }) => output && modeOf(output) === 'replace')) {
      const victim = places.find(
        (other) =>
          other !== replaced &&
          other.address.startsWith(replaced.address) &&
          (other.output !== undefined || other.pipeline === replaced.pipeline),
      );
      if (victim === undefined || replaced.place.at('mode').hasErrors()) continue;
      const text = `replaces a place that also holds the data of ${victim.place.label} in pipeline ${victim.pipeline}`;
      replaced.place.at('mode').error('REPLACE_WOULD_WIPE', text, 'Give it a place of its own.');
    }
  }
}

/** Notes on each output who else writes to its place, since Dogear removes no row there that might be theirs. */
export function noteSharedPlaces(drafts: PipelineDraft[], directory: string): void {
  for (const { pipeline } of drafts) {
    for (const output of Object.values(pipeline.outputs)) {
      const inPlace = namesIn(...placeOf(output).names);
      const isApart = pathParameters(pipeline, output);
      const names = [...new Set([...pipeline.splitBy, ...choosingRows(pipeline, output)])].filter((name) => {
        const parameter = own(pipeline.parameters, name);
        return parameter !== undefined && parameter.choices?.length !== 1 && !(isApart.get(name) ?? inPlace.has(name));
      });
      if (names.length > 0) output.alsoWrittenBy = `runs with other values of ${listed(names, 'and')}`;
    }
  }
  for (const environment of environments) {
    const places = placesIn(drafts, directory, environment).filter(({ output }) => output !== undefined);
    const within = new Map<string, UsedPlace[]>();
    for (const place of places)
      for (const address of seenFrom(place.address)) within.set(address, [...(within.get(address) ?? []), place]);
    for (const { output, address } of places) {
      const other = within.get(address)?.find((one) => one.output !== output);
      if (output && other) output.alsoWrittenBy ??= `${other.place.label} of pipeline ${other.pipeline}`;
    }
  }
}

/** An address, and the folders above it whose readers would take it for one of their partitions. */
function seenFrom(address: string): string[] {
  const parent = address.replace(/(?<=\/)[^/]+=[^/]*\/$/, '');
  return parent === address ? [address] : [address, ...seenFrom(parent)];
}

interface UsedPlace {
  address: string;
  place: Place;
  pipeline: string;
  /** Left out for a place that is only read. */
  output?: Output;
}

function placesIn(drafts: PipelineDraft[], directory: string, environment: Environment): UsedPlace[] {
  return drafts.flatMap((draft) =>
    placesOf({ draft, directory, environment, variables: exampleVariables(draft.pipeline, environment) }),
  );
}

function placesOf(where: Where): UsedPlace[] {
  const { pipeline, place } = where.draft;
  const inputs = Object.values(pipeline.inputs).map((input) => ({
    address: input.kind === 'files' ? addressOf(where, input.connection, input.folder) : undefined,
    place: place.node('inputs', input.name),
  }));
  const outputs = Object.values(pipeline.outputs).flatMap((output) => {
    if (output.kind === 'function') return [];
    const address =
      output.kind !== 'table'
        ? addressOf(where, output.connection, output.path)
        : unlessRefused(
            () => `${output.connection} ${fillPath(`${output.schema ?? ''} ${output.table}`, where.variables)} `,
          );
    return [{ address, place: place.node('outputs', output.name), output }];
  });
  return [...inputs, ...outputs].flatMap(({ address, ...rest }) =>
    address === undefined ? [] : [{ ...rest, address, pipeline: pipeline.name }],
  );
}
