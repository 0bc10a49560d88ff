import assert from 'node:assert/strict';
import { constants, generateKeyPairSync, randomUUID, verify } from 'node:crypto';
import { json, realTime, startWebServer, tokenIssuer } from './web-server.ts';

const TOKEN_PATH = '/services/rest/auth/oauth2/v1/token';
const CLIENT = { clientId: 'integration-id', certificateId: 'certificate-id' };
const ROLE = '1042';
const FORMAT = "'YYYY-MM-DD HH24:MI:SS'";
const TIME = `, TO_CHAR\\((?:SYS_EXTRACT_UTC\\()?t\\.(\\w+)\\)?, ${FORMAT}\\) AS (\\w+)`;
const QUERY = new RegExp(
  `^SELECT t\\.\\*(?<times>(?:${TIME})*) FROM (?<table>\\w+) t(?: WHERE (?<where>.+))? ORDER BY t\\.id$`,
);
const COMPARISON = new RegExp(
  `^SYS_EXTRACT_UTC\\(t\\.(\\w+)\\) (>|<=) TO_TIMESTAMP\\('([\\d-]{10} [\\d:]{8})', ${FORMAT}\\)$`,
);

const refusal = (status, detail) => json({ title: 'Error', status, 'o:errorDetails': [{ detail }] }, status);
const decoded = (part) => JSON.parse(Buffer.from(part, 'base64url'));
const utcText = (time) => time?.slice(0, 19).replace('T', ' ');

/** Understands only the few forms of SuiteQL that are sent, and refuses any other. */
function holds(condition, row) {
  if (condition.startsWith('('))
    return condition
      .slice(1, -1)
      .split(' OR ')
      .some((inner) => holds(inner, row));
  const [, type] = /^t\.type = '(\w+)'$/.exec(condition) ?? [];
  if (type) return row.type === type;
  const [, id] = /^t\.id > (-?\d+)$/.exec(condition) ?? [];
  if (id) return BigInt(row.id) > BigInt(id);
  const [, nullable] = /^SYS_EXTRACT_UTC\(t\.(\w+)\) IS NULL$/.exec(condition) ?? [];
  if (nullable) return row[nullable] == null;
  const [, column, operator, time] = COMPARISON.exec(condition);
  return row[column] != null && utcText(row[column]) > time === (operator === '>');
}

/**
 * NetSuite's token service and SuiteQL. `tables` maps a table to its rows, whose `lastmodifieddate` is an ISO time in
 * UTC. An invoice is a row of `transaction` with the type `CustInvc`.
 */
export async function startNetSuite({ tables = {}, pageSize = 1000, now = realTime, keyType = 'ec' } = {}) {
  const { publicKey, privateKey } = generateKeyPairSync(keyType, { modulusLength: 2048, namedCurve: 'P-256' });
  const tokens = tokenIssuer(now, 3600);

  function isValid(assertion) {
    const [head, body, signature] = assertion.split('.');
    const [{ typ, alg, kid }, { iss, aud, scope, iat, exp }] = [decoded(head), decoded(body)];
    const form = {
      PS256: { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 },
      ES256: { dsaEncoding: 'ieee-p1363' },
    };
    const seconds = Date.parse(now()) / 1000;
    return [
      typ === 'JWT' && alg === (keyType === 'rsa' ? 'PS256' : 'ES256') && kid === CLIENT.certificateId,
      iss === CLIENT.clientId && aud === web.origin + TOKEN_PATH && scope.includes('rest_webservices'),
      iat <= seconds && seconds < exp && exp - iat < 3600,
      verify(
        'sha256',
        Buffer.from(`${head}.${body}`),
        { key: publicKey, ...form[alg] },
        Buffer.from(signature, 'base64url'),
      ),
    ].every(Boolean);
  }

  function issueToken({ headers, body }) {
    const form = Object.fromEntries(new URLSearchParams(body));
    assert.equal(headers['content-type'], 'application/x-www-form-urlencoded');
    assert.equal(form.grant_type, 'client_credentials');
    assert.equal(form.client_assertion_type, 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer');
    if (!isValid(form.client_assertion)) return json({ error: 'invalid_grant' }, 400);
    const claims = Buffer.from(JSON.stringify({ sub: `${ROLE};7` })).toString('base64url');
    return json({ access_token: tokens.issue(`e30.${claims}.${randomUUID()}`), expires_in: '3600' });
  }

  function suiteQl({ url, headers, body }) {
    if (!tokens.accepts(headers.authorization?.replace('Bearer ', ''))) return refusal(401, 'Invalid login attempt.');
    assert.equal(headers.prefer, 'transient');
    const limit = Math.min(pageSize, Number(url.searchParams.get('limit')));
    const { times, table, where } = QUERY.exec(JSON.parse(body).q).groups;
    const spelt = [...times.matchAll(new RegExp(TIME, 'g'))];
    const dateColumn = spelt[0]?.[1];
    if (!tables[table]) return refusal(400, `Invalid search query. Record '${table}' was not found.`);
    if (dateColumn && tables[table].length > 0 && !tables[table].some((row) => dateColumn in row)) {
      return refusal(400, `Invalid search query. Unknown identifier '${dateColumn}'.`);
    }
    const found = tables[table]
      .filter((row) => (where?.split(' AND ') ?? []).every((condition) => holds(condition, row)))
      .sort((a, b) => Number(BigInt(a.id) - BigInt(b.id)));
    const items = found.slice(0, limit).map((row) => {
      const shown = [...Object.entries(row), ...spelt.map(([, column, alias]) => [alias, utcText(row[column])])];
      // NULLs are left out, and a plain date comes without its time.
      const cells = shown.filter(([, value]) => value != null);
      const plain = (value) => String(value).replace(/^(\d{4})-0?(\d+)-0?(\d+)T.*/, '$2/$3/$1');
      return { links: [], ...Object.fromEntries(cells.map(([name, value]) => [name, plain(value)])) };
    });
    return json({
      links: [],
      count: items.length,
      hasMore: found.length > limit,
      items,
      offset: 0,
      totalResults: found.length,
    });
  }

  const web = await startWebServer((request) => {
    assert.equal(request.method, 'POST');
    if (request.url.pathname === TOKEN_PATH) return issueToken(request);
    assert.equal(request.url.pathname, '/services/rest/query/v1/suiteql');
    return suiteQl(request);
  });
  const pem = privateKey.export({ type: 'pkcs8', format: 'pem' });
  const settings = { type: 'netsuite', account: '1234567', url: web.origin, role: ROLE, ...CLIENT, privateKey: pem };
  return Object.assign(web, { settings, tables, tokens });
}
