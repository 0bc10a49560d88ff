import { expect, it } from 'vitest';
import { asDogearError } from '../../shared/base/errors.ts';
import { conversionFailure } from '../../shared/staging/conversion-failure.ts';

it("says plainly that the disk is full, whether Node's write failed or DuckDB's", async () => {
  const ofNode = new Error('ENOSPC: no space left on device, write');
  const ofDuckDb = new Error('IO Error: Could not write file "part-1.csv": No space left on device');
  for (const failure of [asDogearError(ofNode), await conversionFailure(undefined, undefined, new Map(), ofDuckDb)]) {
    expect(failure).toMatchObject({ code: 'DISK_FULL', details: { hint: expect.stringContaining('Free some space') } });
  }
});
