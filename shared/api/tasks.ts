import { localOperations } from '../admin/local-operations.ts';
import type { Identity } from '../admin/operations.ts';
import { asDogearError, Refused } from '../base/errors.ts';
import { problem } from '../base/messages.ts';
import { type Instant, later } from '../base/scope.ts';
import type { Services } from '../runs/host.ts';
import { TASKS } from '../state/keys.ts';
import type { State } from '../state/state.ts';
import { createItem, getItem, getJson, putJson, updateItem } from '../state/stored.ts';
import type { ItemKey } from '../state/stores/item-store.ts';
import { type Caller, type CallName, call, type TaskView } from './calls.ts';
import { errorBody } from './error-body.ts';
import { requireRole } from './roles.ts';

// On AWS the API's function is outside the VPC and has 30 seconds, so work that touches a source is handed on.

/** A task that starts later than this does nothing, so none takes effect after it was reported lost. */
const START_WITHIN_MS = 5 * 60_000;
const LOST_AFTER_MS = START_WITHIN_MS + 16 * 60_000;

interface Task {
  at: Instant;
  operation: CallName;
  identity: Identity;
  /** The principal that asked. */
  owner: string;
  /** The keys of the objects that hold the request and, once there is one, the outcome. */
  request: string;
  outcome?: string;
}

type TaskOutcome = Omit<TaskView, 'id' | 'operation'>;

const lost: TaskOutcome = {
  status: 'failed',
  error: 'Failed',
  messages: [
    problem('TASK_LOST', 'The task never finished', {
      hint: "If it was a change, see whether the Timeline has it. Then ask again. The worker's log has the cause.",
    }),
  ],
};

const keyOf = (id: string): ItemKey => ({ partition: TASKS, sort: id });

async function putObject(state: State, id: string, value: unknown): Promise<string> {
  const key = `${TASKS}/${id}-${state.randomId()}.json`;
  await putJson(state, key, value);
  return key;
}

async function taskById(state: State, id: string): Promise<Task> {
  const task = /^[a-z0-9]+$/.test(id) ? await getItem<Task>(state, keyOf(id)) : undefined;
  if (task !== undefined) return task;
  throw new Refused('UNKNOWN_TASK', `There is no task ${id}`, { hint: 'Old tasks are cleared away. Ask again.' });
}

/** Records a task, unless one with this id exists. The host then calls `runTask`. */
export async function createTask(
  state: State,
  id: string,
  { request, ...asked }: Pick<Task, 'operation' | 'identity' | 'owner'> & { request: object },
): Promise<void> {
  const task: Task = { at: state.clock.now(), ...asked, request: await putObject(state, id, request) };
  await createItem(state, keyOf(id), task);
}

/** A result may hold what only its asker had access to, so it is for them and for admins. */
export async function readTask(state: State, id: string, caller: Caller): Promise<TaskView & { operation: CallName }> {
  const { at, operation, owner, outcome } = await taskById(state, id);
  if (owner !== caller.principal) requireRole(caller.roles, ['admin']);
  if (outcome !== undefined) return { id, operation, ...(await getJson<TaskOutcome>(state, outcome)) };
  if (state.clock.now() > later(at, LOST_AFTER_MS)) return { id, operation, ...lost };
  return { id, operation, status: 'running', messages: [] };
}

async function perform(services: Services, id: string, task: Task): Promise<TaskOutcome> {
  if (services.clock.now() > later(task.at, START_WITHIN_MS)) return lost;
  try {
    const request = { ...(await getJson<object>(services, task.request)), idempotencyKey: id };
    const result = await call(localOperations(services, task.identity), task.operation, request);
    return { status: 'succeeded', result, messages: [] };
  } catch (error) {
    return { status: 'failed', ...errorBody(asDogearError(error)) };
  }
}

/** Does a task's work as the person who asked for it. Safe to repeat: the first outcome stands. */
export async function runTask(services: Services, id: string): Promise<void> {
  const task = await taskById(services, id);
  if (task.outcome !== undefined) return;
  const outcome = await putObject(services, id, await perform(services, id, task));
  await updateItem<Task>(services, keyOf(id), (current) => current && { outcome, ...current });
}
