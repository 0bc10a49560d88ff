import { counted } from '../../shared/base/messages.ts';
import { type CommandSpec, EXIT, outcome } from '../command.ts';
import { paramOption, valuesOf } from '../options.ts';
import { green, neutralised, red } from '../show/text.ts';

const check: CommandSpec<[pipeline?: string], { connect?: boolean; param?: string[] }> = {
  arguments: '[pipeline]',
  summary: 'Validate the project file',
  options: [{ flags: '--connect', help: 'Also try the connections, columns, indexes and grants' }, paramOption],
  async run(context, [pipeline], { connect, param }) {
    const { stack } = context.options;
    const loaded = stack === undefined ? await context.project(pipeline) : undefined;
    const messages = loaded?.messages ?? [];
    // A `forEach` stands for each of its pipelines.
    const asked = pipeline === undefined || loaded === undefined ? [pipeline] : loaded.names;
    for (const name of connect || stack !== undefined ? asked : []) {
      const operations = await context.operations(name);
      const found = await operations.check({
        pipeline: name,
        environment: context.environment,
        connect,
        parameters: valuesOf(param),
      });
      messages.push(...found.messages);
    }

    const errors = messages.filter(({ level }) => level === 'error').length;
    const warnings = messages.filter(({ level }) => level === 'warning').length;
    const subject = neutralised(pipeline === undefined ? (stack ?? context.projectFile) : `Pipeline ${pipeline}`);
    if (errors > 0) {
      return outcome({ messages }, () => [`${subject} has ${red(counted(errors, 'problem'))}.`], {
        exitCode: EXIT.failed,
      });
    }
    const sound = `${subject} ${green('is valid')}${connect ? `, and its connections work in ${context.environment}` : ''}.`;
    const first = loaded?.names[0] ?? pipeline;
    const next = connect
      ? first && `run ${first} --test`
      : `check ${pipeline === undefined ? '' : `${pipeline} `}--connect`;
    return outcome({ messages }, () => [warnings === 0 ? sound : `${sound} It has ${counted(warnings, 'warning')}.`], {
      next: next && context.command(next),
    });
  },
};

export default check;
