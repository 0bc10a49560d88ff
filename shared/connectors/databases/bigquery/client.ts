import { BigQuery, type BigQueryOptions } from '@google-cloud/bigquery';
import { type DogearError, reasonOf, Transient } from '../../../bookmarks/errors.ts';
import type { BigquerySettings } from '../../../project/connections/bigquery.ts';
import type { Resolved } from '../../../project/connections/setting.ts';
import type { OpenContext } from '../../connectors.ts';
import { refusePlainHttp } from '../../plain-http.ts';
import { databaseError, networkTrouble, type Trouble } from '../database-errors.ts';
import { duplicateColumn } from '../relation-sql.ts';
import type { Row } from '../sql-system.ts';

export interface SchemaField {
  name: string;
  type: string;
  mode?: string;
  fields?: SchemaField[];
  rangeElementType?: { type: string };
}

interface Page {
  jobComplete?: boolean;
  jobReference?: { jobId: string; location?: string };
  schema?: { fields: SchemaField[] };
  rows?: { f: { v: string | null }[] }[];
  totalRows?: string;
  pageToken?: string;
  /** Beside a result, these are only warnings. */
  errors?: { reason?: string; message?: string }[];
}

type Call = Parameters<BigQuery['request']>[0];

/** How long the service holds a request for a job that hasn't finished. */
const WAIT = 10_000;
const PAUSES = [250, 1000, 4000];

/** Uses the SDK for signing in and for transport only, since its own reading of rows rounds numbers and times. */
export class BigQueryClient {
  readonly #sdk: BigQuery;
  readonly #settings: Resolved<BigquerySettings>;
  readonly #context: OpenContext;

  constructor(settings: Resolved<BigquerySettings>, context: OpenContext) {
    this.#settings = settings;
    this.#context = context;
    this.#sdk = new BigQuery({
      projectId: settings.project,
      apiEndpoint: settings.endpoint,
      autoRetry: false,
      ...signIn(settings),
    });
    refusePlainHttp(context.name, this.#sdk.baseUrl, settings.tls);
    this.#sdk.timeout = 120_000;
  }

  async call<Reply>(request: Call): Promise<Reply> {
    for (let attempt = 0; ; attempt++) {
      const [cause, reply] = await new Promise<[unknown, unknown]>((done) =>
        this.#sdk.request(request, (error, body) => done([error, body])),
      );
      if (cause == null && typeof reply === 'object' && reply !== null) return reply as Reply;
      const error = bigQueryError(cause ?? new Error('the reply was cut short'), this.#context.name);
      const pause = PAUSES[attempt];
      if (!(error instanceof Transient) || pause === undefined) throw error;
      await this.#context.clock.sleep(pause);
    }
  }

  /** The pages of a finished job, of which there is always one. */
  async *pages(query: string): AsyncIterable<Page> {
    const { project, dataset, location, maxBytesBilled } = this.#settings;
    const json = {
      ...{ query, location, useLegacySql: false, timeoutMs: WAIT, maximumBytesBilled: maxBytesBilled },
      defaultDataset: dataset === undefined ? undefined : datasetOf(dataset, project),
      // The service may then see that a request is a repeat.
      requestId: this.#context.randomId(),
    };
    let page = await this.call<Page>({ method: 'POST', uri: '/queries', json });
    const job = page.jobReference;
    let rows = 0;
    for (;;) {
      rows += page.rows?.length ?? 0;
      if (page.jobComplete === true) {
        this.#requireResult(page);
        yield page;
        if (!page.pageToken) break;
      }
      const qs = { location: job?.location ?? location, pageToken: page.pageToken, timeoutMs: WAIT };
      page = await this.call<Page>({ uri: `/queries/${job?.jobId}`, qs: JSON.parse(JSON.stringify(qs)) });
    }
    if (rows === Number(page.totalRows ?? rows)) return;
    throw databaseError('lost', this.#context.name, undefined, { reason: `${rows} of ${page.totalRows} rows came` });
  }

  async *stream(query: string): AsyncIterable<Row[]> {
    for await (const page of this.pages(query)) yield (page.rows ?? []).map((row) => row.f.map((cell) => cell.v));
  }

  async rows(query: string): Promise<Row[]> {
    const batches: Row[][] = [];
    for await (const batch of this.stream(query)) batches.push(batch);
    return batches.flat();
  }

  /** A job that ends with errors and no result must not pass for one with no rows. */
  #requireResult({ totalRows, errors = [] }: Page): void {
    if (totalRows !== undefined || errors.length === 0) return;
    throw bigQueryError(Object.assign(new Error(errors[0]?.message), { code: 400, errors }), this.#context.name);
  }
}

/** `name` is a dataset, or a project and a dataset with a dot between. */
export function datasetOf(name: string, project: string): { projectId: string; datasetId: string } {
  const dot = name.lastIndexOf('.');
  return { projectId: dot < 0 ? project : name.slice(0, dot), datasetId: name.slice(dot + 1) };
}

/** Google's default credentials are never sent to another endpoint. */
function signIn({ credentials, token, endpoint }: Resolved<BigquerySettings>): BigQueryOptions {
  if (credentials !== undefined) return { credentials: JSON.parse(credentials) };
  if (token === undefined && endpoint === undefined) return {};
  const getRequestHeaders = async (): Promise<Headers> =>
    new Headers(token === undefined ? {} : { authorization: `Bearer ${token.trim()}` });
  return { authClient: { getRequestHeaders } as BigQueryOptions['authClient'] };
}

const HINTS: Partial<Record<Trouble, string>> = {
  unreachable: 'Check "endpoint", if it is set. In a VPC, Google is reached through a NAT gateway.',
  signIn: 'Check "credentials" or "token". A token lasts about an hour.',
  database: 'Check "project", "dataset" and "location".',
  grant: 'Give its account BigQuery Job User on the project, and BigQuery Data Viewer on the dataset.',
};

function bigQueryError(error: unknown, connection: string): DogearError {
  const text = reasonOf(error);
  const [, repeated, ambiguous] = /Found duplicate\(s\): (.+)|Column name (.+) is ambiguous/.exec(text) ?? [];
  if (repeated !== undefined || ambiguous !== undefined) return duplicateColumn(repeated ?? ambiguous ?? '', error);
  const trouble = troubleOf(error);
  const tooMuch = /bytes billed|too large|Resources exceeded/i.test(text);
  return databaseError(trouble, connection, error, {
    reason: text.replace(/(Bad \w+ value|Invalid (?:timestamp|date\w*)): .*/s, '$1'),
    hint: tooMuch
      ? 'Partition the table by the bookmark column, set maxRows, or raise "maxBytesBilled".'
      : HINTS[trouble],
  });
}

function troubleOf(error: unknown): Trouble {
  const { code, errors } = error as { code?: unknown; errors?: { reason?: string }[] };
  if (!Array.isArray(errors) || typeof code !== 'number') {
    return (
      networkTrouble(error) ??
      (/credentials|invalid_|key|client_email|DECODER/i.test(reasonOf(error)) ? 'signIn' : 'lost')
    );
  }
  if (code >= 500 || code === 429 || /rateLimit|backendError|internalError/i.test(errors[0]?.reason ?? ''))
    return 'busy';
  if (code === 403 && errors[0]?.reason === 'accessDenied') return 'grant';
  return code === 401 ? 'signIn' : code === 404 ? 'database' : 'sql';
}
