import type { Connection, Pipeline } from '../shared/project/model.ts';
import type { Services } from '../shared/runs/host.ts';
import { required } from './settings.ts';

/** No project can use this name, because of its first character. */
const NAME = '_doctor';

/** Its File Action follows the commit, so a drop that vanishes shows that the whole run worked. */
const pipeline: Pipeline = {
  name: NAME,
  formerly: [],
  timezone: 'UTC',
  parameters: {},
  splitBy: [],
  usesSessions: false,
  triggers: [{ kind: 'drop', input: 'probe', environment: 'staging', parameters: {} }],
  alerts: [],
  inputs: {
    probe: {
      name: 'probe',
      kind: 'files',
      connection: NAME,
      formerly: [],
      exclude: [],
      catchUp: false,
      folder: 'in',
      bookmark: true,
      onBadFile: 'skip',
      read: { columns: {}, onBadRow: 'fail' },
    },
  },
  filters: {},
  outputs: {
    result: {
      name: 'result',
      kind: 'files',
      from: 'probe',
      connection: NAME,
      lineage: false,
      onNewColumn: 'add',
      path: 'out',
      format: 'jsonl',
      mode: 'append',
      spreadsheetSafe: false,
      partitionBy: {},
    },
  },
  actions: { tidy: { name: 'tidy', type: 'delete', from: 'probe', environments: ['staging'] } },
};

/** Adds the pipeline that `dogear doctor` feeds. The API and the sweeper never see it. */
export function withDoctor(services: Services): Services {
  const { project } = services;
  const bucket = { type: 's3', bucket: required('DOGEAR_DOCTOR_BUCKET') } as const;
  const connection: Connection = { name: NAME, settings: { development: bucket, staging: bucket, production: bucket } };
  const connections = { ...project.connections, [NAME]: connection };
  return { ...services, project: { ...project, connections, pipelines: { ...project.pipelines, [NAME]: pipeline } } };
}
