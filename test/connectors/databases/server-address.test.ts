import { describe, expect, it } from 'vitest';
import { serverAddress } from '../../../shared/connectors/databases/server-address.ts';
import { context } from './reading.ts';

const address = (settings) => serverAddress(settings, context, 5432);
const authority = '-----BEGIN CERTIFICATE-----';

describe('a server address', () => {
  it('comes from the URL, and other settings replace its parts', () => {
    expect(address({ url: 'postgres://me:p%23%2Fw@[::1]:6543/my%20shop', user: 'you' })).toMatchObject({
      ...{ host: '::1', port: 6543, database: 'my shop', user: 'you', password: 'p#/w' },
    });
    expect(address({ url: 'postgres:///shop?host=/run/postgresql' })).toMatchObject({
      host: '/run/postgresql',
      port: 5432,
    });
  });

  it.each([
    [{ host: 'db.example' }, 'host'],
    [{ host: '127.0.0.1.example' }, 'host'],
    [{ host: 'localhost' }, undefined],
    [{ host: 'localhost', ca: authority }, 'host'],
    [{ host: 'db.example', tls: 'off' }, undefined],
    [{ url: 'postgres://db.example/shop?sslmode=disable' }, 'host'],
    [{ url: 'postgres://db.example/shop?sslmode=prefer' }, 'host'],
    [{ url: 'postgres://db.example/shop?sslmode=require' }, 'host'],
    [{ url: 'postgres://db.example/shop?sslmode=allow' }, 'host'],
    [{ url: 'postgres://db.example/shop?sslmode=no-verify' }, 'host'],
    [{ url: 'postgres://db.example/shop?sslmode=verify-ca' }, 'host'],
    [{ url: 'postgres://db.example/shop?ssl=false' }, 'host'],
    [{ url: 'postgres://localhost/shop?host=db.example&sslmode=disable' }, 'host'],
    [{ url: 'postgres://localhost/shop?sslmode=disable', host: 'db.example' }, 'host'],
    [{ url: 'postgres://db.example/shop?sslmode=require', tls: 'no-verify' }, 'nothing'],
    [{ url: 'postgres://db.example/shop?sslmode=require', tls: 'off' }, undefined],
    [{ host: 'db.example', tls: 'require' }, 'host'],
    [{ url: 'postgres://localhost/shop?sslmode=require' }, 'nothing'],
    [{ url: 'postgres://localhost/shop?sslmode=disable' }, undefined],
    [{ url: 'postgres:///shop?host=/run/postgresql' }, undefined],
    [{ url: 'mysql://db.example/shop?ssl-mode=REQUIRED' }, 'host'],
    [{ url: 'mysql://db.example/shop?sslMode=DISABLED' }, 'host'],
    [{ url: 'mysql://db.example/shop?useSSL=false' }, 'host'],
    [{ url: 'sqlserver://db.example/shop?encrypt=false' }, 'host'],
    [{ url: 'sqlserver://db.example/shop?Encrypt=Optional' }, 'host'],
    [{ url: 'sqlserver://localhost/shop?encrypt=true&trustServerCertificate=true' }, 'nothing'],
    [{ url: 'postgres://db.example/shop?sslmode=require', ca: authority }, 'chain'],
    [{ url: 'postgres://db.example/shop?sslmode=require', tls: 'verify' }, 'host'],
    [{ url: 'mysql://localhost/shop?ssl-mode=VERIFY_IDENTITY' }, 'host'],
    [{ url: 'sqlserver://db.example/shop?encrypt=true&trustServerCertificate=true' }, 'host'],
  ])('%j verifies %s', (settings, verify) => {
    expect(address(settings).tls?.verify).toBe(verify);
  });

  it.each([
    {},
    { host: 'localhost', port: 'hunter2' },
    { host: 'localhost', tls: 'hunter2' },
    { host: 'localhost', ca: 'absent.pem' },
    { url: 'hunter2' },
    { url: 'postgres://me:hunter2/x@localhost/shop' },
    { url: 'postgres://me:12/hunter2@localhost/shop' },
    { url: 'postgres://me:12#hunter2@localhost/shop' },
    { url: 'postgres://me:hunter2%@localhost/shop' },
  ])('is refused as %j, with no value shown', (settings) => {
    expect(() => address(settings)).toThrow(
      expect.objectContaining({
        code: 'BAD_SETTING',
        message: expect.stringMatching(/^Connection shop (?!.*hunter2)/),
        cause: undefined,
      }),
    );
  });
});
