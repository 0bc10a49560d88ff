import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { deliver } from '../../../shared/outputs/deliveries.ts';
import { icebergOutput } from '../../../shared/outputs/iceberg/kind.ts';
import { startPyIceberg } from '../../support/pyiceberg.ts';
import { filesIn, project, rowsOf } from '../support.ts';

/** Rows from texts such as `1 a`. */
export const people = (...rows) => rowsOf({ id: 'integer', name: 'text' }, ...rows.map((row) => row.split(' ')));

export const MERGE = { mode: 'merge', key: ['id'] };

/** Gives the enclosing suite PyIceberg as `py`, and a function that makes a project whose output `out` is a table. */
export function icebergSuite() {
  const py = {};
  beforeAll(() => void Object.assign(py, startPyIceberg()));
  afterAll(() => py.stop());

  function table(settings = {}, options = {}) {
    const app = project({ out: { kind: 'iceberg', ...settings } }, options);
    const place = options.place ?? app.out;
    return {
      ...app,
      output: app.pipeline.outputs.out,
      load: (...tables) => app.run(tables),
      py: (code, given?) => py.run(place, code, given),
      rows: (scan?) => py.rows(place, scan),
      lines: (scan?) => py.lines(place, scan),
      types: () => py.run(place, '{field.name: str(field.field_type) for field in table.schema().fields}'),
      compact: (changes?) => icebergOutput.maintain(app.batch(changes), app.pipeline.outputs.out),
      /** Seals a batch, and gives a function that makes one try at delivering it. */
      async sealed(tables, changes = {}) {
        const { context, deliveries } = await app.seal(tables, { context: app.batch(changes) });
        const delivery = JSON.parse(JSON.stringify(deliveries[0]));
        return (more = {}) => deliver(context, delivery, { first: true, head: 'head', resume: 0, ...more });
      },
      /** Tells whether anything in the folder has changed. */
      fingerprint: () =>
        filesIn(app.out).map(
          (path) =>
            `${path} ${createHash('sha256')
              .update(readFileSync(join(app.out, path)))
              .digest('hex')}`,
        ),
      async unreferenced() {
        const known = new Set(await py.run(place, 'referenced(table)'));
        return filesIn(app.out).filter(
          (path) => !known.has(join(app.out, path)) && !path.endsWith('version-hint.text'),
        );
      },
    };
  }
  return { py, table };
}

/** Hooks that let `rival` act once, between our reading of the table and our commit. */
export function meanwhile(rival) {
  let hasActed = false;
  return {
    hooks: {
      async beforeWriting() {
        if (hasActed) return;
        hasActed = true;
        await rival();
      },
    },
  };
}
