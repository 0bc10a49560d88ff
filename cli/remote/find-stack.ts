import { CloudFormationClient, DescribeStacksCommand, type Output } from '@aws-sdk/client-cloudformation';
import { SignatureV4 } from '@smithy/signature-v4';
import { Failed, Refused, reasonOf } from '../../shared/base/errors.ts';
import { clientSettings } from '../../shared/connectors/aws-call.ts';

export interface RemoteStack {
  name: string;
  url: URL;
  signer: SignatureV4;
  outputs: Output[];
}

function lookUpError(stack: string, error: unknown): Error {
  if (/does not exist/.test(reasonOf(error))) {
    return new Refused('UNKNOWN_STACK', `There is no stack ${stack} in this account and Region`, {
      hint: 'Check the name, AWS_PROFILE and AWS_REGION, or run "dogear deploy".',
    });
  }
  return new Failed('STACK_UNREACHABLE', `The stack ${stack} can't be looked up: ${reasonOf(error)}`, {
    cause: error,
    hint: 'Sign in to AWS and set AWS_REGION. Finding the API takes cloudformation:DescribeStacks.',
  });
}

/** Finds a deployed stack's API, with the usual AWS credentials and Region. */
export async function findStack(name: string): Promise<RemoteStack> {
  const client = new CloudFormationClient(clientSettings());
  const { Stacks } = await client.send(new DescribeStacksCommand({ StackName: name })).catch((error) => {
    throw lookUpError(name, error);
  });
  const outputs = Stacks?.[0]?.Outputs ?? [];
  const [output, ...others] = outputs.filter(({ OutputKey }) => OutputKey?.includes('DogearApiUrl'));
  if (output?.OutputValue === undefined || others.length > 0) {
    throw new Refused('NOT_A_DOGEAR_STACK', `The stack ${name} has ${output ? 'more than one' : 'no'} Dogear API`, {
      hint: 'Name a stack that holds one Dogear construct and has finished deploying.',
    });
  }
  const { credentials, region, sha256 } = client.config;
  const signer = new SignatureV4({ service: 'execute-api', credentials, region, sha256, applyChecksum: false });
  return { name, url: new URL(output.OutputValue), signer, outputs };
}
