import { counted } from '../../shared/base/messages.ts';
import type { EndedRun } from '../../shared/runs/host.ts';

/** A line with a link to the run's page, or none if the run found nothing new. */
export function runLines({ run, pipeline, environment, status, rows, files }: EndedRun, url: string): string[] {
  if (status === 'succeeded' && rows + files === 0) return [];
  const read = rows > 0 ? counted(rows, 'row') : counted(files, 'file');
  return [`${pipeline} in ${environment}: ${status === 'succeeded' ? `read ${read}` : status}. ${url}/runs/${run}`];
}
