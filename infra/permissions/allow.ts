import { type IGrantable, PolicyStatement } from 'aws-cdk-lib/aws-iam';

/** CDK spreads a large role over several policies, but can't divide one statement. */
const RESOURCES_PER_STATEMENT = 15;

export function allow(grantee: IGrantable, service: string, actions: string[], resources: Iterable<string>): void {
  const distinct = [...new Set(resources)];
  for (let start = 0; start < distinct.length; start += RESOURCES_PER_STATEMENT) {
    grantee.grantPrincipal.addToPrincipalPolicy(
      new PolicyStatement({
        actions: actions.map((action) => `${service}:${action}`),
        resources: distinct.slice(start, start + RESOURCES_PER_STATEMENT),
      }),
    );
  }
}
