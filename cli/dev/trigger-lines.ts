import { counted } from '../../shared/base/messages.ts';
import { type Environment, environments } from '../../shared/base/scope.ts';
import type { Project } from '../../shared/project/model.ts';

/** A line for each environment that has triggers: whether they are on, or why not. */
export function triggerLines(project: Project, on: Environment[]): string[] {
  const triggers = Object.values(project.pipelines).flatMap((pipeline) => pipeline.triggers);
  const lines = environments.flatMap((environment) => {
    const count = (kind: string, noun: string): string[] => {
      const { length } = triggers.filter((trigger) => trigger.environment === environment && trigger.kind === kind);
      return length === 0 ? [] : [counted(length, noun)];
    };
    const what = [...count('schedule', 'schedule'), ...count('drop', 'drop trigger')].join(' and ');
    const stack = project.environments[environment]?.stack;
    const why = stack === undefined ? 'add --env production to run them here' : `the stack ${stack} runs them`;
    return what === '' ? [] : [`${environment}: ${what} ${on.includes(environment) ? 'on' : `off (${why})`}`];
  });
  return lines.length > 0 ? lines : ['No pipeline has a schedule or a drop trigger.'];
}
