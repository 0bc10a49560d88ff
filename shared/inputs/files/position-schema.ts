import { z } from 'zod';
import { commonFields, days } from '../position-fields.ts';

const valueDays = z.strictObject({ key: z.string(), from: z.iso.date(), listedOn: z.string().optional() });

export const positionSchema = z.strictObject({
  kind: z.literal('files'),
  ...commonFields,
  segments: z.array(z.strictObject({ object: z.string(), entries: z.int(), indexStart: z.int(), size: z.int() })),
  files: z.int(),
  lookBack: z
    .strictObject({
      since: z.iso.date(),
      listedOn: z.string().optional(),
      named: z.array(z.iso.date()).optional(),
      values: z.array(valueDays).optional(),
    })
    .optional(),
  days,
});
