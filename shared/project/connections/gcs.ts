import { z } from 'zod';
import { httpTls, setting } from './setting.ts';

export const gcsSettings = z.strictObject({
  type: z.literal('gcs'),
  bucket: setting('The bucket.'),
  prefix: setting('A folder in the bucket to treat as the root.').optional(),
  credentials: setting(
    "The JSON of a service account key or a workload identity configuration. Left out, Google's defaults are used.",
  ).optional(),
  endpoint: setting('The address of an emulator or a private endpoint. Only credentials sign in to it.').optional(),
  tls: httpTls,
});
