import { writeFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { PartStore } from '../../shared/staging/part-store.ts';
import { surroundings, temporaryFolder } from '../support/surroundings.ts';

function storeWith(putFile) {
  const store = new PartStore({ ...surroundings, scratch: temporaryFolder(), objects: { putFile } }, 'staging/');
  const write = async (path) => writeFileSync(path, 'a') ?? 1;
  return { store, stage: () => store.stage('.csv', write) };
}

it('has stored every small part once it finishes, a bounded number at a time', async () => {
  const [stored, staged] = [[], []];
  let [busy, most] = [0, 0];
  const { store, stage } = storeWith(async (key) => {
    most = Math.max(most, ++busy);
    await setImmediate();
    busy--;
    stored.push(key);
  });
  for (let part = 0; part < 150; part++) staged.push((await stage()).object);
  await store.finish();
  expect(stored).toEqual(staged);
  expect(most).toBeLessThan(40);
});

it('fails if a part that waited for others could not be stored', async () => {
  const { store, stage } = storeWith(() => Promise.reject(new Error('no room')));
  await stage();
  await expect(store.finish()).rejects.toThrow('no room');
});
