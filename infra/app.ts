// The app that `dogear deploy` and the repository's cdk.json run. docs/aws.md lists its context keys.
import { App } from 'aws-cdk-lib';
import { DogearError } from '../shared/base/errors.ts';
import { flagsAsUnset } from './feature-flags.ts';
import { addStacks } from './stacks.ts';

try {
  addStacks(new App({ context: { ...flagsAsUnset(), '@aws-cdk/aws-iam:minimizePolicies': true } }));
} catch (error) {
  if (!(error instanceof DogearError)) throw error;
  console.error(error.message);
  process.exit(2);
}
