import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { asDogearError, Refused } from '../base/errors.ts';
import { answer } from './answer.ts';
import type { ApiHost, SignInSettings } from './api-host.ts';
import type { Caller } from './calls.ts';
import { consoleAsset, consolePage } from './console-files.ts';
import { errorResponse, statusOf } from './error-body.ts';
import { API_ROOT, routes } from './route-table.ts';

/** What the host has established about one request. */
export interface Visit {
  caller?: Caller;
  prefix?: string;
}

export type App = Hono<{ Bindings: Visit }>;

const honoPath = (path: string): string => API_ROOT + path.replace('{id}', ':id');

function withOrigin({ domain, clientId }: SignInSettings): SignInSettings {
  return { domain: new URL(domain.includes('://') ? domain : `https://${domain}`).origin, clientId };
}

function contentSecurityPolicy(signIn: SignInSettings | undefined): Record<string, string[]> {
  const [self, none] = [["'self'"], ["'none'"]];
  return {
    defaultSrc: none,
    baseUri: none,
    formAction: none,
    frameAncestors: none,
    scriptSrc: self,
    styleSrc: self,
    imgSrc: self,
    fontSrc: self,
    connectSrc: signIn ? [...self, signIn.domain] : self,
  };
}

function addRoutes(app: App, host: ApiHost): void {
  app.get(`${API_ROOT}/openapi.json`, async (c) => c.json((await import('./openapi.ts')).openApiDocument()));
  for (const [name, route] of routes) {
    app.on(route.method, honoPath(route.path), (c) =>
      answer(host, { name, http: c.req.raw, inPath: c.req.param(), caller: c.env.caller, prefix: c.env.prefix ?? '' }),
    );
  }
  for (const [, { path }] of routes) {
    const allow = routes.flatMap(([, route]) => (route.path === path ? [route.method] : [])).join(', ');
    app.all(honoPath(path), () => {
      const response = errorResponse(
        new Refused('WRONG_METHOD', `${path} takes ${allow}`, { hint: 'Use that method.' }),
      );
      response.headers.set('allow', allow);
      return response;
    });
  }
}

function unknownRoute(): Response {
  const hint = `${API_ROOT}/openapi.json lists the routes.`;
  return errorResponse(new Refused('UNKNOWN_ROUTE', 'The API has no such route', { hint }));
}

/** The API and the console, for either host. Pass a `Visit` to `fetch` beside each request. */
export function createApp(host: ApiHost): App {
  const app: App = new Hono();
  const signIn = host.signIn && withOrigin(host.signIn);
  app.use(secureHeaders({ contentSecurityPolicy: contentSecurityPolicy(signIn), xFrameOptions: 'DENY' }));
  app.use(async (c, next) => {
    await next();
    if (!c.res.headers.has('cache-control')) c.res.headers.set('cache-control', 'no-store');
  });
  addRoutes(app, host);
  for (const path of ['/api/*', '/iam/*']) app.all(path, unknownRoute);
  app.get('/config.json', (c) => c.json({ signIn: signIn ?? null }));
  app.get('/assets/:name', (c) => consoleAsset(host.consoleDirectory, c.req.param('name')));
  app.get('*', () => consolePage(host.consoleDirectory));
  app.notFound(unknownRoute);
  app.onError((thrown, c) => {
    const error = asDogearError(thrown);
    if (statusOf(error) >= 500) host.services.log('request failed', { path: c.req.path, code: error.code });
    return errorResponse(error);
  });
  return app;
}
