import { CURRENTLY_RECOMMENDED_FLAGS, FLAGS, TARGET_PARTITIONS } from 'aws-cdk-lib/cx-api';

/**
 * `cdk synth` prints a notice while any feature flag is unset. So each is set to what leaving it out means, and no
 * deployed stack changes. Context from cdk.json or the command line overrules these.
 */
export function flagsAsUnset(): Record<string, unknown> {
  const flags = Object.entries(CURRENTLY_RECOMMENDED_FLAGS).map(([name, recommended]) => [
    name,
    FLAGS[name]?.unconfiguredBehavesLike?.v2 ?? (typeof recommended === 'boolean' ? false : undefined),
  ]);
  // This one takes a list, or this word for every partition.
  return { ...Object.fromEntries(flags), [TARGET_PARTITIONS]: 'undefined' };
}
