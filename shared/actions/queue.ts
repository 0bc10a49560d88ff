import { callAws, clientSettings } from '../connectors/aws-call.ts';
import { keyHash } from '../state/stored.ts';

export interface QueueMessage {
  /** The same for every attempt, so that a FIFO queue drops a repeat. */
  id: string;
  /** A FIFO queue keeps the order within each group. */
  group: string;
  body: string;
}

/** `queue` is the URL, ARN or name of an SQS queue. */
export async function sendToQueue(queue: string, { id, group, body }: QueueMessage): Promise<void> {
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
    const order = queue.endsWith('.fifo') && { MessageGroupId: keyHash(group), MessageDeduplicationId: keyHash(id) };
    await sqs.sendMessage({ QueueUrl, MessageBody: body, ...order });
  });
}

/** Whether the queue is there and refused this one message, so that it may still take others. */
export function isBadMessage(error: unknown): boolean {
  const { cause } = error as { cause?: { name?: string } };
  return /^(InvalidMessageContents|InvalidParameterValue|MissingParameter)/.test(cause?.name ?? '');
}
