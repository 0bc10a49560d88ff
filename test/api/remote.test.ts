import { afterAll, describe, expect, it, vi } from 'vitest';
import { openRemote } from '../../cli/remote/remote-operations.ts';
import { Refused } from '../../shared/base/errors.ts';
import { startGateway } from './gateway.ts';
import { openStack } from './stack.ts';

const stack = await openStack();
const gateway = await startGateway(stack);
vi.stubEnv('AWS_ENDPOINT_URL', gateway.url);

afterAll(() => {
  gateway.close();
  return stack.close();
});

const scope = { pipeline: 'orders', environment: 'staging' };

function remoteAs(...roles) {
  Object.assign(gateway.access, { roles, paths: [] });
  return openRemote('Loader');
}

describe("a stack's operations", () => {
  it('give the same JSON as local ones, with awkward values signed correctly', async () => {
    const remote = await remoteAs('admin');
    const parameters = { region: "a b+c&d=é*'%20" };
    const { id } = await remote.startRun({ ...scope, parameters });
    await stack.settle();
    expect(await remote.getRun({ id })).toEqual(await stack.host.operations.getRun({ id }));
    const shown = await remote.bookmarks({ ...scope, parameters, limit: 5, cursor: undefined });
    expect(shown.bookmarks).toMatchObject([{ parameters, position: ['3'] }]);
  });

  it('wait for a task, and throw its refusal as the kind that it was', async () => {
    const remote = await remoteAs('admin');
    expect((await remote.plan(scope)).inputs.new_orders.rows).toBe(3);
    const change = { kind: 'set', input: 'new_orders', after: ['yesterday'] };
    const local = await stack.host.operations.requestChange({ ...scope, change }).catch((error) => error);
    const error = await remote.requestChange({ ...scope, change }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Refused);
    expect(error.messages).toEqual(local.messages);
  });

  it('use the strongest prefix allowed for each call, and try a denied one only once', async () => {
    const remote = await remoteAs('viewer', 'operator', 'changer');
    await remote.status({});
    await remote.previewChange({ ...scope, change: { kind: 'reset', input: 'new_orders' } });
    await remote.cancel({ id: 'nothing' }).catch((error) => expect(error.code).not.toBe('ROLE_NEEDED'));
    const prefixes = gateway.access.paths.map((path) => path.split('/')[2]);
    expect(prefixes).toEqual(['admin', 'operator', 'changer', 'operator', 'changer']);
  });

  it('name the grant that is missing', async () => {
    const remote = await remoteAs('viewer');
    expect((await remote.status({})).pipelines.length).toBeGreaterThan(0);
    const refusal = { code: 'ROLE_NEEDED', details: { hint: expect.stringContaining('/iam/operator/') } };
    await expect(remote.startRun(scope)).rejects.toMatchObject(refusal);
  });

  it('start one run when the first reply is lost', async () => {
    const remote = await remoteAs('admin');
    gateway.access.lostReplies = 1;
    await remote.startRun({ ...scope, pipeline: 'listed' });
    await stack.settle();
    expect((await remote.listRuns({ pipeline: 'listed' })).runs).toHaveLength(1);
  });

  it.each([
    ['Missing', 'UNKNOWN_STACK'],
    ['Website', 'NOT_A_DOGEAR_STACK'],
  ])('are refused for the stack %s', (name, code) => expect(openRemote(name)).rejects.toMatchObject({ code }));
});
