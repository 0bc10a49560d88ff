import type { CommandSpec } from '../../command.ts';
import { dateOption, paramOption, sessionOption, valuesOf } from '../../options.ts';
import { followRuns } from './follow-run.ts';

interface RunFlags {
  test?: boolean;
  param?: string[];
  date?: string;
  session?: string;
  wait: boolean;
  once?: boolean;
}

const run: CommandSpec<[pipeline: string], RunFlags> = {
  arguments: '<pipeline>',
  summary: 'Load what is new',
  options: [
    { flags: '--test', help: 'Read from the beginning and show samples; write nothing and move no bookmark' },
    paramOption,
    dateOption,
    sessionOption,
    { flags: '--no-wait', help: 'If another run holds the bookmark, exit with 3' },
    { flags: '--once', help: 'Stop after one run, even if maxRows or maxFiles left more to load' },
  ],
  async run(context, [pipeline], { test, param, date, session, wait, once }) {
    const request = { ...context.ref(pipeline), test, parameters: valuesOf(param), date, session, wait, once };
    const host = await context.connect(pipeline);
    return followRuns(context, host, () => host.operations.startRun(request));
  },
};

export default run;
