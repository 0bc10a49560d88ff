import type { CronTick } from './deployment.ts';
import { startDue } from './start-due.ts';
import { withServices } from './with-services.ts';

export const handler = withServices((tick: CronTick, services) => startDue(tick, services));
