import { afterEach, expect, it, vi } from 'vitest';
import { acceptsChange, holdsToken, stampHolds } from '../../shared/bookmarks/guards.ts';
import { planFiles } from '../../shared/outputs/files/file-plan.ts';
import { deliverBatch } from '../../shared/runs/steps/deliver.ts';
import { report, seedsFrom, simulate } from './simulate.ts';

vi.mock('../../shared/bookmarks/guards.ts', { spy: true });
vi.mock('../../shared/outputs/files/file-plan.ts', { spy: true });
vi.mock('../../shared/runs/steps/deliver.ts', { spy: true });

afterEach(() => vi.resetAllMocks());

async function firstFailure(seeds) {
  for await (const result of simulate(seeds)) if (result.failure !== undefined) return result;
  return undefined;
}

it.each([
  ['holdsToken', holdsToken, /with neither the token|^duplicate|^loss/],
  ['stampHolds', stampHolds, /^duplicate|^loss|^the Timeline/],
  ['acceptsChange', acceptsChange, /nor a new change|went back|^duplicate|^loss/],
])('is caught out when %s always says yes', async (_, guard, symptom) => {
  guard.mockReturnValue(true);
  const caught = await firstFailure(seedsFrom(1, 1000));
  expect(caught?.failure).toMatch(symptom);
  expect(report(caught)).toContain(`npm run simulate -- ${caught.seed} 1`);

  guard.mockReset();
  expect(await firstFailure([caught.seed])).toBeUndefined();
});

it('is caught out when Deliver leaves its staged parts behind', async () => {
  const real = await vi.importActual('../../shared/runs/steps/deliver.ts');
  deliverBatch.mockImplementation(({ services, ...context }) => {
    const objects = { ...services.objects, delete: async () => {} };
    return real.deliverBatch({ ...context, services: { ...services, objects } });
  });
  expect((await firstFailure(seedsFrom(1, 20)))?.failure).toMatch(/while its parts were still staged/);
});

it('is caught out when a replace leaves the earlier files', async () => {
  const real = await vi.importActual('../../shared/outputs/files/file-plan.ts');
  planFiles.mockImplementation(async (...args) => ({ ...(await real.planFiles(...args)), remove: [] }));
  expect((await firstFailure(seedsFrom(1, 100)))?.failure).toMatch(/^replaced_files.* too often/);
});
