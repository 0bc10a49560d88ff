import { writeFileSync } from 'node:fs';
import type { WithMessages } from '../../../shared/admin/operations.ts';
import { Refused, reasonOf } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/base/messages.ts';
import { type CommandSpec, outcome } from '../../command.ts';
import type { Context } from '../../context.ts';
import { badUsage, paramOption, valuesOf } from '../../options.ts';

type ExportArgs = [pipeline?: string, input?: string];

interface ExportFlags {
  file?: string;
  format?: string;
  param?: string[];
}

interface Exported {
  result: WithMessages;
  lines: string[];
  count: number;
}

const bookmarkExport: CommandSpec<ExportArgs, ExportFlags> = {
  arguments: '[pipeline] [input]',
  summary: "Write out an environment's bookmarks, with all that they remember",
  options: [
    { flags: '--file <path>', help: 'Where to write them (default: stdout)' },
    {
      flags: '--format <format>',
      help: "embulk writes one input's position as a config diff",
      choices: ['dogear', 'embulk'],
    },
    paramOption,
  ],
  async run(context, args, options) {
    const { result, lines, count } = await (options.format === 'embulk' ? asEmbulk : asDogear)(context, args, options);
    const { file } = options;
    if (file === undefined || file === '-') return { result, lines: () => lines, isData: true };
    try {
      writeFileSync(file, `${lines.join('\n')}\n`);
    } catch (cause) {
      throw new Refused('CANNOT_WRITE', `Can't write ${file}: ${reasonOf(cause)}`, {
        hint: 'Name another file.',
        cause,
      });
    }
    return outcome({ file, count, messages: result.messages }, (shown) => [
      `Wrote ${counted(count, 'bookmark')} to ${shown.file}.`,
    ]);
  },
};

export default bookmarkExport;

async function asDogear(context: Context, [pipeline, input]: ExportArgs, { param }: ExportFlags): Promise<Exported> {
  if (param !== undefined) throw badUsage('--param goes with --format embulk', 'Remove it to export every value.');
  const operations = await context.operations(pipeline);
  const result = await operations.exportBookmarks({ pipeline, input, environment: context.environment });
  return { result, lines: [JSON.stringify(result, null, 2)], count: result.bookmarks.length };
}

async function asEmbulk(context: Context, [pipeline, input]: ExportArgs, { param }: ExportFlags): Promise<Exported> {
  if (pipeline === undefined) throw badUsage('A config diff holds one position', 'Name the pipeline and the input.');
  const operations = await context.operations(pipeline);
  const { bookmarks, messages } = await operations.bookmarks({
    ...context.ref(pipeline),
    input,
    parameters: valuesOf(param),
  });
  const [position, ...others] = bookmarks.flatMap((bookmark) => (bookmark.position ? [bookmark.position] : []));
  if (position === undefined) {
    throw new Refused('NO_POSITION', `${input ?? pipeline} has no position in ${context.environment}`, {
      hint: 'Only a database or window input has one, and only after a Live run or a Set.',
    });
  }
  if (others.length > 0) {
    throw badUsage(
      `A config diff holds one position, and there are ${others.length + 1}`,
      'Name the input, and pick a value with --param.',
    );
  }
  const { asLastRecord, configDiff } = await import('./embulk.ts');
  const result = { in: { last_record: asLastRecord(position) }, out: {}, messages };
  return { result, lines: configDiff(result.in.last_record), count: 1 };
}
