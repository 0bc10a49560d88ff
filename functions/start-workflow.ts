import { Failed, reasonOf, Transient } from '../shared/base/errors.ts';
import { ownStackSettings } from '../shared/connectors/aws-call.ts';
import { mayPassOnAws } from '../shared/connectors/aws-errors.ts';
import type { RunState } from '../shared/runs/step-table.ts';
import { keyHash } from '../shared/state/stored.ts';
import { required } from './settings.ts';

/** The run's id, wherever Step Functions allows that as a name. */
export function executionName(run: string): string {
  return /^[\w-]{1,80}$/.test(run) ? run : `${run.replace(/[^\w-]/g, '_').slice(0, 47)}-${keyHash(run)}`;
}

export async function startWorkflow(state: RunState): Promise<void> {
  const { SFNClient, StartExecutionCommand } = await import('@aws-sdk/client-sfn');
  const client = new SFNClient(ownStackSettings);
  const execution = { name: executionName(state.run), input: JSON.stringify(state) };
  try {
    await client.send(new StartExecutionCommand({ stateMachineArn: required('DOGEAR_WORKFLOW'), ...execution }));
  } catch (error) {
    const { name, $fault } = error as { name: string; $fault?: string };
    if (name === 'ExecutionAlreadyExists') return;
    const Kind = $fault === 'client' && !mayPassOnAws(error) ? Failed : Transient;
    throw new Kind('WORKFLOW_NOT_STARTED', `Step Functions didn't start the run ${state.run}: ${reasonOf(error)}`, {
      cause: error,
      hint: 'Try again. In a VPC, the functions need a NAT gateway or an endpoint for Step Functions.',
    });
  } finally {
    client.destroy();
  }
}
