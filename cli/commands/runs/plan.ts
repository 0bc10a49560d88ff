import type { InputForecast } from '../../../shared/admin/operations.ts';
import { type CommandSpec, outcome } from '../../command.ts';
import { dateOption, paramOption, sessionOption, valuesOf } from '../../options.ts';
import { amount, foundNothing, movement, subjectOf } from '../../show/run.ts';
import { dim, indented, table } from '../../show/text.ts';

const MOST_PATHS = 10;

const plan: CommandSpec<[pipeline: string], { param?: string[]; date?: string; session?: string }> = {
  arguments: '<pipeline>',
  summary: 'Say what the next Live run would read, and change nothing',
  options: [paramOption, dateOption, sessionOption],
  async run(context, [pipeline], { param, date, session }) {
    const parameters = valuesOf(param);
    const operations = await context.operations(pipeline);
    const result = await operations.plan({ ...context.ref(pipeline), parameters, date, session });
    const idle = foundNothing(result) && Object.values(result.inputs).every(({ window }) => window === undefined);
    return outcome(
      result,
      (shown) => [
        `${subjectOf(shown)}: the next run would ${idle ? 'find nothing new' : 'read'}${shown.more ? ', and leave more for the one after' : ''}`,
        ...indented(inputLines(Object.entries(shown.inputs))),
      ],
      { next: idle ? undefined : context.command(`run ${pipeline}`, parameters) },
    );
  },
};

export default plan;

function inputLines(inputs: [string, InputForecast][]): string[] {
  const lines = table(
    inputs.map(([name, input]) => {
      const { window } = input;
      return window
        ? [name, 'a window', `${window.start ?? 'the beginning'} → ${window.end}`]
        : [name, amount(input), movement(input)];
    }),
  );
  return inputs.flatMap(([, { paths = [], files = 0 }], index) => {
    const shown = paths.slice(0, MOST_PATHS);
    const rest = shown.length > 0 && files > shown.length ? [`and ${files - shown.length} more`] : [];
    return [lines[index] ?? '', ...indented([...shown, ...rest].map(dim))];
  });
}
