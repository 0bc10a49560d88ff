import { sweep } from '../shared/runs/upkeep/sweeper.ts';
import { emitMetrics } from './telemetry.ts';
import { withServices } from './with-services.ts';

export const handler = withServices(async (_event, services) => {
  await sweep(services, services.environments);
  emitMetrics({ Sweeps: 1 });
});
