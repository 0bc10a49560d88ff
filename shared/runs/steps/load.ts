import { atNode } from '../../base/errors.ts';
import type { LoadTools } from '../../inputs/input.ts';
import { inputKind } from '../../inputs/kinds.ts';
import { deliveredColumns, partRulesOf } from '../../outputs/needs.ts';
import { getJson, putJson } from '../../state/stored.ts';
import { type Plan, planPrefix } from '../batch.ts';
import { batchContext, inputContext } from '../contexts.ts';
import { inputNamed } from '../definition.ts';
import { updateHeld } from '../lease.ts';
import { pipelineOf, type Step, type StepContext } from '../step.ts';
import type { LoadRecord } from './load-results.ts';

/**
 * A share's Loads so far. Each link of the chain holds all the earlier ones, so whichever attempt writes the last
 * link names one whole reading of the share, and never a mixture of two.
 */
export interface LoadChain {
  loads: LoadRecord[];
  resume?: unknown;
}

/** The last link has the number 0. */
export function chainKey(plan: string, share: number, link = 0): string {
  return `${planPrefix(plan)}share-${share}-${link}.json`;
}

export const load: Step = async (context) => {
  const { services, state, run } = context;
  if (run.mode === 'live') await updateHeld(services, state);
  const plan = await getJson<Plan>(services, `${planPrefix(state.plan)}plan.json`);
  const earlier =
    state.resume === 0
      ? { loads: [] }
      : await getJson<LoadChain>(services, chainKey(plan.id, state.share, state.resume));
  const { input } = plan.shares[state.share] as Plan['shares'][number];
  const { record, resume } = await atNode(input, () =>
    services.withScratch((scratch) => readShare(context, plan, earlier, scratch)),
  );

  const link = resume === undefined ? 0 : Number.parseInt(services.randomId().slice(-8), 36) + 1;
  await putJson(services, chainKey(plan.id, state.share, link), {
    loads: [...earlier.loads, record],
    resume,
  } satisfies LoadChain);
  return { next: link === 0 ? 'End' : 'Load', resume: link };
};

async function readShare(
  context: StepContext,
  plan: Plan,
  earlier: LoadChain,
  scratch: string,
): Promise<{ record: LoadRecord; resume: unknown }> {
  const { services, state, run, heartbeat } = context;
  const pipeline = await pipelineOf(context);
  const { input: node, share } = plan.shares[state.share] as Plan['shares'][number];
  const { work, shares } = plan.inputs[node] as Plan['inputs'][string];
  const input = inputNamed(pipeline, node);
  const prefix = `${planPrefix(plan.id)}${state.share}-${services.randomId()}/`;
  const staging = batchContext(services, pipeline, { id: plan.id, at: plan.at, run }, scratch);
  const outputs = partRulesOf(staging, node);
  const stager = await services.openStager(staging, { input: node, outputs, prefix, test: run.mode === 'test' });

  const done = { rows: 0, files: 0 };
  const totalFiles = inputKind(input).files?.countIn(shares[share]);
  const tools: LoadTools = {
    stager,
    scratch,
    openFileReader: services.openFileReader,
    deliveredColumns: () => deliveredColumns(staging, node),
    outOfTime: () => services.outOfTime(),
    advance({ rows = 0, files = 0 }) {
      done.rows += rows;
      done.files += files;
      heartbeat.report({
        step: 'Load',
        node,
        ...(totalFiles === undefined ? { rows: done.rows } : { files: done.files, totalFiles }),
      });
    },
  };
  try {
    const reading = inputContext(services, pipeline, run, input);
    const { result, resume } = await inputKind(input).load(reading, work, shares[share], tools, earlier.resume);
    return { record: { input: node, staged: await stager.finish(), result }, resume };
  } finally {
    await stager.close();
  }
}
