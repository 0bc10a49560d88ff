import { type CommandSpec, outcome } from '../../command.ts';

const pause: CommandSpec<[pipeline: string]> = {
  arguments: '<pipeline>',
  summary: "Stop a pipeline's triggers from starting runs",
  async run(context, [pipeline]) {
    const operations = await context.operations(pipeline);
    return outcome(
      await operations.setPaused({ ...context.ref(pipeline), paused: true }),
      (shown) => [`${shown.pipeline} is paused in ${shown.environment}. What arrives meanwhile is loaded on resuming.`],
      { next: context.command(`resume ${pipeline}`) },
    );
  },
};

export default pause;
