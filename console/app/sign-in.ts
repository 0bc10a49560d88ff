import type { SignIn } from '../../shared/api/api-host.ts';
import { Refused } from '../../shared/base/errors.ts';

// Cognito's authorization code flow with PKCE. Tokens last as long as the tab.

interface Tokens {
  id: string;
  refresh?: string;
  renewAt: number;
}

interface Attempt {
  state: string;
  verifier: string;
  returnTo: string;
}

const TOKENS = 'dogear.tokens';
const ATTEMPT = 'dogear.sign-in';
const RENEW_EARLY_SECONDS = 60;

let settings: SignIn | null = null;
let renewing: Promise<Tokens> | undefined;

const home = (): string => `${location.origin}/`;
const stored = <T>(key: string): T | null => JSON.parse(sessionStorage.getItem(key) ?? 'null');
const randomText = (): string => base64Url(crypto.getRandomValues(new Uint8Array(32)));

function base64Url(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes))
    .replaceAll('+', '-')
    .replaceAll('/', '_')
    .replaceAll('=', '');
}

function signInFailed(reason: string): Refused {
  return new Refused('SIGN_IN_NEEDED', reason, { hint: 'Sign in again.' });
}

function endpoint(path: string, fields: Record<string, string>): { url: string; form: URLSearchParams } {
  return {
    url: `${settings?.domain}${path}`,
    form: new URLSearchParams({ client_id: settings?.clientId ?? '', ...fields }),
  };
}

function leaveFor(path: string, fields: Record<string, string>): void {
  const { url, form } = endpoint(path, fields);
  location.assign(`${url}?${form}`);
}

function post(path: string, fields: Record<string, string>): Promise<Response> {
  const { url, form } = endpoint(path, fields);
  return fetch(url, { method: 'POST', body: form });
}

async function exchange(grant: Record<string, string>): Promise<Tokens> {
  const response = await post('/oauth2/token', grant);
  if (!response.ok) throw signInFailed('Your sign-in has run out');
  const { id_token: id, refresh_token: refresh = grant.refresh_token, expires_in: seconds } = await response.json();
  const tokens = { id, refresh, renewAt: Date.now() + (seconds - RENEW_EARLY_SECONDS) * 1000 };
  sessionStorage.setItem(TOKENS, JSON.stringify(tokens));
  return tokens;
}

async function finishSignIn(reply: URLSearchParams): Promise<void> {
  const attempt = stored<Attempt>(ATTEMPT);
  sessionStorage.removeItem(ATTEMPT);
  const isOurs = attempt !== null && attempt.state === reply.get('state');
  history.replaceState(null, '', isOurs ? attempt.returnTo : '/');
  if (!isOurs) throw signInFailed('This sign-in was not started in this tab');
  const code = reply.get('code');
  if (code === null) throw signInFailed(`Sign-in was refused: ${reply.get('error_description') ?? reply.get('error')}`);
  await exchange({ grant_type: 'authorization_code', code, redirect_uri: home(), code_verifier: attempt.verifier });
}

export async function signIn(): Promise<void> {
  const attempt: Attempt = { state: randomText(), verifier: randomText(), returnTo: location.href };
  const challenge = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(attempt.verifier));
  sessionStorage.removeItem(TOKENS);
  sessionStorage.setItem(ATTEMPT, JSON.stringify(attempt));
  leaveFor('/oauth2/authorize', {
    response_type: 'code',
    scope: 'openid email',
    redirect_uri: home(),
    state: attempt.state,
    code_challenge_method: 'S256',
    code_challenge: base64Url(new Uint8Array(challenge)),
  });
}

export async function signOut(): Promise<void> {
  // A renewal that ended later would put the tokens back.
  await renewing?.catch(() => undefined);
  const token = stored<Tokens>(TOKENS)?.refresh;
  sessionStorage.removeItem(TOKENS);
  if (token !== undefined) await post('/oauth2/revoke', { token }).catch(() => undefined);
  leaveFor('/logout', { logout_uri: home() });
}

export function usesSignIn(): boolean {
  return settings !== null;
}

/** False if the browser is on its way to the sign-in page. */
export async function openSession(): Promise<boolean> {
  settings = (await (await fetch('/config.json')).json()).signIn;
  if (settings === null) return true;
  const reply = new URLSearchParams(location.search);
  if (reply.has('code') || reply.has('error')) await finishSignIn(reply);
  if (stored(TOKENS) !== null) return true;
  await signIn();
  return false;
}

/** The ID token is sent, because it holds the address that the Timeline shows. */
export async function authorization(): Promise<Record<string, string>> {
  let tokens = stored<Tokens>(TOKENS);
  if (tokens?.refresh !== undefined && Date.now() > tokens.renewAt) {
    renewing ??= exchange({ grant_type: 'refresh_token', refresh_token: tokens.refresh }).finally(() => {
      renewing = undefined;
    });
    tokens = await renewing;
  }
  return tokens === null ? {} : { authorization: `Bearer ${tokens.id}` };
}
