import { Annotations, type App, Fn, Stack } from 'aws-cdk-lib';
import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Refused } from '../shared/base/errors.ts';
import { environments as allEnvironments, type Environment } from '../shared/base/scope.ts';
import type { Project } from '../shared/project/model.ts';
import { readProject } from './deployment/read-deployment.ts';
import { Dogear } from './dogear.ts';
import type { DogearProps } from './props.ts';

type ContextLookup = (key: string) => string | undefined;

const listOf = (value: string | undefined): string[] => value?.split(',').map((item) => item.trim()) ?? [];

/** The stacks that the project names. If it names none, one for the environments that have triggers. */
function environmentsByStack(project: Project, context: ContextLookup): Map<string, Environment[]> {
  const named = allEnvironments.filter((each) => project.environments[each]?.stack !== undefined);
  const triggers = Object.values(project.pipelines).flatMap((pipeline) => pipeline.triggers);
  const triggered = allEnvironments.filter((each) => triggers.some(({ environment }) => environment === each));
  const asked = listOf(context('environments')) as Environment[];
  const stacks = new Map<string, Environment[]>();
  for (const environment of [asked, named, triggered].find((list) => list.length > 0) ?? ['production' as const]) {
    const name = context('stack') ?? project.environments[environment]?.stack ?? 'Dogear';
    stacks.set(name, [...(stacks.get(name) ?? []), environment]);
  }
  return stacks;
}

/** From ids alone, so that a synth needs no account. */
function networkOf(stack: Stack, context: ContextLookup): Pick<DogearProps, 'vpc' | 'securityGroups'> {
  const [vpcId, privateSubnetIds, groups] = [
    context('vpc'),
    listOf(context('subnets')),
    listOf(context('securityGroups')),
  ];
  if (vpcId === undefined && privateSubnetIds.length + groups.length === 0) return {};
  if (vpcId === undefined || privateSubnetIds.length === 0) {
    throw new Refused('BAD_NETWORK', 'A VPC takes both context keys: vpc=vpc-ID and subnets=subnet-ID,subnet-ID');
  }
  Annotations.of(stack).acknowledgeWarning('@aws-cdk/aws-ec2:noSubnetRouteTableId', 'Dogear adds no routes.');
  const availabilityZones = [Fn.select(0, Fn.getAzs())];
  const securityGroups = groups.map((id) => SecurityGroup.fromSecurityGroupId(stack, id, id));
  return {
    vpc: Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId, availabilityZones, privateSubnetIds }),
    securityGroups: groups.length > 0 ? securityGroups : undefined,
  };
}

/** Adds the stacks of the project that the context key `project` names. */
export function addStacks(app: App): void {
  const context: ContextLookup = (key) => app.node.tryGetContext(key)?.toString();
  const project = context('project') ?? 'dogear.yaml';
  for (const [name, environments] of environmentsByStack(readProject(project), context)) {
    const stack = new Stack(app, name, { description: `Dogear pipelines for ${environments.join(' and ')}` });
    const topic = context('alarmTopic');
    const alarmTopic = topic === undefined ? undefined : Topic.fromTopicArn(stack, 'AlarmTopic', topic);
    new Dogear(stack, 'Dogear', {
      project,
      environments,
      alarmTopic,
      mailFrom: context('mailFrom'),
      ...networkOf(stack, context),
    });
  }
}
