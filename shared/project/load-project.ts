import { acceptProject, type LoadedProject, readProjectFile } from './accept-project.ts';
import { parseProject } from './parse-project.ts';

export type { PipelineOutline } from './outline.ts';
export { type ParsedProject, parseProject } from './parse-project.ts';
export type { ProjectMessage } from './reading/findings.ts';

/** Throws one Refused that holds every error. With `pipeline`, only its errors and the connections' count. */
export function loadProject(file: string, options: { pipeline?: string } = {}): LoadedProject {
  return acceptProject(parseProject(readProjectFile(file), file), options.pipeline);
}
