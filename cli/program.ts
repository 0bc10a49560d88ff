import { Command, CommanderError, Option } from 'commander';
import { Refused } from '../shared/base/errors.ts';
import { environments } from '../shared/base/scope.ts';
import type { CommandSpec, OptionSpec } from './command.ts';
import { commandGroups, commandTable } from './command-table.ts';
import type { CommonOptions } from './context.ts';
import { manifest } from './package-root.ts';

export const commonOptions: OptionSpec[] = [
  { flags: '--config <file>', help: 'The project file (default: ./dogear.yaml)' },
  { flags: '--env <name>', help: 'The environment (default: staging)', choices: environments },
  { flags: '--stack <name>', help: 'Send the command to this deployed stack' },
  { flags: '-y, --yes', help: 'Make a change without asking first' },
  { flags: '--json', help: 'Print one JSON object, on failure too' },
  { flags: '--debug', help: 'Print stack traces and a log of each step' },
];

interface Invocation {
  spec: CommandSpec;
  args: (string | undefined)[];
  options: CommonOptions;
}

/** What the arguments ask for: a command, or only some text, such as help. Refuses bad usage. */
export async function parseArguments(argv: string[]): Promise<Invocation | string> {
  let text = '';
  let invocation: Invocation | undefined;
  const write = (more: string): void => {
    text += more;
  };
  const program = new Command('dogear')
    .description('Loads only what is new: never loses a row, never delivers one twice.')
    .version(manifest().version, '--version', 'Print the version')
    .helpOption('-h, --help', 'Print help')
    .helpCommand('help [command]', 'Print help for a command')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: write, writeErr: write, outputError: () => {} })
    .exitOverride();
  for (const option of commonOptions) program.addOption(optionFor(option));

  for (const [name, spec] of await commandsFor(argv)) {
    const command = name.split(' ').reduce(subcommand, program).description(spec.summary);
    if (spec.arguments !== undefined) command.arguments(spec.arguments);
    for (const option of spec.options ?? []) command.addOption(optionFor(option));
    command.action(() => {
      invocation = { spec, args: command.processedArgs, options: command.optsWithGlobals() };
    });
  }

  try {
    program.parse(argv, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0 && argv.length > 0) throw usageError(error, argv);
  }
  return invocation ?? text;
}

/** The commands that start with the first argument, or all of them if it is not a command's name. */
function commandsFor([first]: string[]): Promise<(readonly [string, CommandSpec])[]> {
  const all = Object.entries(commandTable);
  const named = all.filter(([name]) => name.split(' ')[0] === first);
  return Promise.all(
    (named.length > 0 ? named : all).map(async ([name, load]) => [name, (await load()).default] as const),
  );
}

function subcommand(parent: Command, word: string): Command {
  const existing = parent.commands.find((command) => command.name() === word);
  return existing ?? parent.command(word).description(commandGroups[word] ?? '');
}

function optionFor({ flags, help, repeatable, required, choices }: OptionSpec): Option {
  const option = new Option(flags, help).makeOptionMandatory(required === true);
  if (choices !== undefined) option.choices(choices);
  return repeatable ? option.argParser((value, earlier: string[] = []) => [...earlier, value]) : option;
}

function usageError({ code, message }: CommanderError, argv: string[]): Refused {
  const names = [...Object.keys(commandTable), ...Object.keys(commandGroups)];
  const name = [argv.slice(0, 2).join(' '), argv[0] ?? ''].find((words) => names.includes(words));
  const [reason = '', likely] = message.replace(/^error: /, '').split('\n');
  const text = code === 'commander.help' ? 'a command is missing' : reason.replace(/\.$/, '');
  const help = `See "dogear ${name === undefined ? '' : `${name} `}--help".`;
  return new Refused('BAD_USAGE', text, { hint: likely === undefined ? help : `${likely.slice(1, -1)} ${help}` });
}
