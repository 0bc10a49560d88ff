import { z } from 'zod';

// The parts that the schemas of imported positions share.

export const tuple = z.array(z.string()).min(1);
export const days = z.strictObject({ from: z.iso.date(), to: z.iso.date() }).optional();
const sent = z.strictObject({ search: z.string(), body: z.string() }).optional();
export const commonFields = {
  readWith: z.record(z.string(), z.string()).optional(),
  source: z.strictObject({ template: z.string(), text: z.string(), sent }).optional(),
};
