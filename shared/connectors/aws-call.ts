import { Failed, reasonOf, Transient } from '../base/errors.ts';

interface Timeouts {
  connectionTimeout: number;
  requestTimeout: number;
  throwOnRequestTimeout: true;
}

/** Left to itself, the SDK waits for ever. */
function timeouts(connectionTimeout: number, requestTimeout: number): Timeouts {
  return { connectionTimeout, requestTimeout, throwOnRequestTimeout: true };
}

/** For the stack's own table, workflow and functions: small calls that are safe to repeat. */
export const ownStackSettings = { requestHandler: timeouts(3_000, 10_000), maxAttempts: 5 };

/** For requests that carry a file. */
export const transferTimeouts = timeouts(10_000, 120_000);

/** For any other call. `resource` may be an ARN, which then says the Region. */
export function clientSettings(
  resource = '',
  requestTimeout = 30_000,
): { region: string | undefined; requestHandler: Timeouts } {
  return {
    region: resource.startsWith('arn:') ? resource.split(':')[3] : undefined,
    requestHandler: timeouts(5_000, requestTimeout),
  };
}

export interface AwsFailure {
  code: string;
  /** What couldn't be done. */
  text: string;
  /** The IAM actions that it needs. */
  grants: string;
}

/** Runs `work`, closes the client, and sorts a failure by whether trying again could help. */
export async function callAws<Client extends { destroy(): void }, T>(
  client: Client,
  { code, text, grants }: AwsFailure,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  try {
    return await work(client);
  } catch (error) {
    if (error instanceof Failed) throw error;
    const { mayPassOnAws } = await import('./aws-errors.ts');
    throw new (mayPassOnAws(error) ? Transient : Failed)(code, `${text}: ${reasonOf(error)}`, {
      cause: error,
      hint: `Check its name and Region, and the right to ${grants}. A VPC needs a NAT or an endpoint.`,
    });
  } finally {
    client.destroy();
  }
}
