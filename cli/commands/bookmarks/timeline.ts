import type { TimelineEventView } from '../../../shared/admin/operations.ts';
import { eventKinds } from '../../../shared/state/timeline.ts';
import { type CommandSpec, outcome } from '../../command.ts';
import { allPages, limitOf, limitOption } from '../../options.ts';
import { actorText, listing, positionText, timeText, valuesText } from '../../show/text.ts';

const HEADING = ['WHEN', 'WHAT', 'INPUT', 'VALUES', 'BY', 'CHANGE'];
const LIMIT = 100;

const timeline: CommandSpec<[pipeline: string, input?: string], { kind?: string; limit?: string }> = {
  arguments: '<pipeline> [input]',
  summary: 'List every move and change of a bookmark, newest first',
  options: [{ flags: '--kind <kind>', help: 'Only events of this kind', choices: eventKinds }, limitOption(LIMIT)],
  async run(context, [pipeline, input], { kind, limit = String(LIMIT) }) {
    const request = { ...context.ref(pipeline), input, kind };
    const operations = await context.operations(pipeline);
    const result = await allPages('events', limitOf(limit), (page) => operations.timeline({ ...request, ...page }));
    return outcome(result, (shown) =>
      listing(shown, shown.events.flatMap(rows), HEADING, `There are no events in ${context.environment}.`),
    );
  },
};

export default timeline;

/** A change to several values takes a row for each. */
function rows(event: TimelineEventView): string[][] {
  return (event.values?.length ? event.values : [event]).map(({ input = '', parameters, before, after }, index) => {
    const move = before === null && after === null ? '' : `${positionText(before)} → ${positionText(after)}`;
    if (index > 0) return ['', '', input, valuesText(parameters), '', move];
    const change = [move, event.note].filter(Boolean).join('. ');
    return [timeText(event.at), event.kind, input, valuesText(parameters), actorText(event.by), change];
  });
}
