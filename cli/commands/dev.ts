import { asDogearError } from '../../shared/base/errors.ts';
import { type CommandSpec, outcome } from '../command.ts';
import type { DevServer } from '../dev/dev-server.ts';
import type { LiveProject } from '../dev/live-project.ts';
import { runLines } from '../dev/run-lines.ts';
import { triggerLines } from '../dev/trigger-lines.ts';
import { Interruption } from '../interruption.ts';
import { badUsage } from '../options.ts';
import { messageLines } from '../show/messages.ts';
import { neutralised } from '../show/text.ts';
import { notice, print, printAside } from '../terminal.ts';

const USUAL_PORT = '4410';
const POLL_MS = 700;

function portOf(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw badUsage(`--port ${text} is not a port`, 'Give a number up to 65535.');
}

function describe(live: LiveProject, server: DevServer): string[] {
  const triggers = live.isBroken
    ? ['Nothing will start until the project file is fixed.']
    : triggerLines(live.project, server.triggered());
  return [...live.parsed.messages.flatMap(messageLines), ...neutralised(triggers)];
}

const dev: CommandSpec<[], { port?: string }> = {
  summary: 'Serve the console and the API on this machine, and run schedules and drop triggers',
  options: [{ flags: '--port <number>', help: `The port on 127.0.0.1; 0 takes any free one (default: ${USUAL_PORT})` }],
  async run({ projectFile, environment, options }, _args, { port = USUAL_PORT }) {
    if (options.stack !== undefined) {
      throw badUsage(
        'dev runs on this machine, so it takes no --stack',
        'A stack serves its own console, at the address in its output DogearConsoleUrl.',
      );
    }
    // The help text loads this file, and needs none of the engine.
    const [{ LiveProject }, { startDevServer }] = await Promise.all([
      import('../dev/live-project.ts'),
      import('../dev/dev-server.ts'),
    ]);
    const live = new LiveProject(projectFile);
    const server: DevServer = await startDevServer(live, {
      port: portOf(port),
      production: environment === 'production',
      debug: options.debug,
      onReload: () => printAside([`Reloaded ${neutralised(projectFile)}.`, ...describe(live, server)]),
      onRunEnded: (run) => printAside(neutralised(runLines(run, server.url))),
      report: (error) => notice(asDogearError(error).messages.flatMap(messageLines).join('\n')),
    });
    const interruption = new Interruption();
    printAside(describe(live, server));
    (options.json ? printAside : print)([`The console is at ${server.url}. Press Ctrl-C to stop.`]);
    while (!interruption.asked) {
      server.poll();
      await interruption.pause(POLL_MS);
    }
    await server.stop();
    return outcome({ url: server.url, messages: [] }, () => []);
  },
};

export default dev;
