import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DeleteCommand, DynamoDBDocumentClient, GetCommand, PutCommand, QueryCommand } from '@aws-sdk/lib-dynamodb';
import { Failed, reasonOf, Transient } from '../../base/errors.ts';
import { ownStackSettings } from '../../connectors/aws-call.ts';
import { mayPassOnAws } from '../../connectors/aws-errors.ts';
import type { ItemKey, ItemStore, ListOptions, RawItem } from './item-store.ts';

interface DynamoItem {
  pk: string;
  sk: string;
  revision: string;
  body: string;
}

/** Sorts after every printable ASCII character. */
const HIGHEST = '\x7f';

const keyOf = ({ partition, sort }: ItemKey): Pick<DynamoItem, 'pk' | 'sk'> => ({ pk: partition, sk: sort });
const itemOf = ({ sk, revision, body }: DynamoItem): RawItem => ({ sort: sk, revision, body });

function explain(error: unknown, table: string): Error {
  const { $fault } = error as { $fault?: string };
  const text = `The state table ${table} can't be used: ${reasonOf(error)}`;
  if ($fault === 'client' && !mayPassOnAws(error)) {
    const hint = "Check that the table exists, and that Dogear's roles may use it and its key.";
    return new Failed('STATE_UNUSABLE', text, { cause: error, hint });
  }
  const hint = 'Try again. In a VPC, the functions need a NAT gateway or an endpoint for DynamoDB.';
  return new Transient('STATE_UNAVAILABLE', text, { cause: error, hint });
}

/** The sort keys to query, ends included. DynamoDB refuses a start key outside its condition, so `after` is a bound. */
function rangeOf({ prefix = '', after, descending }: ListOptions): { low: string; high: string } {
  const [low, high] = [prefix === '' ? '\x01' : prefix, prefix + HIGHEST];
  if (after === undefined) return { low, high };
  return descending ? { low, high: after < high ? after : high } : { low: after > low ? after : low, high };
}

export function dynamoItems(table: string): ItemStore {
  const client = DynamoDBDocumentClient.from(new DynamoDBClient(ownStackSettings));
  const fail = (error: unknown): never => {
    throw explain(error, table);
  };

  return {
    async get(key) {
      const request = new GetCommand({ TableName: table, Key: keyOf(key), ConsistentRead: true });
      const { Item } = await client.send(request).catch(fail);
      return Item && itemOf(Item as DynamoItem);
    },

    async list(partition, options) {
      const { low, high } = rangeOf(options);
      const items: RawItem[] = [];
      if (low > high) return items;
      let start: Record<string, unknown> | undefined;
      do {
        const request = new QueryCommand({
          TableName: table,
          KeyConditionExpression: '#pk = :pk AND #sk BETWEEN :low AND :high',
          ExpressionAttributeNames: { '#pk': 'pk', '#sk': 'sk' },
          ExpressionAttributeValues: { ':pk': partition, ':low': low, ':high': high },
          ScanIndexForward: !options.descending,
          ConsistentRead: true,
          Limit: options.limit - items.length + (options.after === undefined ? 0 : 1),
          ExclusiveStartKey: start,
        });
        const { Items = [], LastEvaluatedKey } = await client.send(request).catch(fail);
        items.push(...(Items as DynamoItem[]).map(itemOf).filter(({ sort }) => sort !== options.after));
        start = LastEvaluatedKey;
      } while (start !== undefined && items.length < options.limit);
      return items.slice(0, options.limit);
    },

    async put(key, { revision, body }, expected) {
      const unchanged = expected === undefined ? 'attribute_not_exists(#revision)' : '#revision = :expected';
      const request = new PutCommand({
        TableName: table,
        Item: { ...keyOf(key), revision, body },
        // The second clause is for the SDK's own retry of a write whose reply was lost.
        ConditionExpression: `${unchanged} OR #revision = :revision`,
        ExpressionAttributeNames: { '#revision': 'revision' },
        ExpressionAttributeValues: {
          ':revision': revision,
          ...(expected === undefined ? {} : { ':expected': expected }),
        },
      });
      return client.send(request).then(
        () => true,
        (error: Error) => (error.name === 'ConditionalCheckFailedException' ? false : fail(error)),
      );
    },

    async delete(key) {
      await client.send(new DeleteCommand({ TableName: table, Key: keyOf(key) })).catch(fail);
    },
  };
}
