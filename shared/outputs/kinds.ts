import { Failed } from '../base/errors.ts';
import type { Output } from '../project/model.ts';
import type { BatchContext } from '../staging/staged.ts';
import { filesOutput } from './files/kind.ts';
import { functionOutput } from './function/kind.ts';
import { icebergOutput } from './iceberg/kind.ts';
import type { OutputKind } from './output.ts';
import { tableOutput } from './table/kind.ts';

/** In the order of delivery. Those that can refuse data go first. A function goes last, and so can count on the rest. */
export const OUTPUT_KINDS: { [K in Output['kind']]: OutputKind<Extract<Output, { kind: K }>> } = {
  table: tableOutput,
  iceberg: icebergOutput,
  files: filesOutput,
  function: functionOutput,
};

export function outputKind(output: Output): OutputKind {
  return OUTPUT_KINDS[output.kind];
}

export function outputNamed({ pipeline }: BatchContext, name: string): Output {
  const output = pipeline.outputs[name];
  if (output === undefined) throw new Failed('UNKNOWN_OUTPUT', `Pipeline ${pipeline.name} has no output ${name}`);
  return output;
}

/** Where an output writes, or else its name. Whatever is wrong is reported by the step that needs the place. */
export function locateOutput(context: BatchContext, name: string): string {
  try {
    const output = outputNamed(context, name);
    return outputKind(output).locate(context, output);
  } catch {
    return name;
  }
}
