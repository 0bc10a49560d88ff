import type { CommandSpec } from '../../command.ts';
import { type ChangeOptions, changeOptions, makeChange } from './make-change.ts';

const batchSkip: CommandSpec<[id: string], ChangeOptions & { output: string }> = {
  arguments: '<id>',
  summary: 'Give up on one output for an unfinished batch',
  options: [
    { flags: '--output <name>', help: 'The output that will not get the batch', required: true },
    ...changeOptions,
  ],
  async run(context, [id], options) {
    const { pipeline, environment } = await (await context.operations()).findBatch({ id });
    return makeChange(
      context,
      { pipeline, environment, change: { kind: 'skip', batch: id, output: options.output } },
      options,
    );
  },
};

export default batchSkip;
