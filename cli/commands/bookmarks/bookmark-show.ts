import type { BookmarkView } from '../../../shared/admin/operations.ts';
import { type CommandSpec, outcome } from '../../command.ts';
import { allPages, limitOf, limitOption, paramOption, searchOption, valuesOf } from '../../options.ts';
import { actorText, listing, positionText, table, timeText, valuesText } from '../../show/text.ts';

const HEADING = ['INPUT', 'VALUES', 'POSITION', 'MOVED', 'BY'];

const bookmarkShow: CommandSpec<
  [pipeline: string, input?: string],
  { param?: string[]; search?: string; limit?: string }
> = {
  arguments: '<pipeline> [input]',
  summary: "Show every value's position and its last move",
  options: [paramOption, searchOption, limitOption('all')],
  async run(context, [pipeline, input], { param, search, limit = 'all' }) {
    const request = { ...context.ref(pipeline), input, search, parameters: valuesOf(param) };
    const operations = await context.operations(pipeline);
    const result = await allPages('bookmarks', limitOf(limit), (page) => operations.bookmarks({ ...request, ...page }));
    const ifEmpty = `There are no ${param || search ? 'such ' : ''}bookmarks in ${context.environment}.`;
    return outcome(
      result,
      (shown) => [
        ...listing(shown, shown.bookmarks.map(row), HEADING, ifEmpty),
        ...(shown.earlier.length === 0
          ? []
          : ['', 'From before the text parameters changed:', ...table(shown.earlier.map(row), HEADING)]),
      ],
      { next: context.command(`plan ${pipeline}`, result.bookmarks[0]?.parameters ?? request.parameters) },
    );
  },
};

export default bookmarkShow;

function row({ input, parameters, position, files, movedAt, movedBy, inherited }: BookmarkView): string[] {
  const at = positionText(files === undefined ? position : { files });
  return [input, valuesText(parameters), inherited ? `${at} (inherited)` : at, timeText(movedAt), actorText(movedBy)];
}
