import type { CommandSpec } from '../../command.ts';
import { followRuns } from './follow-run.ts';

const retry: CommandSpec<[id: string]> = {
  arguments: '<id>',
  summary: 'Run again with the parameters, date and session of an earlier run',
  async run(context, [id]) {
    const host = await context.connect();
    return followRuns(context, host, () => host.operations.retry({ id }));
  },
};

export default retry;
