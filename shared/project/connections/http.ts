import { z } from 'zod';
import { apiSettings } from './api.ts';
import { setting } from './setting.ts';

export const httpSettings = z.strictObject({
  type: z.literal('http'),
  url: setting('The address that paths start from. Requests go to no other host.'),
  token: setting('A token or API key, sent as "Authorization: Bearer …".').optional(),
  tokenHeader: setting('A header to carry the token as it is instead, such as X-Api-Key.').optional(),
  user: setting('The user, for basic authentication.').optional(),
  password: setting("The user's password.").optional(),
  tokenUrl: setting('Where to ask for a token with OAuth 2.0 client credentials.').optional(),
  clientId: setting('The OAuth 2.0 client id.').optional(),
  clientSecret: setting('The OAuth 2.0 client secret.').optional(),
  scope: setting('The OAuth 2.0 scopes to ask for, with spaces between them.').optional(),
  audience: setting('The audience to ask for, if the token service wants one.').optional(),
  headers: z.record(z.string(), setting("The header's value.")).describe('Headers for every request.').optional(),
  ...apiSettings,
});
