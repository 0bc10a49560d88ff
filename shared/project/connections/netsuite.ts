import { z } from 'zod';
import { apiSettings } from './api.ts';
import { setting } from './setting.ts';

export const retiredSignIn = {
  text: 'NetSuite has retired signing in with "email" and "password"',
  hint:
    'Use OAuth 2.0 instead: set "clientId" from an integration record, "certificateId" from ' +
    'Setup > Integration > OAuth 2.0 Client Credentials (M2M) Setup, and that certificate\'s "privateKey".',
};

const retired = setting('Retired by NetSuite. Use clientId, certificateId and privateKey.')
  .refine(() => false, `${retiredSignIn.text}. ${retiredSignIn.hint}`)
  .optional();

export const netsuiteSettings = z.strictObject({
  type: z.literal('netsuite'),
  account: setting('The account id, such as 1234567 or 1234567_SB2.'),
  sandbox: setting("Whether to use the account's first sandbox. The default is false.").optional(),
  role: setting("A role's internal id. Signing in fails if the certificate is mapped to another role.").optional(),
  clientId: setting("The integration record's client id.").optional(),
  certificateId: setting('The id that NetSuite gave the certificate.').optional(),
  privateKey: setting("The certificate's RSA or EC key, as PEM text.").optional(),
  passphrase: setting("The key's passphrase, if it has one.").optional(),
  url: setting("The account's SuiteTalk address. The default follows from the account id.").optional(),
  email: retired,
  password: retired,
  ...apiSettings,
});
