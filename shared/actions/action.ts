import { asDogearError, atNode } from '../base/errors.ts';
import { counted, info, type Message } from '../base/messages.ts';
import type { BatchSummary } from '../outputs/batch-facts.ts';
import { batchFacts } from '../outputs/batch-facts.ts';
import type { Action } from '../project/model.ts';
import { fill } from '../project/variables.ts';
import type { BatchContext } from '../staging/staged.ts';
import { sendEmail } from './email.ts';
import { performFileAction } from './files.ts';
import { sendToQueue } from './queue.ts';

/** Safe to repeat. It throws if it should be tried again; a failed email is only a warning. */
export async function performAction(context: BatchContext, action: Action, summary: BatchSummary): Promise<Message[]> {
  if (action.environments?.includes(context.scope.environment) === false) return [];
  if (action.type === 'queue') return atNode(action.name, () => queue(context, action, summary));
  if (action.type !== 'email') {
    return atNode(action.name, () => performFileAction(context, action, summary.files[action.from] ?? []));
  }
  try {
    return await email(context, action, summary);
  } catch (error) {
    return asDogearError(error).messages.map((message) => ({ ...message, level: 'warning', node: action.name }));
  }
}

async function email(
  context: BatchContext,
  action: Action & { type: 'email' },
  summary: BatchSummary,
): Promise<Message[]> {
  const { variables, batchId } = context;
  const message = {
    id: `${batchId}-${action.name}`,
    to: action.to.map((address) => fill(address, variables)),
    subject: fill(action.subject, variables),
    body: action.body === undefined ? report(context, summary) : fill(action.body, variables),
  };
  const file = await sendEmail(
    context,
    message,
    action.connection === undefined ? undefined : context.endpoint(action.connection),
  );
  if (file === undefined) return [];
  const hint = 'To send it, give the action a connection of type email.';
  return [info('EMAIL_WRITTEN', `The email was written to ${file}`, { node: action.name, hint })];
}

function report(context: BatchContext, { run, inputs, outputs }: BatchSummary): string {
  const { pipeline, environment, parameters } = batchFacts(context);
  const amount = ({ rows, files }: { rows: number; files?: number }): string =>
    files === undefined ? counted(rows, 'row') : `${counted(rows, 'row')} in ${counted(files, 'file')}`;
  return [
    `Run ${run} of ${pipeline} succeeded in ${environment}.`,
    ...Object.entries(parameters).map(([name, value]) => `${name} = ${value}`),
    '',
    ...Object.entries(inputs).map(([name, read]) => `${name} read ${amount(read)}`),
    ...Object.entries(outputs).map(([name, written]) => `${name} wrote ${amount(written)} to ${written.location}`),
    '',
  ].join('\n');
}

async function queue(
  context: BatchContext,
  action: Action & { type: 'queue' },
  summary: BatchSummary,
): Promise<Message[]> {
  const { run, inputs, outputs } = summary;
  const facts = batchFacts(context);
  // In a JSON body, a value must not be able to end its string.
  const protect = /^\s*[[{]/.test(action.body ?? '') ? (text: string) => JSON.stringify(text).slice(1, -1) : undefined;
  const body =
    action.body === undefined
      ? JSON.stringify({ ...facts, run, inputs, outputs })
      : fill(action.body, context.variables, protect);
  await sendToQueue(action.queue, {
    id: `${facts.batchId}/${action.name}`,
    group: `${facts.pipeline}/${facts.environment}`,
    body,
  });
  return [];
}
