import { BigQuery, type BigQueryOptions } from '@google-cloud/bigquery';
import { type DogearError, Failed, isTransient, reasonOf } from '../../../base/errors.ts';
import { retrying } from '../../../base/surroundings.ts';
import type { OpenContext, SettingsOf } from '../../connectors.ts';
import { refusePlainHttp } from '../../plain-http.ts';
import { databaseError, networkTrouble, type Trouble } from '../database-errors.ts';
import { duplicateColumn } from '../relation-sql.ts';
import type { Row } from '../sql-system.ts';
import type { JobStatistics } from './hidden-data.ts';

export interface SchemaField {
  name: string;
  type: string;
  mode?: string;
  fields?: SchemaField[];
  rangeElementType?: { type: string };
}

interface QueryResults {
  jobComplete?: boolean;
  jobReference?: { jobId: string; location?: string };
  schema?: { fields: SchemaField[] };
  rows?: { f: { v: string | null }[] }[];
  totalRows?: string;
  pageToken?: string;
  /** Beside a result, these are only warnings. */
  errors?: { reason?: string; message?: string }[];
}

/** A place in a job's result, which the service keeps for about a day. `rows` came before it. */
interface JobPlace {
  jobId: string;
  location?: string;
  pageToken?: string;
  rows: number;
}

/** Sees a finished job's statistics before any of its rows are given, and may throw. */
export type Vet = (statistics: JobStatistics) => void;

type BigQueryRequest = Parameters<BigQuery['request']>[0];

/** How long the service holds a request for a job that hasn't finished. */
const WAIT = 10_000;
/** 1 TiB. */
const MOST_BYTES_BILLED = String(2 ** 40);
const PAUSES = [250, 1000, 4000];

/** Uses the SDK for signing in and for transport only, since its own reading of rows rounds numbers and times. */
export class BigQueryClient {
  readonly #sdk: BigQuery;
  readonly #settings: SettingsOf<'bigquery'>;
  readonly #context: OpenContext;

  constructor(settings: SettingsOf<'bigquery'>, context: OpenContext) {
    if (settings.maxBytesBilled !== undefined && !/^[1-9]\d{0,17}$/.test(settings.maxBytesBilled)) {
      throw new Failed('BAD_SETTING', `Connection ${context.name}: "maxBytesBilled" is not a number of bytes`, {
        hint: `Write a whole number above 0. The default is ${MOST_BYTES_BILLED}, which is 1 TiB.`,
      });
    }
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

  async call<Reply>(request: BigQueryRequest): Promise<Reply> {
    return retrying(this.#context.clock, PAUSES, isTransient, async () => {
      const [cause, reply] = await new Promise<[unknown, unknown]>((done) =>
        this.#sdk.request(request, (error, body) => done([error, body])),
      );
      if (cause == null && typeof reply === 'object' && reply !== null) return reply as Reply;
      throw bigQueryError(cause ?? new Error('the reply was cut short'), this.#context.name);
    });
  }

  /** The pages of a finished job, of which there is always one. Given a page's `next`, no new job is made. */
  async *pages(query: string, from?: JobPlace, vet?: Vet): AsyncIterable<QueryResults & { next?: JobPlace }> {
    let page = await (from === undefined ? this.#start(query) : this.#fetch(from));
    const { jobId = '', location = this.#settings.location } = from ?? page.jobReference ?? {};
    let place: JobPlace = from ?? { jobId, location, rows: 0 };
    for (; ; page = await this.#fetch(place)) {
      if (page.jobComplete !== true) continue;
      this.#requireResult(page);
      if (place.pageToken === undefined) vet?.(await this.#statistics(place));
      place = { jobId, location, pageToken: page.pageToken, rows: place.rows + (page.rows?.length ?? 0) };
      if (!page.pageToken) break;
      yield { ...page, next: place };
    }
    if (place.rows !== Number(page.totalRows ?? place.rows)) {
      const reason = `${place.rows} of ${page.totalRows} rows came`;
      throw databaseError('lost', this.#context.name, undefined, { reason });
    }
    yield page;
  }

  async *stream(query: string, vet?: Vet): AsyncIterable<Row[]> {
    for await (const page of this.pages(query, undefined, vet)) yield rowsIn(page);
  }

  async rows(query: string, vet?: Vet): Promise<Row[]> {
    const batches: Row[][] = [];
    for await (const batch of this.stream(query, vet)) batches.push(batch);
    return batches.flat();
  }

  #start(query: string): Promise<QueryResults> {
    const { project, dataset, location, maxBytesBilled = MOST_BYTES_BILLED } = this.#settings;
    const json = {
      query,
      location,
      useLegacySql: false,
      timeoutMs: WAIT,
      maximumBytesBilled: maxBytesBilled,
      defaultDataset: dataset === undefined ? undefined : datasetOf(dataset, project),
      // The service may then see that a request is a repeat.
      requestId: this.#context.randomId(),
    };
    return this.call({ method: 'POST', uri: '/queries', json });
  }

  #fetch({ jobId, location, pageToken }: JobPlace): Promise<QueryResults> {
    const qs = { location, pageToken, timeoutMs: WAIT };
    return this.call({ uri: `/queries/${jobId}`, qs: JSON.parse(JSON.stringify(qs)) });
  }

  async #statistics({ jobId, location }: JobPlace): Promise<JobStatistics> {
    const qs = location === undefined ? {} : { location };
    return (await this.call<{ statistics?: JobStatistics }>({ uri: `/jobs/${jobId}`, qs })).statistics ?? {};
  }

  /** A job that ends with errors and no result must not pass for one with no rows. */
  #requireResult({ totalRows, errors = [] }: QueryResults): void {
    if (totalRows !== undefined || errors.length === 0) return;
    throw bigQueryError(Object.assign(new Error(errors[0]?.message), { code: 400, errors }), this.#context.name);
  }
}

export function rowsIn({ rows = [] }: QueryResults): Row[] {
  return rows.map((row) => row.f.map((cell) => cell.v));
}

/** `name` is a dataset, or a project and a dataset with a dot between. */
export function datasetOf(name: string, project: string): { projectId: string; datasetId: string } {
  const dot = name.lastIndexOf('.');
  return { projectId: dot < 0 ? project : name.slice(0, dot), datasetId: name.slice(dot + 1) };
}

/** Google's default credentials are never sent to another endpoint. */
function signIn({ credentials, token, endpoint }: SettingsOf<'bigquery'>): BigQueryOptions {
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
      ? 'Partition the table by the bookmark column, set maxRows, or raise "maxBytesBilled" (1 TiB by default).'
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
