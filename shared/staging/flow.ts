import type { Filter, Output, Pipeline } from '../project/model.ts';

/** What an input feeds. Each filter comes after the node that it reads. */
export function nodesBelow(pipeline: Pipeline, input: string): { filters: Filter[]; outputs: Output[] } {
  const reached = new Set([input]);
  const filters: Filter[] = [];
  for (const node of reached) {
    const next = Object.values(pipeline.filters).filter(({ from, name }) => from === node && !reached.has(name));
    for (const filter of next) reached.add(filter.name);
    filters.push(...next);
  }
  return { filters, outputs: Object.values(pipeline.outputs).filter(({ from }) => reached.has(from)) };
}
