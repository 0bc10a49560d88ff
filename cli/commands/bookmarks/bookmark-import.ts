import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { attempt } from 'es-toolkit';
import type { ExportedBookmark } from '../../../shared/admin/operations.ts';
import { asDogearError, Refused, reasonOf } from '../../../shared/base/errors.ts';
import { checkFormat } from '../../../shared/state/stored.ts';
import { type CommandSpec, EXIT, type Outcome } from '../../command.ts';
import type { Context } from '../../context.ts';
import { badUsage, paramOption, valuesOf } from '../../options.ts';
import { type ChangeOptions, changeOptions, makeChange } from './make-change.ts';

type ImportArgs = [pipeline?: string, input?: string];

interface ImportFlags extends ChangeOptions {
  file?: string;
  format?: string;
  param?: string[];
}

const bookmarkImport: CommandSpec<ImportArgs, ImportFlags> = {
  arguments: '[pipeline] [input]',
  summary: 'Replace bookmarks with exported ones',
  options: [
    { flags: '--file <path>', help: 'Where to read them (default: stdin)' },
    {
      flags: '--format <format>',
      help: "embulk sets one input's position from a config diff",
      choices: ['dogear', 'embulk'],
    },
    paramOption,
    ...changeOptions,
  ],
  async run(context, [pipeline, input], options) {
    if (options.format !== 'embulk') {
      if (options.param !== undefined)
        throw badUsage('--param goes with --format embulk', 'Remove it to import every value.');
      return importAll(
        context,
        bookmarksToImport(context, parseExport(await contentsOf(options.file)), [pipeline, input]),
        options,
      );
    }
    if (pipeline === undefined || input === undefined) {
      throw badUsage('A config diff does not say whose position it holds', 'Name the pipeline and the input.');
    }
    const after = (await import('./embulk.ts')).readLastRecord(await contentsOf(options.file));
    const change = { kind: 'set', input, after, parameters: valuesOf(options.param) } as const;
    return makeChange(context, { ...context.ref(pipeline), change }, options);
  },
};

export default bookmarkImport;

async function contentsOf(file: string | undefined): Promise<string> {
  if (file === undefined && process.stdin.isTTY)
    throw badUsage('There is nothing to import', 'Add --file PATH, or pipe it in.');
  try {
    return file === undefined || file === '-' ? await text(process.stdin) : await readFile(file, 'utf8');
  } catch (cause) {
    throw new Refused('BAD_IMPORT', `Can't read ${file}: ${reasonOf(cause)}`, { hint: 'Correct --file.', cause });
  }
}

function parseExport(json: string): ExportedBookmark[] {
  const [, exported] = attempt((): { format?: unknown; bookmarks?: unknown } =>
    JSON.parse(json.replace(/^\uFEFF/, '')),
  );
  const isEntry = (entry: Partial<ExportedBookmark> | null): boolean =>
    [entry?.pipeline, entry?.environment, entry?.input].every((name) => typeof name === 'string') &&
    [entry?.parameters, entry?.objects].every((map) => typeof map === 'object' && map !== null);
  if (
    typeof exported?.format !== 'number' ||
    !Array.isArray(exported.bookmarks) ||
    !exported.bookmarks.every(isEntry)
  ) {
    throw new Refused('BAD_IMPORT', 'That is not what "dogear bookmark export" writes', {
      hint: 'For a last_record config diff, add --format embulk.',
    });
  }
  checkFormat(exported.format);
  return exported.bookmarks;
}

/** Bookmarks go into another environment than their own only if `--env` asks for it. */
function bookmarksToImport(
  context: Context,
  all: ExportedBookmark[],
  [pipeline, input]: ImportArgs,
): ExportedBookmark[] {
  const named = all.filter(
    (entry) => entry.pipeline === (pipeline ?? entry.pipeline) && entry.input === (input ?? entry.input),
  );
  const own = named.filter(({ environment }) => environment === context.environment);
  if (own.length > 0) return own;
  const sources = [...new Set(named.map(({ environment }) => environment))];
  if (sources.length === 1 && context.options.env !== undefined) {
    return named.map((entry) => ({ ...entry, environment: context.environment }));
  }
  const wanted = [pipeline, input].filter(Boolean).join(' ');
  throw new Refused(
    'BAD_IMPORT',
    `The export has no bookmarks${wanted && ` of ${wanted}`} for ${context.environment}`,
    {
      hint:
        sources.length === 0
          ? 'Check the names, or export again.'
          : `It has some for ${sources.join(' and ')}. Choose with --env.`,
    },
  );
}

/** One change for each pipeline. Stops at the first that is not applied. */
async function importAll(context: Context, all: ExportedBookmark[], options: ImportFlags): Promise<Outcome> {
  const pipelines = [...new Set(all.map(({ pipeline }) => pipeline))];
  await context.connect(pipelines.length === 1 ? pipelines[0] : undefined);
  const outcomes: Outcome[] = [];
  for (const pipeline of pipelines) {
    const change = { kind: 'import' as const, bookmarks: all.filter((entry) => entry.pipeline === pipeline) };
    const made = await makeChange(context, { ...context.ref(pipeline), change }, options).catch(
      (error: unknown): Outcome => {
        // What was already imported must still be reported.
        if (outcomes.length === 0) throw error;
        return { result: { messages: asDogearError(error).messages }, lines: () => [], exitCode: EXIT.refused };
      },
    );
    outcomes.push(made);
    if (made.exitCode !== EXIT.done) break;
  }
  const changes = outcomes.map(({ result }) => result);
  const result = { changes, messages: changes.flatMap(({ messages }) => messages) };
  return { ...outcomes.at(-1), result, lines: () => outcomes.flatMap((made) => made.lines()) };
}
