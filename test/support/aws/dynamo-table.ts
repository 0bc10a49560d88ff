import { afterAll, beforeAll, vi } from 'vitest';
import { dynamoItems } from '../../../shared/state/stores/dynamo-items.ts';
import { createTable } from './create-resources.ts';
import { callService, startDynalite } from './emulators.ts';

/** Gives the current suite a state table on dynalite. */
export function dynamoTable() {
  const table = { items: dynamoItems('none'), stop: async () => {} };
  beforeAll(async () => {
    const { url, stop } = await startDynalite();
    await createTable((action, body) => callService(url, action, body), {
      id: 'state',
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: [
        { AttributeName: 'pk', KeyType: 'HASH' },
        { AttributeName: 'sk', KeyType: 'RANGE' },
      ],
      AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    });
    vi.stubEnv('AWS_ENDPOINT_URL_DYNAMODB', url);
    Object.assign(table, { items: dynamoItems('state'), stop });
  });
  afterAll(() => table.stop());
  return table;
}
