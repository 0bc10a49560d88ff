import { uniq } from 'es-toolkit';
import { type Message, warning } from '../../base/messages.ts';
import type { Environment } from '../../base/scope.ts';
import { actionsIn } from '../../project/connections/connection-uses.ts';
import type { Action, Pipeline } from '../../project/model.ts';

const WHAT_STAYS: Record<Action['type'], string> = {
  move: 'a file that was moved is loaded again only once it is put back',
  delete: 'a file that was deleted is loaded again only once it is put back',
  copy: 'copies of files stay where they are',
  email: 'emails are not recalled',
  queue: 'queue messages are not recalled',
  event: 'events are not recalled',
};

/** For runs that were made while the pipeline had actions: what an undo leaves of them. */
export function actionsStay(pipeline: Pipeline, environment: Environment): Message[] {
  if (Object.keys(pipeline.actions).length === 0)
    return [warning('ACTIONS_STAY', 'The actions that the pipeline had then stay done')];
  const staying = uniq(actionsIn(pipeline, environment).map(({ type }) => WHAT_STAYS[type]));
  return staying.length === 0 ? [] : [warning('ACTIONS_STAY', `Its actions stay done: ${staying.join('; ')}`)];
}
