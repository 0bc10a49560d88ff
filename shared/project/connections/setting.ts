import { z } from 'zod';

const reference = z.union([
  z.strictObject({ env: z.string().describe('The environment variable that holds the value.') }),
  z.strictObject({
    secret: z.string().describe('The name or ARN of a secret in AWS Secrets Manager.'),
    key: z.string().optional().describe('The field to take, if the secret is JSON.'),
  }),
]);

export type SettingReference = z.infer<typeof reference>;

/** A literal, `{ env }` or `{ secret, key }`. Whatever was written, a connector gets text. */
export function setting(description: string) {
  return z.union([z.string(), z.number(), z.boolean(), reference]).describe(description);
}

export type Setting = z.infer<ReturnType<typeof setting>>;

export const credentials = setting(
  'JSON, usually from a secret, whose fields fill in the settings that are left out.',
).optional();

/** For connections that are reached over HTTP. */
export const httpTls = setting('off allows an http:// address that is not loopback. The default is verify.').optional();

/** For the connections on which runs take turns. */
export const maxRuns = z.int().min(1).optional().describe('How many runs may use it at once. The default is 4.');

export const auth = z
  .enum(['password', 'iam'])
  .optional()
  .describe('iam signs in to Amazon RDS or Aurora with your AWS credentials, in place of a password.');

/** What the databases that are reached over a network share. */
export const serverSettings = {
  url: setting('A connection URL. Other settings replace its parts.').optional(),
  host: setting('The server.').optional(),
  port: setting('The port.').optional(),
  database: setting('The database.').optional(),
  user: setting('The user to sign in as.').optional(),
  password: setting("The user's password.").optional(),
  credentials: setting(
    'JSON, usually from a secret, whose fields fill in the settings that are left out. RDS secrets work as they are.',
  ).optional(),
  tls: setting('verify, no-verify or off. The default is verify, except on loopback, where it is off.').optional(),
  ca: setting('A certificate authority to trust, as PEM text or the path of a PEM file.').optional(),
  maxRuns,
};
