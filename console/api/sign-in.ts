import { ErrorResponse, OidcClient, type User, UserManager, WebStorageStateStore } from 'oidc-client-ts';
import { navigate } from 'wouter/use-browser-location';
import type { SignInSettings } from '../../shared/api/api-host.ts';
import { Refused } from '../../shared/base/errors.ts';

const HOME = `${location.origin}/`;
const RENEW_EARLY_SECONDS = 60;

/** Undefined under `dogear dev`, where nobody signs in. */
let cognito: UserManager | undefined;
let renewing: Promise<User | null> | undefined;

function cognitoAt({ domain, clientId }: SignInSettings): UserManager {
  const thisTabOnly = new WebStorageStateStore({ store: sessionStorage });
  return new UserManager({
    authority: domain,
    client_id: clientId,
    redirect_uri: HOME,
    scope: 'openid email',
    // Discovery is on another host, which the content security policy doesn't allow.
    metadata: {
      authorization_endpoint: `${domain}/oauth2/authorize`,
      token_endpoint: `${domain}/oauth2/token`,
      revocation_endpoint: `${domain}/oauth2/revoke`,
      end_session_endpoint: `${domain}/logout`,
    },
    userStore: thisTabOnly,
    stateStore: thisTabOnly,
    // A timer misses its moment while the machine sleeps, so `authorization` renews instead.
    automaticSilentRenew: false,
  });
}

const signInNeeded = (reason: string): Refused => new Refused('SIGN_IN_NEEDED', reason, { hint: 'Sign in again.' });

async function finishSignIn(manager: UserManager, reply: URL): Promise<void> {
  navigate('/', { replace: true });
  const started = await manager.settings.stateStore.get(reply.searchParams.get('state') ?? '');
  if (started === null) throw signInNeeded('This sign-in was not started in this tab');
  const outcome = await manager.signinRedirectCallback(reply.href).catch((error) => {
    if (error instanceof ErrorResponse) return error;
    throw error;
  });
  navigate(String(outcome.state ?? '/'), { replace: true });
  if (outcome instanceof ErrorResponse) throw signInNeeded(`Sign-in was refused: ${outcome.message}`);
}

export async function signIn(): Promise<void> {
  await cognito?.removeUser();
  await cognito?.signinRedirect({ state: location.href });
}

export async function signOut(): Promise<void> {
  if (cognito === undefined) return;
  // A renewal that ended later would put the tokens back, so wait for any, and remove them before another can start.
  await renewing?.catch(() => undefined);
  const token = (await cognito.getUser())?.refresh_token;
  await cognito.removeUser();
  if (token) await new OidcClient(cognito.settings).revokeToken(token).catch(() => undefined);
  await cognito.signoutRedirect({ extraQueryParams: { client_id: cognito.settings.client_id, logout_uri: HOME } });
}

export const usesSignIn = (): boolean => cognito !== undefined;

/** False if the browser is on its way to the sign-in page. */
export async function ensureSignedIn(): Promise<boolean> {
  const config = await (await fetch('/config.json')).json();
  if (config.signIn === null) return true;
  cognito = cognitoAt(config.signIn);
  const url = new URL(location.href);
  if (url.searchParams.has('code') || url.searchParams.has('error')) await finishSignIn(cognito, url);
  if (await cognito.getUser()) return true;
  await signIn();
  return false;
}

/** The ID token is sent, because it holds the email address that the Timeline shows. */
export async function authorization(): Promise<Record<string, string>> {
  let user = await cognito?.getUser();
  if (user?.refresh_token && (user.expires_in ?? 0) < RENEW_EARLY_SECONDS) {
    renewing ??= cognito?.signinSilent().finally(() => {
      renewing = undefined;
    });
    user = await renewing?.catch((error) => {
      throw error instanceof ErrorResponse ? signInNeeded('Your sign-in has run out') : error;
    });
  }
  return user ? { authorization: `Bearer ${user.id_token}` } : {};
}
