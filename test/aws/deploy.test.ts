import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { requireMatchingCdk } from '../../cli/deploy/cdk.ts';
import { lookFirst } from '../../cli/deploy/look-first.ts';
import { parseProject } from '../../shared/project/parse-project.ts';
import { BUILT } from '../support/built-command.ts';
import { writeIn } from '../support/folder-host.ts';
import { startWebServer } from '../support/servers/web-server.ts';
import { temporaryFolder } from '../support/surroundings.ts';

const ACCOUNT = '111122223333';
const BUCKETS = {
  inbox: [ACCOUNT, 'eu-west-1'],
  abroad: [ACCOUNT, 'us-west-2'],
  theirs: ['444455556666', 'eu-west-1'],
};

const projectWith = (production, inbox = {}) =>
  JSON.stringify({
    environments: production && { production: { stack: 'Loader', region: 'eu-west-1', ...production } },
    connections: {
      inbox: inbox.type ? inbox : { type: 's3', bucket: 'inbox', notifications: 'add', ...inbox },
      lake: { type: 's3', bucket: 'lake' },
    },
    pipelines: {
      files: {
        triggers: [{ drop: 'files', environment: 'production' }],
        inputs: { files: { connection: 'inbox', bookmark: true } },
        outputs: { rows: { connection: 'lake', path: 'rows' } },
      },
    },
  });

/** Stands in for STS, S3's HeadBucket and CloudFormation. With a `template`, the stack exists. */
async function account(template = undefined) {
  const web = await startWebServer(({ method, url, headers, body }) => {
    if (method === 'HEAD') {
      const [owner, region] = BUCKETS[url.pathname.split('/')[1]] ?? [];
      const isOwn = (headers['x-amz-expected-bucket-owner'] ?? owner) === owner;
      const found = !headers.authorization.includes(`/${region}/`) ? 301 : isOwn ? 200 : 403;
      return { status: owner ? found : 404, headers: region && { 'x-amz-bucket-region': region } };
    }
    const action = new URLSearchParams(body).get('Action');
    const fields = {
      GetCallerIdentity: `<Account>${ACCOUNT}</Account>`,
      GetTemplate: template && `<TemplateBody>${JSON.stringify(template)}</TemplateBody>`,
      DescribeStacks: `<Stacks><member><StackId>arn:aws:cloudformation:eu-west-1:${ACCOUNT}:stack/Loader/1</StackId></member></Stacks>`,
    }[action];
    const missing =
      '<ErrorResponse><Error><Code>ValidationError</Code><Message>Stack with id Loader does not exist</Message></Error></ErrorResponse>';
    return fields
      ? { status: 200, body: `<R><${action}Result>${fields}</${action}Result></R>` }
      : { status: 400, body: missing };
  });
  onTestFinished(() => web.stop());
  vi.stubEnv('AWS_ENDPOINT_URL', web.origin);
  return web;
}

async function refusalOf(project, ...words) {
  const cwd = temporaryFolder();
  writeIn(cwd, 'dogear.yaml', project);
  const [status, stdout] = await new Promise((done) =>
    execFile(process.execPath, [BUILT, ...words, '--json'], { cwd }, (error, output) => done([error?.code, output])),
  );
  expect([status, existsSync(join(cwd, '.dogear/cdk.out'))], stdout).toEqual([2, false]);
  return JSON.parse(stdout).messages[0];
}

describe('dogear deploy', () => {
  it.each([
    ['NO_STACK', projectWith(undefined)],
    ['LOCAL_CONNECTION', projectWith({}, { type: 'folder', path: 'inbox' })],
    ['WRONG_ACCOUNT', projectWith({ account: '999999999999' })],
    ['BUCKET_MISSING', projectWith({}, { bucket: 'inbx' })],
    ['BUCKET_NOT_OWNED', projectWith({}, { bucket: 'theirs' })],
    ['BUCKET_ELSEWHERE', projectWith({}, { bucket: 'abroad', notifications: 'existing' })],
  ])('refuses with %s before it starts CDK', async (code, project) => {
    await account();
    expect((await refusalOf(project, 'deploy', '--yes')).code).toBe(code);
  });

  it('asks before it creates a stack, and says where', async () => {
    await account();
    expect(await refusalOf(projectWith({}), 'deploy')).toMatchObject({
      code: 'CONFIRMATION_NEEDED',
      text: expect.stringContaining(`no stack Loader in the account ${ACCOUNT}, in eu-west-1`),
    });
  });

  it("writes the templates with no word of the CDK's feature flags", async () => {
    const cwd = temporaryFolder();
    writeIn(cwd, 'dogear.yaml', projectWith({}));
    const { stdout, stderr } = await promisify(execFile)(process.execPath, [BUILT, 'deploy', '--synth'], { cwd });
    expect(stdout).toContain('Wrote the template of Loader.');
    expect(stderr).not.toMatch(/feature flag/i);
  });

  it('refuses context that it would ignore', async () => {
    expect((await refusalOf(projectWith({}), 'deploy', '--synth', '--context', 'region=us-west-2')).hint).toMatch(
      /project file/,
    );
  });

  it("learns a deployed stack's network and MFA", async () => {
    const Resources = JSON.parse(readFileSync('test/fixtures/first-stack/resources.json', 'utf8'));
    await account({
      Resources: { ...Resources, Worker: { Type: 'AWS::Lambda::Function', Properties: { VpcConfig: {} } } },
    });
    const { project } = parseProject(projectWith({}), 'dogear.yaml');
    expect(await lookFirst('Loader', { project, environments: ['production'] })).toMatchObject({
      deployed: { inVpc: true, mfa: 'optional' },
      problems: [],
    });
  });

  it('names the CDK command that a newer library needs', () => {
    const folder = temporaryFolder();
    const schema = 'library/node_modules/@aws-cdk/cloud-assembly-schema';
    writeIn(folder, `${schema}/package.json`, '{}');
    writeIn(folder, `${schema}/cli-version.json`, '{ "version": "2.10000.0" }');
    expect(() => requireMatchingCdk('node_modules/aws-cdk', join(folder, 'library'))).toThrow(
      /needs aws-cdk 2.10000.0/,
    );
  });
});

it.each([
  ['--env', 'production'],
  ['--stack', 'Loader'],
])("a command with %s goes to the project's Region, and refuses another account", async (...flags) => {
  const { requests } = await account();
  expect((await refusalOf(projectWith({ account: '999999999999' }), 'status', ...flags)).code).toBe('WRONG_ACCOUNT');
  expect(requests[0].headers.authorization).toContain('/eu-west-1/cloudformation/');
});
