import type { Environment } from '../base/scope.ts';
import type { ConnectionSettings } from './connections/index.ts';
import type { FilesInput, Project } from './model.ts';

export interface DropSource {
  pipeline: string;
  input: FilesInput;
  environment: Environment;
  settings: ConnectionSettings;
}

/** What each drop trigger watches. */
export function dropSources({ pipelines, connections }: Project): DropSource[] {
  return Object.values(pipelines).flatMap(({ name, triggers, inputs }) =>
    triggers.flatMap((trigger) => {
      const input = trigger.kind === 'drop' ? inputs[trigger.input] : undefined;
      if (input?.kind !== 'files') return [];
      const settings = connections[input.connection]?.settings[trigger.environment];
      return settings ? [{ pipeline: name, input, environment: trigger.environment, settings }] : [];
    }),
  );
}
