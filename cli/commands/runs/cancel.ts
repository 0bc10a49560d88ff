import { type CommandSpec, outcome } from '../../command.ts';
import { changeStatusLine } from '../../show/change.ts';
import { verdict } from '../../show/text.ts';

const cancel: CommandSpec<[id: string]> = {
  arguments: '<id>',
  summary: 'Cancel a run, withdraw a waiting change or stop a backfill',
  async run(context, [id]) {
    const result = await (await context.operations(null)).cancel({ id });
    return outcome(
      result,
      (shown) => {
        if ('effects' in shown) return [changeStatusLine(shown)];
        if ('done' in shown) return [`Backfill ${shown.id} is ${verdict(shown.status)}. Start it again to carry on.`];
        const stopping = shown.status === 'running' || shown.status === 'waiting';
        return [`Run ${shown.id} ${stopping ? 'will stop, and move no bookmark' : `is ${verdict(shown.status)}`}.`];
      },
      { next: context.command('status') },
    );
  },
};

export default cancel;
