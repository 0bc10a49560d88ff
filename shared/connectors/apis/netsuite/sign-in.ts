import { createPrivateKey, type KeyObject } from 'node:crypto';
import { SignJWT } from 'jose/jwt/sign';
import { retiredSignIn } from '../../../project/connections/netsuite.ts';
import type { SettingsOf } from '../../connectors.ts';
import type { ApiClient } from '../api-client.ts';
import type { ApiErrors } from '../api-errors.ts';
import { below, type WebRequest } from '../exchange.ts';
import { isJson, JsonText } from '../json-text.ts';
import { formRequest, oauthTokens, type TokenSource } from '../tokens.ts';

type NetsuiteConnection = SettingsOf<'netsuite'>;

export const CHECK_CERTIFICATE =
  'Check "account", "sandbox", "clientId", "certificateId" and "privateKey". A sandbox needs a certificate mapping of its own.';

const CURVES: Record<string, string> = { prime256v1: 'ES256', secp384r1: 'ES384', secp521r1: 'ES512' };
const ASSERTION_SECONDS = 1800;

export function accountAddress({ url, account, sandbox = 'false' }: NetsuiteConnection, errors: ApiErrors): URL {
  if (url !== undefined) return errors.address('url', url);
  if (!/^[a-z\d]+([_-][a-z\d]+)?$/i.test(account) || !/^(true|false)$/.test(sandbox)) {
    throw errors.common.badSetting(
      '"account" is not an account id, or "sandbox" is not true or false',
      'Write the id like 1234567 or 1234567_SB2.',
    );
  }
  const host = account.replace('_', '-');
  const suffix = sandbox === 'true' && !host.includes('-') ? '-sb1' : '';
  return new URL(`https://${host}${suffix}.suitetalk.api.netsuite.com`);
}

/** OAuth 2.0 client credentials, proved by a JWT that the certificate's key signs. */
export function netsuiteTokens(settings: NetsuiteConnection, account: URL, client: ApiClient): TokenSource {
  const { errors } = client;
  if ((settings.email ?? settings.password) !== undefined) {
    throw errors.common.badSetting(retiredSignIn.text, retiredSignIn.hint);
  }
  const given = errors.required(settings, ['clientId', 'certificateId', 'privateKey'], retiredSignIn.hint);
  const { key, alg } = signingKey(given.privateKey, settings.passphrase, errors);
  const url = below(account, 'services/rest/auth/oauth2/v1/token');

  async function request(): Promise<WebRequest> {
    const iat = Math.floor(Date.parse(client.clock.now()) / 1000);
    const claims = {
      iss: given.clientId,
      scope: ['rest_webservices'],
      aud: url.href,
      iat,
      exp: iat + ASSERTION_SECONDS,
    };
    const assertion = await new SignJWT(claims)
      .setProtectedHeader({ typ: 'JWT', alg, kid: given.certificateId })
      .sign(key);
    errors.hide(assertion);
    return formRequest(url, {
      grant_type: 'client_credentials',
      client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
      client_assertion: assertion,
    });
  }

  const { current, forget } = oauthTokens(client, request, CHECK_CERTIFICATE);
  return {
    forget,
    async current() {
      const token = await current();
      checkRole(token.value, settings.role, errors);
      return token;
    },
  };
}

function signingKey(pem: string, passphrase: string | undefined, errors: ApiErrors): { key: KeyObject; alg: string } {
  try {
    // A key that was pasted into one line has \n for its line breaks.
    const key = createPrivateKey({ key: pem.replaceAll('\\n', '\n'), passphrase: passphrase ?? '' });
    const alg = key.asymmetricKeyType?.startsWith('rsa') ? 'PS256' : CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''];
    if (alg !== undefined) return { key, alg };
  } catch {
    // OpenSSL's reason would help nobody.
  }
  throw errors.common.badSetting(
    '"privateKey" is not an RSA or EC key that can be opened',
    'Give the PEM text of the key, not its path or its certificate, and "passphrase" if it has one.',
  );
}

/** The certificate's mapping decides the role, and another role may see fewer records with no error. */
function checkRole(token: string, wanted: string | undefined, errors: ApiErrors): void {
  const claims = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
  const subject = isJson(claims) ? new JsonText(claims).at('sub')?.scalar : undefined;
  const role = /^(\d+);/.exec(subject ?? '')?.[1];
  if (wanted === undefined || role === undefined || role === wanted) return;
  throw errors.common.signInRefused(
    `the certificate is mapped to the role with id ${role}, not ${wanted}`,
    'Correct or remove "role", or map a certificate to that role.',
  );
}
