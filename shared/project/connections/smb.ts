import { z } from 'zod';
import { credentials, setting } from './setting.ts';

export const smbSettings = z.strictObject({
  type: z.literal('smb'),
  host: setting("The server's name or address."),
  port: setting('The port. The default is 445.').optional(),
  share: setting('The name of the share: "exports" in \\\\server\\exports.'),
  path: setting('The folder in the share that paths start from. The default is its top.').optional(),
  user: setting('The user to sign in as: name, DOMAIN\\name or name@domain.').optional(),
  domain: setting("The user's domain, if the user doesn't include it.").optional(),
  password: setting("The user's password.").optional(),
  credentials,
  encryption: setting(
    'required, preferred or off. The default is required, except on loopback. preferred encrypts if the server can. Whatever is not encrypted is signed.',
  ).optional(),
  timeout: setting('How many seconds to wait for an answer. The default is 60.').optional(),
});
