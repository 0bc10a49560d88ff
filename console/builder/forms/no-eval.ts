import { config } from 'zod';

// Imported before any schema is made. Otherwise zod tries `new Function`, which the security policy reports.
config({ jitless: true });
