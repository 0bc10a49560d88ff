import { atNode, Refused } from '../base/errors.ts';
import { asFlags } from '../base/scope.ts';
import { matchInputs } from '../bookmarks/gate.ts';
import { explainFile } from '../inputs/files/explain-file.ts';
import { explainRows } from '../inputs/rows/explain-rows.ts';
import { resolveParameters } from '../project/parameters.ts';
import { decided } from '../runs/checks/rename-checks.ts';
import { inputNamed, shapeOf } from '../runs/definition.ts';
import type { Services } from '../runs/host.ts';
import { locate, snapshot } from './lookup.ts';
import type { Explanation, Operations } from './operations.ts';
import { foreseenMemory, unfinishedNote } from './plan.ts';
import { sourceContext } from './source-context.ts';

export async function explain(services: Services, request: Parameters<Operations['explain']>[0]): Promise<Explanation> {
  const state = await snapshot(services, await locate(services, request));
  const { pipeline } = state;
  const input = inputNamed(pipeline, request.input);
  const given = request.parameters ?? {};
  const memory = await foreseenMemory(services, state, resolveParameters(pipeline, given, pipeline.splitBy));
  const context = sourceContext(services, state, input, given, 'explain', request.date);
  const id = matchInputs(memory.gate, shapeOf(pipeline)).ids[input.name];
  const found =
    id === undefined || !context.remembers ? undefined : decided(memory.find(id), context.subject, input.kind);
  const position = found?.position ?? undefined;

  const findings = await atNode(input.name, () => {
    if (input.kind === 'files' && request.file !== undefined)
      return explainFile({ ...context, input }, position, request.file);
    if (input.kind === 'rows' && request.where !== undefined)
      return explainRows({ ...context, input }, position, request.where);
    const hints = {
      files: 'Pass --file PATH.',
      rows: 'Pass --where SQL.',
      window: `"dogear plan ${pipeline.name}${asFlags(request.environment)}" shows its next window.`,
    };
    throw new Refused('BAD_USAGE', `That is not something to ask about ${input.name}`, { hint: hints[input.kind] });
  });
  const delivered = findings.every((finding) => finding.delivered);
  return { input: input.name, delivered, findings, messages: unfinishedNote(memory.unfinished) };
}
