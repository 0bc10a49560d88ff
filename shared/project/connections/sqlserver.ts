import { z } from 'zod';
import { serverSettings } from './setting.ts';

export const sqlserverSettings = z.strictObject({
  type: z.literal('sqlserver'),
  ...serverSettings,
});
