import { z } from 'zod';
import { httpTls, setting } from './setting.ts';

export const s3Settings = z.strictObject({
  type: z.literal('s3'),
  bucket: setting('The bucket.'),
  prefix: setting('A folder in the bucket to treat as the root.').optional(),
  region: setting("The bucket's Region, if it is not the default one.").optional(),
  endpoint: setting('The address of another S3-compatible service.').optional(),
  kmsKey: setting('The ARN of the KMS key that encrypts the objects.').optional(),
  accessKeyId: setting('Left out, the usual AWS credentials are used.').optional(),
  secretAccessKey: setting('Goes with accessKeyId.').optional(),
  roleArn: setting("A role to assume for this bucket, such as one in its owner's account.").optional(),
  externalId: setting('The external id that the role asks for.').optional(),
  notifications: z
    .enum(['existing', 'add', 'forwarded'])
    .optional()
    .describe(
      "For drop triggers. With add, a deploy turns on the bucket's EventBridge notifications. With existing, the default, you do. With forwarded, you send them on from another Region.",
    ),
  tls: httpTls,
});
