import type { FileView } from '../../../shared/admin/operations.ts';
import { type CommandSpec, outcome } from '../../command.ts';
import { allPages, limitOf, limitOption, paramOption, searchOption, valuesOf } from '../../options.ts';
import { listing, valuesText, verdict } from '../../show/text.ts';

const HEADING = ['PATH', 'VALUES', 'STATUS', 'RUN', 'REASON'];

const bookmarkFiles: CommandSpec<
  [pipeline: string, input: string],
  { param?: string[]; search?: string; limit?: string }
> = {
  arguments: '<pipeline> <input>',
  summary: 'List the files that an input has read or set aside',
  options: [paramOption, searchOption, limitOption('all')],
  async run(context, [pipeline, input], { param, search, limit = 'all' }) {
    const request = { ...context.ref(pipeline), input, search, parameters: valuesOf(param) };
    const operations = await context.operations(pipeline);
    const result = await allPages('files', limitOf(limit), (page) => operations.files({ ...request, ...page }));
    const ifEmpty = `No ${param || search ? 'such ' : ''}files have been read in ${context.environment}.`;
    return outcome(result, (shown) => listing(shown, shown.files.map(row), HEADING, ifEmpty));
  },
};

export default bookmarkFiles;

function row({ path, parameters, status, run, reason = '' }: FileView): string[] {
  return [path, valuesText(parameters), verdict(status), run, reason];
}
