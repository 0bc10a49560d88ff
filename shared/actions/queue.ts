import type { Message } from '../base/messages.ts';
import { callAws, clientSettings } from '../connectors/aws-call.ts';
import { type BatchSummary, batchFacts } from '../outputs/batch-facts.ts';
import type { Action } from '../project/model.ts';
import { fill } from '../project/variables.ts';
import type { BatchContext } from '../staging/staged.ts';
import { keyHash } from '../state/stored.ts';

type QueueAction = Action & { type: 'queue' };

/** `action.queue` is the URL, ARN or name of an SQS queue. */
export async function queueAction(batch: BatchContext, action: QueueAction, summary: BatchSummary): Promise<Message[]> {
  const { queue } = action;
  const body = bodyOf(batch, action, summary);
  const { SQS } = await import('@aws-sdk/client-sqs');
  const settings = clientSettings(queue);
  const region = settings.region ?? /^https:\/\/sqs\.([\w-]+)\./.exec(queue)?.[1];
  const failure = {
    code: 'QUEUE_FAILED',
    text: `The queue ${queue} can't be sent to`,
    grants: 'sqs:SendMessage and GetQueueUrl',
  };
  await callAws(new SQS({ ...settings, region }), failure, async (sqs) => {
    const [QueueName, QueueOwnerAWSAccountId] = queue.split(':').reverse();
    const { QueueUrl } = /^https?:/.test(queue)
      ? { QueueUrl: queue }
      : await sqs.getQueueUrl({ QueueName, QueueOwnerAWSAccountId });
    // A FIFO queue keeps the order within a group, and drops a repeat of an id.
    const order = queue.endsWith('.fifo') && {
      MessageGroupId: keyHash(`${batch.pipeline.name}/${batch.scope.environment}`),
      MessageDeduplicationId: keyHash(`${batch.batchId}/${action.name}`),
    };
    await sqs.sendMessage({ QueueUrl, MessageBody: body, ...order });
  });
  return [];
}

function bodyOf(batch: BatchContext, { body }: QueueAction, { run, inputs, outputs }: BatchSummary): string {
  if (body === undefined) return JSON.stringify({ ...batchFacts(batch), run, inputs, outputs });
  // In a JSON body, a value must not be able to end its string.
  const protect = /^\s*[[{]/.test(body) ? (text: string) => JSON.stringify(text).slice(1, -1) : undefined;
  return fill(body, batch.variables, protect);
}

/** Whether the queue is there and refused this one message, so that it may still take others. */
export function isBadMessage(error: unknown): boolean {
  const { cause } = error as { cause?: { name?: string } };
  return /^(InvalidMessageContents|InvalidParameterValue|MissingParameter)/.test(cause?.name ?? '');
}
