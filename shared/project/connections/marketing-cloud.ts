import { z } from 'zod';
import { apiSettings } from './api.ts';
import { setting } from './setting.ts';

export const marketingCloudSettings = z.strictObject({
  type: z.literal('marketing-cloud'),
  subdomain: setting("The tenant's subdomain: the first part of the package's Authentication Base URI.").optional(),
  authUrl: setting('The whole Authentication Base URI, in place of the subdomain.').optional(),
  clientId: setting("The installed package's client id.").optional(),
  clientSecret: setting("The installed package's client secret.").optional(),
  accountId: setting("The MID of the business unit. The default is the package's own.").optional(),
  utcOffset: setting("The offset of the account's server time. The default is -06:00.").optional(),
  ...apiSettings,
});
