import type { Environment } from '../base/scope.ts';
import type { Connection, Project } from '../project/model.ts';
import { withoutKeys } from '../project/reading/hidden-keys.ts';
import type { ProjectView } from './calls.ts';

function mapValues<From, To>(record: Record<string, From>, map: (value: From, name: string) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value, name)]));
}

function typesOf({ settings }: Connection): { types: Record<Environment, string> } {
  return { types: mapValues(settings, ({ type }) => type) as Record<Environment, string> };
}

/** Any setting of a connection may be a secret, so only its type is shown. */
export function projectView(project: Project): Pick<ProjectView, 'connections' | 'pipelines'> {
  return {
    connections: mapValues(project.connections, typesOf),
    pipelines: mapValues(project.pipelines, (pipeline) => ({
      ...pipeline,
      inputs: mapValues(pipeline.inputs, withoutKeys),
    })),
  };
}
