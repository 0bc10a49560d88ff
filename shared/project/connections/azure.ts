import { z } from 'zod';
import { httpTls, setting } from './setting.ts';

export const azureSettings = z.strictObject({
  type: z.literal('azure'),
  container: setting('The container.'),
  prefix: setting('A folder in the container to treat as the root.').optional(),
  account: setting('The storage account. Goes with sasToken or accountKey.').optional(),
  sasToken: setting('A shared access signature for the container or the account.').optional(),
  accountKey: setting("One of the account's access keys.").optional(),
  connectionString: setting('A connection string, in place of the account and its token or key.').optional(),
  endpoint: setting("The account's blob address, if it is not https://ACCOUNT.blob.core.windows.net.").optional(),
  tls: httpTls,
});
