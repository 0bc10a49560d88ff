import { readFileSync } from 'node:fs';
import { Glue } from '@aws-sdk/client-glue';
import { S3 } from '@aws-sdk/client-s3';
import { SESv2 } from '@aws-sdk/client-sesv2';
import { SQS } from '@aws-sdk/client-sqs';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { performAction } from '../../shared/actions/action.ts';
import { checkOutput } from '../../shared/outputs/deliveries.ts';
import { startMoto } from '../support/aws/emulators.ts';
import { needs } from '../support/servers/needs.ts';
import { json, startWebServer } from '../support/servers/web-server.ts';
import { project, rowsOf } from './support.ts';

const summary = { run: 'r1', inputs: { source: { rows: 2 } }, outputs: {}, files: {} };
const parameters = { region: { type: 'text', text: 'E"U' } };

afterEach(() => vi.unstubAllEnvs());

describe('a function output', () => {
  async function lambda(reply) {
    const server = await startWebServer(reply);
    onTestFinished(() => server.stop());
    vi.stubEnv('AWS_ENDPOINT_URL', server.origin);
    return { server, ...project({ out: { kind: 'function', function: 'publish' } }, { parameters }) };
  }
  const table = [rowsOf({ id: 'integer' }, ['7'])];

  it("calls the function with the batch's id and files", async () => {
    const { server, run } = await lambda(() => json({}));
    const { context } = await run(table);
    const event = JSON.parse(server.requests[0].body);
    expect(server.requests[0].url.pathname).toContain('/functions/publish/invocations');
    expect(event).toMatchObject({ batchId: context.batchId, parameters: { region: 'E"U' }, rows: 1, format: 'jsonl' });
    expect(readFileSync(event.files[0].location, 'utf8')).toBe('{"id":7}\n');
    expect(server.requests).toHaveLength(1);
  });

  it('fails when the function does', async () => {
    const { run } = await lambda(() =>
      json({ errorType: 'KeyError', errorMessage: 'a row' }, 200, { 'x-amz-function-error': 'Unhandled' }),
    );
    await expect(run(table)).rejects.toMatchObject({
      code: 'FUNCTION_FAILED',
      message: 'The function publish failed with KeyError',
    });
  });

  it('is checked without running the function', async () => {
    const { server, batch, pipeline } = await lambda(() =>
      json({}, 403, { 'x-amzn-errortype': 'AccessDeniedException' }),
    );
    expect(await checkOutput(batch(), pipeline.outputs.out)).toMatchObject([{ code: 'FUNCTION_UNREACHABLE' }]);
    expect(server.requests[0].headers['x-amz-invocation-type']).toBe('DryRun');
  });
});

