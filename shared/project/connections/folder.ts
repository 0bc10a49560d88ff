import { z } from 'zod';
import { setting } from './setting.ts';

export const folderSettings = z.strictObject({
  type: z.literal('folder'),
  path: setting('A folder on this machine. A relative path starts at the project file.'),
});
