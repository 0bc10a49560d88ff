import { pick } from '../../base/scope.ts';
import type { Head } from '../../bookmarks/head.ts';
import type { Subject } from '../../bookmarks/refusals.ts';
import { CORES, type DuckDb, openDuckDb } from '../../formats/duckdb.ts';
import type { InputPlan } from '../../inputs/input.ts';
import { inputKind } from '../../inputs/kinds.ts';
import { type OtherWriter, otherWriter } from '../../outputs/destinations/other-writers.ts';
import type { Input, Output, Pipeline } from '../../project/model.ts';
import { declaredKey, pathParameters } from '../../project/output-place.ts';
import { named } from '../../staging/column-types.ts';
import { type CommonColumn, commonColumns } from '../../staging/compare/common-form.ts';
import type { FingerprintLayout } from '../../staging/compare/fingerprints.ts';
import { Workbench } from '../../staging/compare/workbench.ts';
import type { RowIdentity, Trail } from '../../staging/staged.ts';
import { headKey } from '../../state/keys.ts';
import type { Progress, RunFacts } from '../../state/run-records.ts';
import { keyHash } from '../../state/stored.ts';
import { type ComparedKeys, lastComparedKeys } from '../../state/verdicts.ts';
import { type Plan, planPrefix } from '../batch.ts';
import { batchContext, inputContext } from '../contexts.ts';
import type { Services } from '../host.ts';
import type { LoadRecord } from '../steps/load-results.ts';
import { readShare } from '../steps/read-share.ts';

/** All that one call of Compare works with. */
export interface ComparingRun {
  services: Services;
  pipeline: Pipeline;
  run: RunFacts;
  plan: Plan;
  loads: LoadRecord[];
  bench: Workbench;
  /** Left out where no head is claimed. */
  head?: Head;
  report(progress: Omit<Progress, 'step'>): void;
}

export function identityOf({ services, pipeline, run, plan }: ComparingRun, input: Input): RowIdentity | undefined {
  return inputKind(input).identity?.(inputContext(services, pipeline, run, input), plan.inputs[input.name]?.work);
}

export function subjectOf({ pipeline, run, plan }: ComparingRun): Omit<Subject, 'input'> {
  // A value in a file input's path picks what is compared, even if it has no bookmark of its own.
  const inPaths = Object.values(pipeline.outputs).flatMap((output) => [...pathParameters(pipeline, output).keys()]);
  const values = { ...pick(run.parameters, inPaths), ...plan.values };
  return { pipeline: pipeline.name, environment: run.environment, values };
}

/** Reads a further plan of an input, share after share, into trails and nothing else. */
export async function readTrails(
  { services, run, plan, bench, report }: ComparingRun,
  name: string,
  { pipeline, input, planned }: { pipeline: Pipeline; input: string; planned: InputPlan },
): Promise<LoadRecord[]> {
  const records: LoadRecord[] = [];
  const batch = { id: plan.id, at: plan.at, run };
  const trails = { of: 'rows', withoutParts: true } as const;
  for (const [number, share] of planned.shares.entries()) {
    for (let resume: unknown, link = 0; link === 0 || resume !== undefined; link++) {
      const reading = { pipeline, batch, input, work: planned.work, share, resume, trails, report };
      const read = await bench.once(`${name}: share ${number}, ${link}`, () => readShare(services, reading));
      records.push(read.record);
      resume = read.resume;
    }
  }
  return records;
}

/** Gives `work` a bench in a scratch folder of its own. `done` is what earlier calls have finished. */
export function withBench<T>(
  comparing: Omit<ComparingRun, 'bench'>,
  done: Record<string, unknown>,
  work: (comparing: ComparingRun) => Promise<T>,
): Promise<T> {
  const { services, pipeline, run, plan } = comparing;
  return services.withScratch(async (scratch) => {
    let opening: Promise<DuckDb> | undefined;
    function db(): Promise<DuckDb> {
      // Its statements never run side by side, so each may have both cores.
      opening ??= openDuckDb(scratch, { cores: CORES });
      return opening;
    }
    const context = batchContext(services, pipeline, { id: plan.id, at: plan.at, run }, scratch);
    const bench = new Workbench(context, {
      prefix: planPrefix(plan.id),
      done,
      sliceRows: services.limits.sliceRows,
      db,
    });
    try {
      return await work({ ...comparing, bench });
    } finally {
      await (await opening?.catch(() => undefined))?.close();
    }
  });
}

/** For rows that are told apart by a merge's key, whatever else they hold. */
export function keyLayout(output: Output, trails: Trail[]): FingerprintLayout {
  const common = commonColumns(
    trails.map(({ columns }) => columns),
    [],
  );
  const key = declaredKey(output).map((name): CommonColumn => named(common, name) ?? { name, type: 'text' });
  return { all: [], key, order: [] };
}

export function sourceTag(comparing: ComparingRun, input: Input): string {
  return keyHash(identityOf(comparing, input)?.source ?? '');
}

/** Whether the input reads another source than its bookmark, or the last comparison of its keys, was made from. */
export async function readsOtherSource(comparing: ComparingRun, input: Input): Promise<boolean> {
  const last = await lastComparison(comparing, input);
  return (
    identityOf(comparing, input)?.isEdited === true ||
    (last !== undefined && last.source !== sourceTag(comparing, input))
  );
}

export async function lastComparison(
  { services, run, head }: ComparingRun,
  input: Input,
): Promise<ComparedKeys | undefined> {
  return head && lastComparedKeys(services, run, headKey(head), input.name);
}

export function otherWriterOf({ bench }: ComparingRun, output: Output): Promise<OtherWriter | undefined> {
  return bench.once(`${output.name}: writers`, () => otherWriter(bench.context, output));
}
