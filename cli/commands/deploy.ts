import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname, join, resolve } from 'node:path';
import { Failed, Refused } from '../../shared/base/errors.ts';
import { environments as allEnvironments } from '../../shared/base/scope.ts';
import type { Project } from '../../shared/project/model.ts';
import { type CommandSpec, outcome } from '../command.ts';
import type { Context } from '../context.ts';
import { folderOf, manifest, packageRoot } from '../package-root.ts';

interface Options {
  context?: string[];
  diff?: boolean;
  synth?: boolean;
}

const OUTPUT = join('.dogear', 'cdk.out');

const deploy: CommandSpec<[], Options> = {
  summary: "Deploy the project's stacks to AWS with CDK",
  options: [
    { flags: '--context <key=value>', help: 'vpc, subnets, securityGroups, mailFrom or alarmTopic', repeatable: true },
    { flags: '--diff', help: 'Only show what would change' },
    { flags: '--synth', help: `Only write the templates, to ${OUTPUT}; needs no account` },
  ],
  async run(context, _, options) {
    const { project, messages } = await context.project();
    const stacks = stacksToDeploy(project, context);
    await refuseUndeployable(project, stacks);
    const settings = (options.context ?? []).flatMap((setting) => ['--context', setting]);
    const verb = options.synth ? 'synth' : options.diff ? 'diff' : 'deploy';
    const flags = { synth: ['--quiet'], diff: [], deploy: context.options.yes ? ['--require-approval=never'] : [] };
    await runCdk(resolve(context.projectFile), [verb, ...stacks, ...flags[verb], ...settings]);

    const done = { synth: 'Wrote the template of', diff: 'Compared', deploy: 'Deployed' }[verb];
    return outcome(
      { stacks, deployed: verb === 'deploy', messages },
      (shown) => [`${done} ${shown.stacks.join(', ')}.`],
      {
        next: verb === 'deploy' ? `dogear doctor --stack ${stacks[0]}` : undefined,
      },
    );
  },
};

export default deploy;

/** An environment that runs on a stack must say so, or this machine would keep a second set of its bookmarks. */
function stacksToDeploy({ environments }: Project, { options: { env, stack } }: Context): string[] {
  const names = Object.entries(environments).flatMap(([environment, { stack: name }]) =>
    name !== undefined && (env ?? environment) === environment && (stack ?? name) === name ? [name] : [],
  );
  if (names.length > 0) return [...new Set(names)];
  throw new Refused('NO_STACK', `The project names no stack${stack ? ` ${stack}` : ''}${env ? ` for ${env}` : ''}`, {
    hint: `Add to the project file: environments: { ${env ?? 'production'}: { stack: ${stack ?? 'Loader'} } }`,
  });
}

/** The synth would refuse too, but slowly and only in words. The sender is left to it, as cdk.json may give one. */
async function refuseUndeployable(project: Project, stacks: string[]): Promise<void> {
  const { deployProblems } = await import('../../infra/deployment/deploy-problems.ts');
  const environments = allEnvironments.filter((each) => stacks.includes(project.environments[each]?.stack ?? ''));
  const [first, ...also] = deployProblems({ project, environments });
  if (first !== undefined) throw new Refused(first.code, first.text, { hint: first.hint, also });
}

/** The CDK command's path. The hint names the lowest version of each peer, as those are tested together. */
function installedCdk(): string {
  const peers = Object.entries(manifest().peerDependencies);
  try {
    for (const [name] of peers) folderOf(name);
    return join(folderOf('aws-cdk'), 'bin/cdk');
  } catch {
    const packages = peers.map(([name, range]) => `${name}@${range.replace('^', '')}`).join(' ');
    throw new Refused('CDK_NOT_INSTALLED', 'Deploying needs the AWS CDK, installed beside Dogear', {
      hint: `Run: npm install ${packages}`,
    });
  }
}

/** CDK runs beside the project file, so it reads the context of a cdk.json there. All that it says goes to stderr. */
async function runCdk(projectFile: string, words: string[]): Promise<void> {
  const cdk = installedCdk();
  const app = `node "${join(packageRoot(), 'dist/cdk/app.js')}"`;
  const args = [...words, '--app', app, '--context', `project=${projectFile}`, '--output', OUTPUT, '--no-notices'];
  const child = spawn(process.execPath, [cdk, ...args], { cwd: dirname(projectFile), stdio: [0, 2, 2] });
  const [code] = await once(child, 'exit');
  if (code === 0) return;
  throw new Failed('DEPLOY_FAILED', `"cdk ${words[0]}" failed, for the reason given above`, {
    hint: 'An account needs "npx cdk bootstrap aws://ACCOUNT/REGION" once in each Region. Without a terminal, pass --yes.',
  });
}
