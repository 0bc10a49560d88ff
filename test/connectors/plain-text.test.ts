import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { shareAddress } from '../../shared/connectors/files/smb/address.ts';
import { createConnectors } from '../../shared/connectors/registry.ts';
import { surroundings } from '../support/surroundings.ts';

// Opening these connections sends nothing, so no host is reached.

const connectors = createConnectors(surroundings, '/', { env: {} });

async function open(settings) {
  const opener = settings.type === 'bigquery' ? connectors.database : connectors.files;
  await (await opener({ name: 'lake', settings })).close();
}

const s3 = { type: 's3', bucket: 'b', accessKeyId: 'id', secretAccessKey: 'hunter2' };
const azure = { type: 'azure', container: 'c' };

describe.each(
  Object.entries({
    s3: (endpoint) => ({ ...s3, endpoint }),
    azure: (endpoint) => ({ ...azure, endpoint, sasToken: 'sig=hunter2' }),
    'an Azure connection string': (endpoint) => ({
      ...azure,
      connectionString: `BlobEndpoint=${endpoint}/acme;SharedAccessSignature=sig=hunter2`,
    }),
    gcs: (endpoint) => ({ type: 'gcs', bucket: 'b', endpoint }),
    bigquery: (endpoint) => ({ type: 'bigquery', project: 'p', token: 'hunter2', endpoint }),
  }),
)('%s', (_, at) => {
  it('refuses plain HTTP off loopback, unless tls is off', async () => {
    const plain = at('http://store.invalid:9000');
    await expect(open(plain)).rejects.toMatchObject({
      code: 'NOT_ENCRYPTED',
      message: 'Connection lake would talk to store.invalid in plain text',
    });
    await expect(open({ ...plain, tls: 'no' })).rejects.toMatchObject({ code: 'BAD_SETTING' });
    for (const allowed of [{ ...plain, tls: 'off' }, at('https://store.invalid'), at('http://127.0.0.1:9000')]) {
      await expect(open(allowed)).resolves.toBeUndefined();
    }
  });
});

it.each([
  ['AWS_ENDPOINT_URL_S3', s3],
  ['STORAGE_EMULATOR_HOST', { type: 'gcs', bucket: 'b' }],
  ['BIGQUERY_EMULATOR_HOST', { type: 'bigquery', project: 'p', token: 'hunter2' }],
])('refuses plain HTTP that comes from %s', async (variable, settings) => {
  vi.stubEnv(variable, 'http://store.invalid');
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(open(settings)).rejects.toMatchObject({ code: 'NOT_ENCRYPTED' });
});

it.each([
  [{ host: 'files.invalid' }, 'required'],
  [{ host: 'files.invalid', encryption: 'preferred' }, 'preferred'],
  [{ host: 'files.invalid', encryption: 'off' }, 'off'],
  [{ host: '127.0.0.1' }, 'preferred'],
])('on the share %j, encryption is %s', (settings, encryption) => {
  expect(shareAddress({ share: 's', user: 'u', password: 'p', ...settings }, 'office')).toMatchObject({ encryption });
});
