import { Refused } from '../base/errors.ts';
import { type Environment, environments } from '../base/scope.ts';
import type { ApiHost } from './api-host.ts';

/** The environments that a host runs. */
export function environmentsOf(host: Pick<ApiHost, 'services' | 'environments'>): Environment[] {
  const stacks = host.services.project.environments;
  return environments.filter((name) => host.environments?.includes(name) ?? stacks[name]?.stack === undefined);
}

/** A second set of bookmarks for one environment would deliver everything twice. */
export function refuseElsewhere(host: ApiHost, environment: Environment | undefined): void {
  const here = environmentsOf(host);
  if (environment === undefined || here.includes(environment)) return;
  const stack = host.environments ? undefined : host.services.project.environments[environment]?.stack;
  if (stack !== undefined) {
    throw new Refused('ENVIRONMENT_ON_STACK', `${environment} runs on the stack ${stack}, not on this machine`, {
      hint: `Open that stack's console, or use the command with --env ${environment}.`,
    });
  }
  throw new Refused('ENVIRONMENT_NOT_DEPLOYED', `This stack runs ${here.join(' and ')}, not ${environment}`, {
    hint: `Pass --env ${here.at(-1)}, or add ${environment} to the construct's environments and deploy.`,
  });
}
