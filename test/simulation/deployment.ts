import { acceptProject } from '../../shared/project/accept-project.ts';
import { parseProject } from '../../shared/project/parse-project.ts';
import { SECOND } from './scheduler.ts';
import { LAYOUTS } from './source-table.ts';

export const ENVIRONMENT = 'staging';

/** The text parameters that a deployment may use. `region` and `zone` pick a folder, and `tier` only labels. */
export const SPLITS = [[], ['region'], ['zone'], ['region', 'tier']];
export const CHOICES = { region: ['eu', 'us'], zone: ['eu', 'us'], tier: ['gold'] };

/** The outputs of each input, in the order of delivery. */
export const OUTPUTS = { rows: ['row_table', 'row_files'], files: ['file_table'] };

/** Every value of the parameters merges into this one table. */
export const ICEBERG_OUTPUT = 'iceberg_table';

/** The further outputs that a deployment may have: a merge of its rows, or copies of an input with no bookmark. */
export const MART_OUTPUTS = {
  merge: ['merged_table'],
  iceberg: [ICEBERG_OUTPUT],
  replace: ['replaced_table', 'replaced_files'],
};

/** The table or folder of such an output. */
export const placeOf = (output, values) => [output, ...Object.values(values)].join('_');

/** Each rename takes the next name, and lists the earlier ones under `formerly`. */
const NAMES = {
  rows: ['orders', 'sales', 'deals'],
  files: ['invoices', 'bills', 'slips'],
  pipeline: ['shop', 'store'],
};

export const inputCalled = (name) => (NAMES.rows.includes(name) ? 'rows' : 'files');

export const folderOf = (values) => ['in', values.region ?? values.zone].filter(Boolean).join('/');

const parsed = new Map();

/** One version of the project. */
export class Deployment {
  /** `lookback` is in seconds or ids, and `renames` and `pipelineRenames` count. */
  constructor(settings) {
    const { inputs, split, renames, scheduled, deletes, layout, lookback, limit, pipelineRenames, mart } = settings;
    this.settings = settings;
    this.name = NAMES.pipeline[pipelineRenames];
    const key = JSON.stringify([inputs, split, renames, scheduled, deletes, mart]);
    if (!parsed.has(key)) parsed.set(key, acceptProject(parseProject(this.#text(), 'dogear.yaml')).project);

    // Parsing is slow, so the settings that nothing else depends on are written into the result.
    const project = parsed.get(key);
    const formerly = NAMES.pipeline.slice(0, pipelineRenames);
    const pipeline = { ...structuredClone(project.pipelines.shop), name: this.name, formerly };
    Object.assign(pipeline, { maxRows: limit, maxFiles: limit });
    const reach = layout === 'ids' ? { ids: String(lookback) } : { milliseconds: lookback * SECOND };
    const bookmark = { columns: LAYOUTS[layout].bookmark, lookback: lookback === 0 ? undefined : reach };
    if (inputs.includes('rows')) Object.assign(pipeline.inputs[this.nameOf('rows')].bookmark, bookmark);
    this.project = { ...project, pipelines: { [this.name]: pipeline } };
  }

  nameOf(input) {
    return NAMES[input][this.settings.renames];
  }

  pickOutput(random) {
    const { inputs, mart } = this.settings;
    return random.pick([...inputs.flatMap((input) => OUTPUTS[input]), ...(MART_OUTPUTS[mart] ?? [])]);
  }

  /** Every combination of the parameters' values. */
  allValues() {
    return this.settings.split.reduce(
      (all, name) => all.flatMap((values) => CHOICES[name].map((value) => ({ ...values, [name]: value }))),
      [{}],
    );
  }

  #text() {
    const { inputs, split, renames, scheduled, deletes, mart } = this.settings;
    const variables = Object.fromEntries(split.map((name) => [name, `\${${name}}`]));
    const listed = (names) => Object.fromEntries(names.map((name) => [name, CHOICES[name]]));
    const named = (input) => (renames === 0 ? {} : { formerly: NAMES[input].slice(0, renames) });
    const pipeline = {
      parameters: Object.fromEntries(split.map((name) => [name, { type: 'text' }])),
      triggers: scheduled ? [{ schedule: '* * * * *', environment: ENVIRONMENT, parameters: listed(split) }] : [],
      inputs: {},
      outputs: {},
    };
    const table = (from) => ({
      from,
      connection: 'warehouse',
      table: ['loaded', ...Object.values(variables)].join('_'),
    });
    if (inputs.includes('rows')) {
      const from = this.nameOf('rows');
      pipeline.inputs[from] = { connection: 'source', table: 'orders', bookmark: { column: 'at' }, ...named('rows') };
      pipeline.outputs.row_table = table(from);
      pipeline.outputs.row_files = { from, connection: 'lake', path: 'rows', format: 'jsonl' };
    }
    if (inputs.includes('files')) {
      const from = this.nameOf('files');
      pipeline.inputs[from] = { connection: 'inbox', folder: folderOf(variables), bookmark: true, ...named('files') };
      pipeline.outputs.file_table = table(from);
      if (deletes) pipeline.actions = { tidy: { type: 'delete', from, environments: [ENVIRONMENT] } };
      const parameters = listed(split.filter((name) => name === 'tier'));
      pipeline.triggers.push({ drop: from, environment: ENVIRONMENT, parameters });
    }
    const inMart = (name, from) => ({ from, connection: 'mart', table: placeOf(name, variables), mode: mart });
    if (mart === 'merge')
      pipeline.outputs.merged_table = { ...inMart('merged_table', this.nameOf('rows')), key: ['key'] };
    if (mart === 'iceberg') {
      const settings = { format: 'iceberg', mode: 'merge', key: ['key'], keepSnapshots: '2m' };
      pipeline.outputs[ICEBERG_OUTPUT] = {
        from: this.nameOf('rows'),
        connection: 'lakehouse',
        path: 'orders',
        ...settings,
      };
    }
    if (mart === 'replace') {
      const path = placeOf('replaced_files', variables);
      pipeline.inputs.prices = { connection: 'prices', folder: 'prices' };
      pipeline.outputs.replaced_table = inMart('replaced_table', 'prices');
      pipeline.outputs.replaced_files = { from: 'prices', connection: 'copies', path, format: 'jsonl', mode: mart };
    }
    const connections = {
      mart: { type: 'postgres', url: { env: 'MART_URL' } },
      prices: { type: 'folder', path: './prices' },
      copies: { type: 'folder', path: './copies' },
      source: { type: 'postgres', url: { env: 'SOURCE_URL' } },
      warehouse: { type: 'postgres', url: { env: 'WAREHOUSE_URL' } },
      inbox: { type: 'folder', path: './inbox' },
      lakehouse: { type: 'folder', path: './lakehouse' },
      lake: { type: 'folder', path: './lake' },
    };
    return JSON.stringify({ connections, pipelines: { shop: pipeline } });
  }
}
