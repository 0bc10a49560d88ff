import { z } from 'zod';
import { serverSettings } from './setting.ts';

export const postgresSettings = z.strictObject({
  type: z.literal('postgres'),
  ...serverSettings,
});