needs('moto_server')('against moto', () => {
  let moto = null;
  beforeAll(async () => {
    moto = await startMoto(1);
  }, 120_000);
  beforeEach(() => void vi.stubEnv('AWS_ENDPOINT_URL', moto.url));
  afterAll(() => moto.stop());

  it('keeps a Glue table and its partitions up to date', async () => {
    await new S3({ forcePathStyle: true }).createBucket({ Bucket: 'acme' });
    const connections = { lake: { type: 's3', bucket: 'acme', prefix: 'lake', endpoint: moto.url } };
    const out = {
      format: 'parquet',
      partitionBy: { region: 'region' },
      catalog: { database: 'shop', table: 'orders' },
    };
    const lake = project({ out }, { connections });
    const columns = { Total: 'decimal(5,2)', region: 'text', at: 'timestamptz' };
    await lake.run([rowsOf(columns, ['1', 'a/b', null])]);
    await lake.run([rowsOf({ ...columns, hour: 'time' }, ['2', 'a/b', null, null], ['3', 'US', null, null])]);

    const glue = new Glue();
    const { Table } = await glue.getTable({ DatabaseName: 'shop', Name: 'orders' });
    const { Partitions } = await glue.getPartitions({ DatabaseName: 'shop', TableName: 'orders' });
    expect(Table.StorageDescriptor.Columns.map(({ Name, Type }) => `${Name} ${Type}`)).toEqual([
      'total decimal(5,2)',
      'at timestamp',
      'hour string',
    ]);
    expect(Partitions.map(({ Values, StorageDescriptor }) => [...Values, StorageDescriptor.Location])).toEqual([
      ['a/b', 's3://acme/lake/out/region=a%2Fb/'],
      ['US', 's3://acme/lake/out/region=US/'],
    ]);
    await expect(
      lake.seal([rowsOf({ ...columns, Total: 'decimal(6,3)' }, ['1.005', 'US', null])]),
    ).rejects.toMatchObject({ code: 'COLUMN_TYPE_CHANGED' });

    const elsewhere = project({ out: { ...out, path: 'other' } }, { connections });
    await expect(elsewhere.seal([rowsOf(columns, ['1', 'EU', null])])).rejects.toMatchObject({
      code: 'CATALOG_CONFLICT',
    });
  }, 60_000);

  async function catalogued(table, settings) {
    await new S3({ forcePathStyle: true }).createBucket({ Bucket: table });
    const connections = { lake: { type: 's3', bucket: table, endpoint: moto.url } };
    return project({ out: { ...settings, catalog: { database: 'shop', table } } }, { connections });
  }

  it.each([
    ['jsonl', 'append'],
    ['parquet', 'replace'],
  ])(
    'gives earlier partitions of %s files the type that a column widens to, under %s',
    async (format, mode) => {
      const lake = await catalogued(format, { format, mode, partitionBy: { day: 'day' } });
      await lake.run([rowsOf({ n: 'integer', day: 'text' }, ['5', 'mon'], ['5', 'tue'])]);
      await lake.run([rowsOf({ n: 'double', day: 'text' }, ['6.5', 'tue'], ['6.5', 'wed'])]);
      const { Table } = await new Glue().getTable({ DatabaseName: 'shop', Name: format });
      const { Partitions } = await new Glue().getPartitions({ DatabaseName: 'shop', TableName: format });
      const types = [Table, ...Partitions].map(({ StorageDescriptor }) => StorageDescriptor.Columns[0].Type);
      expect(types).toEqual(Array(4).fill('double'));
      expect(Partitions[0].StorageDescriptor.Location).toBe(`s3://${format}/out/day=mon/`);
    },
    60_000,
  );

  it('stops at a line break that Athena would take for the end of a CSV row', async () => {
    const lake = await catalogued('lines', { format: 'csv' });
    await expect(lake.seal([rowsOf({ note: 'text' }, ['a\nb'])])).rejects.toMatchObject({
      code: 'BAD_VALUE',
      message: expect.stringContaining('column note has a line break'),
    });
  }, 60_000);

  it('sends a queue message, once to a FIFO queue, and fails if there is no queue', async () => {
    const sqs = new SQS();
    const { QueueUrl } = await sqs.createQueue({ QueueName: 'loaded.fifo', Attributes: { FifoQueue: 'true' } });
    const context = project({}, { parameters }).batch();
    const send = (name, settings) => performAction(context, { name, type: 'queue', ...settings }, summary);
    await send('plain', { queue: 'arn:aws:sqs:us-east-1:123456789012:loaded.fifo' });
    await send('plain', { queue: 'loaded.fifo' });
    await send('own', { queue: QueueUrl, body: '{"region": "${region}"}' });
    const { Messages } = await sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10 });
    expect(Messages.map(({ Body }) => JSON.parse(Body))).toMatchObject([
      { batchId: context.batchId, inputs: summary.inputs },
      { region: 'E"U' },
    ]);
    await expect(send('lost', { queue: 'missing' })).rejects.toMatchObject({ code: 'QUEUE_FAILED' });
  }, 60_000);

  it('sends email through SES where there is no project folder', async () => {
    const context = project({}).batch({ directory: undefined });
    const send = () =>
      performAction(context, { name: 'notify', type: 'email', to: ['ops@example.com'], subject: 'Done' }, summary);
    vi.stubEnv('DOGEAR_MAIL_FROM', 'dogear@example.com');
    expect(await send()).toMatchObject([{ level: 'warning', code: 'EMAIL_FAILED' }]);
    await new SESv2().createEmailIdentity({ EmailIdentity: 'dogear@example.com' });
    expect(await send()).toEqual([]);
  }, 60_000);
});
