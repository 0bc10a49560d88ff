import { type CommandSpec, outcome } from '../../command.ts';
import { allPages, limitOf, limitOption } from '../../options.ts';
import { listing, timeText, valuesText, verdict } from '../../show/text.ts';

const LIMIT = 50;

const sessions: CommandSpec<[pipeline: string], { gaps?: boolean; limit?: string }> = {
  arguments: '<pipeline>',
  summary: "List the ticks of a pipeline's schedule and how each went, newest first",
  options: [{ flags: '--gaps', help: 'Only the failed and missed ones' }, limitOption(LIMIT)],
  async run(context, [pipeline], { gaps, limit = String(LIMIT) }) {
    const operations = await context.operations(pipeline);
    const result = await allPages('sessions', limitOf(limit), (page) =>
      operations.sessions({ ...context.ref(pipeline), gaps, ...page }),
    );
    const gap = result.sessions.findLast(({ status }) => status === 'failed' || status === 'missed');
    return outcome(
      result,
      (shown) =>
        listing(
          shown,
          shown.sessions.map(({ time, parameters, status, run = '' }) => [
            timeText(time),
            valuesText(parameters),
            verdict(status),
            run,
          ]),
          ['SESSION', 'VALUES', 'STATUS', 'RUN'],
          `There are no ${gaps ? 'failed or missed ' : ''}sessions in ${context.environment}.`,
        ),
      { next: gap && context.command(`run ${pipeline} --session ${timeText(gap.time)}`, gap.parameters) },
    );
  },
};

export default sessions;
