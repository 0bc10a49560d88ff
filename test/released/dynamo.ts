import { dynamoItems } from '../../shared/state/stores/dynamo-items.ts';
import { callService, startDynalite } from '../support/aws/emulators.ts';

const TableName = 'state';

/** A state table on dynalite that holds `dump`, a list of items as DynamoDB spells them. */
export async function tableFrom(dump) {
  const { url, stop } = await startDynalite();
  const call = (action, body) => callService(url, `dynamodb:${action}`, { TableName, ...body });
  await call('CreateTable', {
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: [
      { AttributeName: 'pk', KeyType: 'HASH' },
      { AttributeName: 'sk', KeyType: 'RANGE' },
    ],
    AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
  });
  while ((await call('DescribeTable')).Table.TableStatus !== 'ACTIVE');
  for (const Item of dump) await call('PutItem', { Item });
  process.env.AWS_ENDPOINT_URL_DYNAMODB = url;
  return { items: dynamoItems(TableName), scan: async () => (await call('Scan')).Items, stop };
}
