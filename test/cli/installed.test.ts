import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { writeIn } from '../support/folder-host.ts';
import { installCommand } from '../support/install-command.ts';
import { loopbackOnly } from '../support/loopback-only.ts';
import { temporaryFolder } from '../support/surroundings.ts';

function dogear(cwd, args, env = {}) {
  const options = { cwd, env: { PATH: process.env.PATH, HOME: cwd, ...loopbackOnly, ...env } };
  return new Promise((done) => {
    execFile(process.execPath, [installCommand(cwd), ...args, '--json'], options, (error, stdout) =>
      done({ exitCode: error?.code ?? 0, ...JSON.parse(stdout) }),
    );
  });
}

it('says how to install CDK, at the versions that are tested', async () => {
  const folder = temporaryFolder();
  writeIn(folder, 'dogear.yaml', readFileSync(resolve('examples/aws/dogear.yaml'), 'utf8'));
  const { devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const packages = ['aws-cdk', 'aws-cdk-lib', 'constructs'].map((name) => `${name}@${devDependencies[name]}`);
  expect(await dogear(folder, ['deploy', '--synth'])).toMatchObject({
    exitCode: 2,
    messages: [{ code: 'CDK_NOT_INSTALLED', hint: `Run: npm install ${packages.join(' ')}` }],
  });
});

const keys = (id) => ({ AccessKeyId: id, SecretAccessKey: 'secret', SessionToken: 'token' });
const tags = (values) =>
  Object.entries(values)
    .map(([name, text]) => `<${name}>${text}</${name}>`)
    .join('');
const role = (action) =>
  `<${action}Response><${action}Result><Credentials>${tags(keys('ROLE'))}</Credentials></${action}Result></${action}Response>`;

/** Stands in for STS, the sign-on portal and an empty bucket. Gives the key ids that signed requests to the bucket. */
async function startAws() {
  const signers = new Set();
  const server = createServer(async (request, response) => {
    const [, action] = /Action=(\w+)/.exec((await request.toArray()).join('')) ?? [];
    if (action !== undefined) return response.end(role(action));
    if (request.url.startsWith('/federation')) {
      const roleCredentials = { accessKeyId: 'SSO', secretAccessKey: 's', sessionToken: 't', expiration: 4e12 };
      return response.end(JSON.stringify({ roleCredentials }));
    }
    signers.add(/Credential=(\w+)/.exec(request.headers.authorization)[1]);
    response.end('<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return { signers, url: `http://127.0.0.1:${server.address().port}` };
}

const PROFILES = `
[profile keys]
aws_access_key_id = KEYS
aws_secret_access_key = secret
[profile program]
credential_process = cat keys.json
[profile role]
role_arn = arn:aws:iam::111111111111:role/loader
source_profile = keys
[profile token]
role_arn = arn:aws:iam::111111111111:role/loader
web_identity_token_file = keys.json
[profile sso]
sso_start_url = start
sso_region = us-east-1
sso_account_id = 111111111111
sso_role_name = loader
`;

// The SDK loads each of these with an import() of its own, which a bundle can break.
it.each([
  ['keys', 'KEYS'],
  ['program', 'PROGRAM'],
  ['role', 'ROLE'],
  ['token', 'ROLE'],
  ['sso', 'SSO'],
])('signs in to AWS with the profile %s', async (profile, signer) => {
  const [folder, { signers, url }] = [temporaryFolder(), await startAws()];
  const files = {
    inputs: { files: { connection: 'inbox', bookmark: true } },
    outputs: { rows: { connection: 'lake', path: 'rows' } },
  };
  const connections = {
    inbox: { type: 's3', bucket: 'inbox', endpoint: url },
    lake: { type: 'folder', path: 'lake' },
  };
  writeIn(folder, 'dogear.yaml', JSON.stringify({ connections, pipelines: { files } }));
  writeIn(folder, '.aws/config', PROFILES);
  writeIn(folder, 'keys.json', JSON.stringify({ Version: 1, ...keys('PROGRAM') }));
  const session = JSON.stringify({ accessToken: 'token', expiresAt: '2099-01-01T00:00:00Z' });
  writeIn(folder, join('.aws/sso/cache', `${hash('sha1', 'start')}.json`), session);
  const env = { AWS_PROFILE: profile, AWS_ACCESS_KEY_ID: undefined, AWS_ENDPOINT_URL: url };
  expect(await dogear(folder, ['run', 'files'], env)).toMatchObject({ status: 'succeeded' });
  expect([...signers]).toEqual([signer]);
});
