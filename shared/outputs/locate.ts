import { posix, resolve } from 'node:path';
import { Failed } from '../base/errors.ts';
import type { TableName } from '../connectors/databases/table-writer.ts';
import type { FilesOutput, Output, TableOutput } from '../project/model.ts';
import { fill, fillPath } from '../project/variables.ts';
import type { BatchContext } from '../staging/staged.ts';

const SCHEMES: Record<string, string> = { s3: 's3', gcs: 'gs', azure: 'azure', sftp: 'sftp', smb: 'smb' };

export function outputNamed({ pipeline }: BatchContext, name: string): Output {
  const output = pipeline.outputs[name];
  if (output === undefined) throw new Failed('UNKNOWN_OUTPUT', `Pipeline ${pipeline.name} has no output ${name}`);
  return output;
}

export function folderOf(context: BatchContext, output: FilesOutput): string {
  return fillPath(output.path, context.variables);
}

export function tableOf({ variables }: BatchContext, { schema, table }: TableOutput): TableName {
  return { schema: schema === undefined ? undefined : fill(schema, variables), name: fill(table, variables) };
}

export function tableLabel({ schema, name }: TableName): string {
  return schema === undefined ? name : `${schema}.${name}`;
}

/** Where an output writes, for a person to read. It never connects and never throws. */
export async function locateOutput(context: BatchContext, name: string): Promise<string> {
  try {
    const output = outputNamed(context, name);
    if (output.kind === 'function') return output.function;
    if (output.kind === 'table') return `${output.connection}:${tableLabel(tableOf(context, output))}`;
    return locateFolder(context, output.connection, folderOf(context, output));
  } catch {
    // Whatever is wrong is reported by the step that needs the place.
    return name;
  }
}

/** A root that comes from a secret or the environment is shown as the connection's name. */
function locateFolder(context: BatchContext, connection: string, folder: string): string {
  const settings: Record<string, unknown> = context.endpoint(connection).settings;
  const server = settings.bucket ?? settings.container ?? settings.host;
  const steps = [server, settings.share, settings.prefix, settings.path].filter((step) => step !== undefined);
  if (steps.length === 0 || !steps.every((step) => typeof step === 'string')) return `${connection}:${folder}`;
  const scheme = SCHEMES[String(settings.type)];
  return scheme ? `${scheme}://${posix.join(...steps, folder)}` : resolve(context.directory ?? '', ...steps, folder);
}
