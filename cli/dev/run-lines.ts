import { counted } from '../../shared/base/messages.ts';

/** What the engine logs of a run that has ended. */
export type EndedRun = Record<'run' | 'pipeline' | 'environment' | 'status', string> & Record<'rows' | 'files', number>;

/** A line with a link to the run's page, or none if the run found nothing new. */
export function runLines({ run, pipeline, environment, status, rows, files }: EndedRun, url: string): string[] {
  if (status === 'succeeded' && rows + files === 0) return [];
  const read = rows > 0 ? counted(rows, 'row') : counted(files, 'file');
  return [`${pipeline} in ${environment}: ${status === 'succeeded' ? `read ${read}` : status}. ${url}/runs/${run}`];
}
