import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { UserPool } from 'aws-cdk-lib/aws-cognito';
import { omit } from 'es-toolkit';
import { afterAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { flagsAsUnset } from '../../infra/feature-flags.ts';
import { Dogear } from '../../infra/index.ts';
import { addStacks } from '../../infra/stacks.ts';
import { cognitoCaller } from '../../shared/api/aws-callers.ts';
import { isAllowed, statementsOf } from '../support/aws/iam.ts';
import { arnOf, readTemplate, resolveTemplate, synthQuickly } from '../support/aws/template.ts';

// Its resources.json holds those of the first release's stack that have data, or a name that others rely on.
const FIRST = 'test/fixtures/first-stack';

const folder = mkdtempSync(join(tmpdir(), 'dogear-synth-'));
const outdir = join(folder, 'cdk.out');
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** The first release's project, with more settings for its stack and its inbox. */
function projectWith(settings = {}, { inbox = {}, staging = undefined, alerts = undefined } = {}) {
  const project = parse(readFileSync(join(FIRST, 'dogear.yaml'), 'utf8'));
  Object.assign(project.environments.production, settings);
  Object.assign(project.connections.inbox, inbox);
  project.environments.staging = staging;
  project.pipelines.invoices.alerts = alerts;
  writeFileSync(join(folder, 'dogear.yaml'), JSON.stringify(project));
  return join(folder, 'dogear.yaml');
}

function appFor(project, context = {}) {
  const app = new App({ outdir, context: { project, ...context } });
  addStacks(app);
  return app;
}

function synthesized(app, name = 'Loader') {
  synthQuickly(app);
  const template = readTemplate(outdir, name);
  const stack = resolveTemplate(template);
  const functionNamed = (id) =>
    stack.ofType('Lambda::Function').find(({ Description }) => Description === `Dogear: ${id}`);
  const may = (action, resource) =>
    isAllowed(statementsOf(stack, functionNamed('Worker').Role.split('/').pop()), { action, resource });
  return { ...stack, template, functionNamed, may, artifact: app.synth().getStackByName(name) };
}

describe("the first release's stack", () => {
  /** By CloudFormation's reference, these change in place. Any other property counts as forcing a replacement. */
  const IN_PLACE = { 'AWS::S3::Bucket': ['LifecycleConfiguration'], 'AWS::Cognito::UserPool': ['MfaConfiguration'] };
  const fixed = ({ Type, Properties }) => ({
    Type,
    ...omit(Properties, [
      ...(IN_PLACE[Type] ?? []),
      'DefinitionString',
      'AssumeRolePolicyDocument',
      'ManagedPolicyArns',
    ]),
  });

  it('updates to this one with its table, buckets, queues, user pool, API and roles in place', () => {
    const before = JSON.parse(readFileSync(join(FIRST, 'resources.json'), 'utf8'));
    const { Resources } = synthesized(appFor(join(FIRST, 'dogear.yaml'))).template;
    expect(Object.values(before).map(({ Type }) => Type)).toEqual(
      expect.arrayContaining(['AWS::DynamoDB::Table', 'AWS::S3::Bucket', 'AWS::SQS::Queue', 'AWS::Cognito::UserPool']),
    );
    for (const [id, resource] of Object.entries(before))
      expect(Resources[id] && fixed(Resources[id]), id).toEqual(fixed(resource));
  });

  it('is the same with the feature flags that the command sets as with none', () => {
    const templateWith = (flags) => synthesized(appFor(join(FIRST, 'dogear.yaml'), flags)).template;
    expect(templateWith(flagsAsUnset())).toEqual(templateWith({}));
  });

  it('keeps its MFA optional, and takes its settings from context as before', () => {
    const deployed = JSON.stringify({ Loader: { inVpc: true, mfa: 'optional' } });
    const stack = synthesized(
      appFor(projectWith(), { deployed, vpc: 'vpc-1', subnets: 'subnet-1,subnet-2', memorySize: '2048' }),
    );
    expect(stack.ofType('Cognito::UserPool')).toMatchObject([{ MfaConfiguration: 'OPTIONAL' }]);
    expect(stack.functionNamed('Converter')).toMatchObject({
      MemorySize: 2048,
      VpcConfig: { SubnetIds: ['subnet-1', 'subnet-2'] },
    });
  });
});

describe("the project file's settings", () => {
  const settings = {
    account: '123456789012',
    region: 'us-east-1',
    memorySize: 4096,
    mailFrom: 'loader@example.com',
    alarmTopic: arnOf('sns', 'pager'),
    tags: { team: 'data' },
    permissionsBoundary: 'fence',
    table: 'kept-table',
    bucket: 'kept-bucket',
  };

  function expectApplied(stack) {
    const roles = stack.ofType('IAM::Role');
    expect(new Set(roles.map(({ PermissionsBoundary }) => PermissionsBoundary))).toEqual(
      new Set(['arn:aws:iam::123456789012:policy/fence']),
    );
    for (const { Tags } of [...stack.ofType('SQS::Queue'), stack.functionNamed('Api')])
      expect(Tags).toEqual([{ Key: 'team', Value: 'data' }]);
    expect(stack.functionNamed('Converter')).toMatchObject({
      MemorySize: 4096,
      Environment: {
        Variables: { DOGEAR_MAIL_FROM: settings.mailFrom, DOGEAR_TABLE: 'kept-table', DOGEAR_BUCKET: 'kept-bucket' },
      },
    });
    expect(stack.ofType('CloudWatch::Alarm')[0].AlarmActions).toEqual([settings.alarmTopic]);
    expect([stack.ofType('DynamoDB::Table').length, stack.ofType('S3::Bucket').length]).toEqual([0, 1]);
    expect(stack.may('dynamodb:PutItem', arnOf('dynamodb', 'table/kept-table'))).toBe(true);
    expect(stack.may('s3:PutObject', 'arn:aws:s3:::kept-bucket/staging/a')).toBe(true);
  }

  it('shape the stack that the command deploys', () => {
    const stack = synthesized(appFor(projectWith(settings)));
    expectApplied(stack);
    expect([stack.artifact.environment.name, stack.artifact.tags]).toEqual([
      'aws://123456789012/us-east-1',
      { team: 'data' },
    ]);
  });

  it("shape the construct in the user's own app", () => {
    const app = new App({ outdir });
    const scope = new Stack(app, 'Loader', { env: { account: settings.account, region: settings.region } });
    new Dogear(scope, 'Dogear', { project: projectWith(settings), memorySize: undefined });
    expectApplied(synthesized(app));
  });

  it("give way to props, and bound the roles of CDK's own helpers too", () => {
    const app = new App({ outdir });
    const project = projectWith({ memorySize: 4096, permissionsBoundary: 'fence' });
    new Dogear(new Stack(app, 'Loader'), 'Dogear', { project, memorySize: 1024, removalPolicy: RemovalPolicy.DESTROY });
    const stack = synthesized(app);
    expect(stack.functionNamed('Converter').MemorySize).toBe(1024);
    expect(stack.ofType('IAM::Role').filter(({ PermissionsBoundary }) => !PermissionsBoundary)).toEqual([]);
  });

  const abroad = { region: 'eu-west-1' };
  it.each([
    ['BAD_NETWORK', { vpc: 'vpc-1' }],
    ['BAD_NETWORK', { subnets: ['subnet-1'] }],
    ['VPC_FORGOTTEN', {}, {}, { deployed: '{"Loader":{"inVpc":true}}' }],
    ['HALF_THE_STATE', { table: 'kept' }],
    ['NO_SENDER', {}, { alerts: [{ when: ['failed'], to: ['a@example.com'] }] }],
    ['STACK_SETTINGS_DIFFER', { memorySize: 1024 }, { staging: { stack: 'Loader', memorySize: 2048 } }],
    ['BUCKET_ELSEWHERE', { region: 'us-east-1' }, { inbox: abroad }],
    ['BUCKET_NOT_OWNED', {}, { inbox: { roleArn: 'arn:aws:iam::444455556666:role/guest' } }],
    ["AWS account's id", { account: '1234' }],
    ['context key memorySize', {}, {}, { memorySize: 'much' }],
  ])('are refused with %s', (text, own, others = {}, context = {}) => {
    expect(() => appFor(projectWith(own, others), context)).toThrow(text);
  });

  it('may leave a VPC, or watch a bucket abroad, when they say so', () => {
    const project = projectWith(
      { vpc: 'none', region: 'us-east-1' },
      { inbox: { ...abroad, notifications: 'forwarded' } },
    );
    const stack = synthesized(appFor(project, { deployed: '{"Loader":{"inVpc":true}}' }));
    expect(stack.functionNamed('Worker').VpcConfig).toBeUndefined();
  });

  it("are refused in a stack of the user's that is elsewhere", () => {
    const scope = new Stack(new App({ outdir }), 'Loader');
    expect(() => new Dogear(scope, 'Dogear', { project: projectWith(abroad) })).toThrow(
      /WRONG_PLACE.*\n.*region: 'eu-west-1'/,
    );
  });
});

describe("the user's own pool", () => {
  it('gets only a client, from a stack that it needs nothing of', () => {
    const app = new App({ outdir });
    const userPool = new UserPool(new Stack(app, 'People'), 'Pool');
    const own = { userPool, userPoolDomain: 'login.example.com', identityProviders: ['Okta'] };
    const dogear = new Dogear(new Stack(app, 'Loader'), 'Dogear', { project: projectWith(), ...own });
    const stack = synthesized(app);
    const types = Object.values(stack.template.Resources).map(({ Type }) => Type);
    expect(types.filter((type) => type.includes('Cognito'))).toEqual([
      'AWS::Cognito::UserPoolClient',
      'AWS::Cognito::ManagedLoginBranding',
    ]);
    expect([
      stack.ofType('Cognito::UserPoolClient')[0].SupportedIdentityProviders,
      dogear.userPool === userPool,
    ]).toEqual([['Okta'], true]);
    expect(stack.functionNamed('Api').Environment.Variables).toMatchObject({
      DOGEAR_SIGN_IN_DOMAIN: 'login.example.com',
      DOGEAR_GROUP_PREFIX: 'dogear-',
    });
  });

  it("gives no role to another application's admins", () => {
    const claims = { sub: 'pat', token_use: 'id', 'cognito:groups': '[admins dogear-viewers]' };
    expect(cognitoCaller(claims, 'dogear-')).toMatchObject({ roles: ['viewer'], production: 'never' });
  });
});

describe('the examples', () => {
  it('RDS to Iceberg joins its VPC, and signs in with no secret', () => {
    const stack = synthesized(appFor('examples/rds-to-iceberg/dogear.yaml'), 'ShopLake');
    expect(stack.functionNamed('Converter').VpcConfig).toEqual({
      SecurityGroupIds: ['sg-0123abcd'],
      SubnetIds: ['subnet-0123abcd', 'subnet-4567abcd'],
    });
    expect(stack.may('rds-db:connect', 'arn:aws:rds-db:eu-west-1:111122223333:dbuser:db-ABC/dogear')).toBe(true);
    expect(stack.may('glue:UpdateTable', 'arn:aws:glue:eu-west-1:111122223333:table/shop/orders')).toBe(true);
    expect(JSON.stringify(stack.template)).not.toContain('secretsmanager');
    expect(stack.artifact.messages.filter(({ level }) => level === 'warning')).toEqual([]);
  });

  it('S3 drops to a table listens to its bucket, and has no console and no Cognito', () => {
    const stack = synthesized(appFor('examples/s3-drops-to-table/dogear.yaml'), 'Prices');
    expect(stack.custom('S3BucketNotifications')).toMatchObject([{ BucketName: 'example-inbox' }]);
    expect(JSON.stringify(stack.template)).not.toMatch(/cognito|ConsoleUrl/i);
    expect(stack.functionNamed('Api').Layers).toHaveLength(1);
    const open = stack.ofType('ApiGatewayV2::Route').filter(({ AuthorizationType }) => AuthorizationType !== 'AWS_IAM');
    expect(open.map(({ RouteKey }) => RouteKey)).toEqual(['GET /api/v1/openapi.json']);
  });
});
