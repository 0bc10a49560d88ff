import { codeOf } from '../../../base/errors.ts';
import type { SettingsOf } from '../../connectors.ts';
import type { ApiClient } from '../api-client.ts';
import type { ApiErrors } from '../api-errors.ts';
import { isSecretHeader } from '../exchange.ts';
import { formRequest, oauthTokens } from '../tokens.ts';

type HttpConnection = SettingsOf<'http'>;
type Headers = Record<string, string>;

export interface HttpSignIn {
  /** All the headers for a request. */
  headers(): Promise<Headers>;
  forgetToken?(): void;
  /** What to check when the API turns them down. */
  hint: string;
}

export function httpSignIn(settings: HttpConnection, client: ApiClient): HttpSignIn {
  const { errors } = client;
  const { token, user, password, tokenUrl, clientId, clientSecret } = settings;
  errors.hide(token, password, clientSecret);
  const oauth = tokenUrl ?? clientId ?? clientSecret;
  if ([token, user ?? password, oauth].filter((way) => way !== undefined).length > 1) {
    throw errors.common.badSetting(
      'there is more than one way to sign in',
      'Keep "token", or "user" and "password", or "tokenUrl", "clientId" and "clientSecret".',
    );
  }
  const fixed = checkedHeaders({ accept: 'application/json', 'user-agent': 'dogear', ...ownHeaders(settings) }, errors);
  if (oauth === undefined) {
    const hint = `Check ${(user ?? password) === undefined ? '"token" and "headers"' : '"user" and "password"'}.`;
    return { headers: async () => fixed, hint };
  }
  const { current, forget } = clientCredentials(settings, client);
  return {
    headers: async () => ({ ...fixed, authorization: `Bearer ${await current()}` }),
    forgetToken: forget,
    hint: 'Check "scope" and "audience", and what the client is allowed to read.',
  };
}

function ownHeaders({ headers, token, tokenHeader, user, password }: HttpConnection): Headers {
  const given = { ...(headers as unknown as Headers | undefined) };
  if (token !== undefined)
    return { ...given, [tokenHeader ?? 'authorization']: tokenHeader ? token : `Bearer ${token}` };
  return (user ?? password) === undefined ? given : { ...given, authorization: basic(user ?? '', password ?? '') };
}

/** fetch would refuse a bad header too, but would quote its value. */
function checkedHeaders(headers: Headers, errors: ApiErrors): Headers {
  const checked: Headers = {};
  for (const [written, text] of Object.entries(headers)) {
    const [name, value] = [written.toLowerCase(), text.trim()];
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || !/^[\t -~]*$/.test(value)) {
      throw errors.common.badSetting(
        `the header ${JSON.stringify(written)} holds a character that no header can`,
        'Use plain ASCII on one line.',
      );
    }
    if (isSecretHeader(name)) errors.hide(value, value.split(' ').at(-1));
    checked[name] = value;
  }
  return checked;
}

function basic(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** The standard puts the client's secret in a header, and many services want it in the form, so both are tried. */
function clientCredentials(
  settings: HttpConnection,
  client: ApiClient,
): { current(): Promise<string>; forget(): void } {
  const { errors } = client;
  const { tokenUrl, clientId, clientSecret } = errors.required(
    settings,
    ['tokenUrl', 'clientId', 'clientSecret'],
    'OAuth 2.0 needs "tokenUrl", "clientId" and "clientSecret".',
  );
  const url = errors.address('tokenUrl', tokenUrl);
  const { scope, audience } = settings;
  const form = { grant_type: 'client_credentials', ...(scope && { scope }), ...(audience && { audience }) };
  const authorization = basic(encodeURIComponent(clientId), encodeURIComponent(clientSecret));
  errors.hide(authorization.split(' ')[1]);
  let inForm = false;
  const tokens = oauthTokens(
    client,
    () =>
      inForm
        ? formRequest(url, { ...form, client_id: clientId, client_secret: clientSecret })
        : formRequest(url, form, { authorization }),
    'Check "tokenUrl", "clientId", "clientSecret" and "scope".',
  );
  async function current(): Promise<string> {
    try {
      return (await tokens.current()).value;
    } catch (error) {
      if (inForm || codeOf(error) !== 'SIGN_IN_FAILED') throw error;
      inForm = true;
      return current();
    }
  }
  return { current, forget: tokens.forget };
}
