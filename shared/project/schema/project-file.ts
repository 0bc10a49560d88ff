import { z } from 'zod';
import { connectionSettings } from '../connections/index.ts';
import { deployments } from './environments.ts';
import { inputSchemas } from './inputs.ts';
import { action, filter, outputSchemas } from './outputs.ts';
import { count, duration, environment, exact, name, oneOrMore, parameterName, size, text, timeZone } from './values.ts';

export const parameter = z.strictObject({
  type: z
    .enum(['text', 'number', 'boolean', 'date'])
    .default('text')
    .describe('Each value of a text parameter that the pipeline uses has its own bookmarks.'),
  choices: z.array(exact).min(1).optional().describe('The only values allowed.'),
  default: exact.optional().describe('The value when none is given.'),
});

export const trigger = z.strictObject({
  schedule: text
    .optional()
    .describe("Five cron fields, or `@hourly`, `@daily` and so on, in the pipeline's time zone."),
  drop: text.optional().describe('In place of a schedule, the file input whose new files start a run.'),
  after: text.optional().describe('In place of a schedule, the pipeline or `forEach` whose deliveries start a run.'),
  verify: z.boolean().optional().describe('`true` makes the schedule verify the outputs, and load nothing.'),
  environment: environment.default('staging').describe('The environment that it starts runs in.'),
  parameters: z
    .record(z.string(), z.union([exact, z.array(exact).min(1)]))
    .optional()
    .describe("A value or a list for each. In a schedule, `discover` takes the values from the input's folders."),
});

export const alert = z.strictObject({
  when: oneOrMore(z.enum(['failed', 'badFile', 'different', 'logHeld', 'stale', 'noData'])).describe(
    'The incidents to report.',
  ),
  after: duration.optional().describe('How long without a success is `stale`, or without data is `noData`.'),
  over: size
    .optional()
    .describe("How much of a database's log a bookmark may hold back before `logHeld`. By default `1GB`."),
  to: oneOrMore(text).optional().describe('Email addresses.'),
  topic: text.optional().describe('The ARN of an SNS topic.'),
  environments: oneOrMore(environment).default(['staging', 'production']).describe('The environments to watch.'),
});

export const forEach = z
  .array(z.union([text, z.record(z.string(), z.unknown())]))
  .min(1)
  .describe('Makes one pipeline for each item: a name, used as `${each}`, or a map, used as `${each.key}`.');

export const pipelineSettings = z.strictObject({
  timezone: timeZone.default('UTC').describe('The time zone of schedules and of `${date}`.'),
  formerly: oneOrMore(name).optional().describe('Earlier names of this pipeline, whose bookmarks it keeps.'),
  maxRows: count.optional().describe('A run stops near this many rows, and the next starts at once.'),
  maxFiles: count.optional().describe('A run stops at this many files, and the next starts at once.'),
});

export const pipeline = pipelineSettings.extend({
  forEach: forEach.optional(),
  parameters: z.record(parameterName, parameter).optional().describe('Values that a run is given, by name.'),
  triggers: z.array(trigger).optional().describe('What starts runs.'),
  alerts: z.array(alert).optional().describe('Who hears of trouble.'),
  inputs: z.record(name, z.union(Object.values(inputSchemas))).describe('What to read, by name.'),
  filters: z.record(name, filter).optional().describe('What narrows or reshapes the rows, by name.'),
  outputs: z
    .record(name, z.union(Object.values(outputSchemas)))
    .optional()
    .describe('Where to write, by name.'),
  actions: z.record(name, action).optional().describe('What follows a success, by name.'),
});

export const productionAccess = oneOrMore(text)
  .optional()
  .describe(
    'The people, groups or role ARNs who may change production bookmarks on this connection. The Cognito group admins always may.',
  );

const settingsOfSameType = connectionSettings.options.map(({ shape }) =>
  z.strictObject({ ...shape, type: shape.type.optional() }),
);

export const anyConnection = z.strictObject({
  productionAccess,
  environments: z
    .partialRecord(environment, z.union(settingsOfSameType).meta({ id: 'connectionSettings' }))
    .optional()
    .describe('Other settings for an environment. They replace the whole set, so repeat any that stay, except `type`.'),
});

export const addedTables = z.strictObject({
  connection: text.describe('The database whose tables were added.'),
  to: text.describe('The connection that they are copied to.'),
  schema: text.optional().describe("Their schema. Left out, the connection's own."),
  tables: oneOrMore(text).optional().describe('Globs for their names. Left out, every table.'),
  except: oneOrMore(text).optional().describe('Globs for tables that are neither added nor reported.'),
});

/** The whole of dogear.yaml. It is checked a piece at a time, so that one mistake hides no other. */
export const projectFile = z.strictObject({
  environments: deployments,
  connections: z
    .record(
      name,
      z.union(connectionSettings.options.map(({ shape }) => z.strictObject({ ...shape, ...anyConnection.shape }))),
    )
    .optional()
    .describe('The systems to read and write, by name.'),
  pipelines: z.record(name, pipeline).optional().describe('The pipelines, by name.'),
  added: z
    .array(addedTables)
    .optional()
    .describe('What `dogear add` was asked for, so that `check --connect` can name tables that have no pipeline.'),
});

/** For editors. */
export function projectJsonSchema(): object {
  return { ...z.toJSONSchema(projectFile, { io: 'input', target: 'draft-7' }), title: 'Dogear project file' };
}
