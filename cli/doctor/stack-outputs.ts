import type { StackOutput } from '../../functions/deployment.ts';
import { Refused } from '../../shared/base/errors.ts';
import { findStack, type RemoteStack } from '../remote/find-stack.ts';

export interface DeployedStack extends RemoteStack {
  output(name: StackOutput): string;
}

export async function openStack(name: string): Promise<DeployedStack> {
  const stack = await findStack(name);
  const output = (wanted: StackOutput): string => {
    const value = stack.outputs.find(({ OutputKey }) => OutputKey?.includes(wanted))?.OutputValue;
    if (value !== undefined) return value;
    throw new Refused('NOT_A_DOGEAR_STACK', `The stack ${name} has no output ${wanted}`, { hint: 'Deploy it again.' });
  };
  return { ...stack, output };
}
