import { readFileSync } from 'node:fs';
import { Refused, reasonOf } from '../base/errors.ts';
import type { Project } from './model.ts';
import type { ParsedProject } from './parse-project.ts';
import type { ProjectMessage } from './reading/findings.ts';
import { suggest } from './suggest.ts';

// The parts of loading that need no parser, so that a host with a parsed project at hand can do without one.

export interface LoadedProject {
  project: Project;
  /** The pipelines that were asked for: all, one, or those of a `forEach`. */
  names: string[];
  /** Warnings. */
  messages: ProjectMessage[];
}

export function readProjectFile(file: string): string {
  try {
    const bytes = readFileSync(file);
    return bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8');
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const text = missing ? `There is no project file at ${file}` : `Can't read ${file}: ${reasonOf(error)}`;
    throw new Refused('NO_PROJECT_FILE', text, {
      hint: 'Name one with --config FILE, or start one with "dogear init".',
    });
  }
}

/**
 * Refuses a project with errors. Given a pipeline or a `forEach` entry, other pipelines' errors don't count.
 * Given null, no pipeline's do.
 */
export function acceptProject({ project, messages, outlines }: ParsedProject, pipeline?: string | null): LoadedProject {
  const meant = outlines.filter(({ name, entry }) => name === pipeline || entry === pipeline);
  const concerned = [undefined, pipeline, ...meant.flatMap(({ name, entry }) => [name, entry])];
  const relevant = messages.filter((message) => pipeline === undefined || concerned.includes(message.pipeline));
  // The pipelines of one `forEach` make the same mistakes.
  const keyOf = ({ line, column, text }: ProjectMessage): string => `${line}:${column} ${text}`;
  const distinct = [...new Map(relevant.map((message) => [keyOf(message), message])).values()];

  const [first, ...also] = distinct.filter(({ level }) => level === 'error');
  if (first !== undefined) {
    const { level: _, code, text, ...details } = first;
    throw new Refused(code, text, { ...details, also });
  }
  if (pipeline != null && meant.length === 0) {
    const hint = suggest(
      pipeline,
      outlines.map(({ name }) => name),
      'Add one under "pipelines".',
    );
    throw new Refused('UNKNOWN_PIPELINE', `There is no pipeline ${JSON.stringify(pipeline)}`, { hint });
  }
  return { project, names: (pipeline === undefined ? outlines : meant).map(({ name }) => name), messages: distinct };
}
