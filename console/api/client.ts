import { apiClient, queryText } from '../../shared/api/client.ts';
import { API_ROOT } from '../../shared/api/route-table.ts';
import { authorization } from './sign-in.ts';

export const api = apiClient({
  send: async ({ route, path, query, headers, body }) =>
    fetch(API_ROOT + path + queryText(query), {
      method: route.method,
      headers: { ...headers, ...(await authorization()) },
      body,
    }),
  sleep: (milliseconds) => new Promise((done) => setTimeout(done, milliseconds)),
  randomId: () => crypto.randomUUID(),
});
