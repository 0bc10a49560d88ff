import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { decoded } from '../../shared/formats/read/decode.ts';
import { Fault } from '../../shared/formats/read/fault.ts';

async function decode(chunks) {
  const source = async function* () {
    yield* chunks;
  };
  const pieces = [];
  for await (const piece of decoded(source)()) pieces.push(piece);
  return pieces;
}

it('gives the same text, or the same refusal, wherever the chunks end', async () => {
  const whole = fc.constantFrom('a', ',', '\n', 'é', '€', '😀', '\uFEFF').map((text) => Buffer.from(text));
  const broken = fc.constantFrom('\xC3', '\xE2\x82', '\xA9', '\xFF').map((text) => Buffer.from(text, 'latin1'));
  const content = fc.array(fc.oneof({ arbitrary: whole, weight: 15 }, broken)).map((parts) => Buffer.concat(parts));
  const agrees = fc.asyncProperty(content, fc.array(fc.nat(30)), async (bytes, cuts) => {
    const starts = [0, ...cuts.sort((a, b) => a - b)];
    const result = decode(starts.map((start, at) => bytes.subarray(start, starts[at + 1])));
    if (!isUtf8(bytes)) return void (await expect(result).rejects.toThrow(Fault));
    expect((await result).map(String).join('')).toBe(bytes.toString().replace(/^\uFEFF/, ''));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 2000 });
});
