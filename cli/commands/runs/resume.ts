import { type CommandSpec, outcome } from '../../command.ts';

const resume: CommandSpec<[pipeline: string]> = {
  arguments: '<pipeline>',
  summary: "Let a paused pipeline's triggers start runs again",
  async run(context, [pipeline]) {
    const operations = await context.operations(pipeline);
    return outcome(
      await operations.setPaused({ ...context.ref(pipeline), paused: false }),
      (shown) => [`${shown.pipeline} is no longer paused in ${shown.environment}.`],
      { next: context.command('status') },
    );
  },
};

export default resume;
