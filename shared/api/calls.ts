import type { Identity, Operations, WithMessages } from '../admin/operations.ts';
import type { ErrorKind } from '../base/errors.ts';
import type { Environment } from '../base/scope.ts';
import type { Pipeline } from '../project/model.ts';
import type { PipelineOutline } from '../project/outline.ts';
import type { Role } from './roles.ts';

export interface Caller extends Identity {
  roles: Role[];
  /** Stays the same from one session to the next. Idempotency keys belong to it. */
  principal: string;
}

/** Work that touches a source. Once it has succeeded, `result` is what the command would print. */
export interface TaskView extends WithMessages {
  id: string;
  operation: string;
  status: 'running' | 'succeeded' | 'failed';
  result?: unknown;
  error?: ErrorKind;
}

export interface ErrorBody extends WithMessages {
  error: ErrorKind;
}

/** A project without its connections' settings. */
export interface ProjectView extends WithMessages {
  /** Whether the project file can be read and saved through this API. */
  editable: boolean;
  /** The environments that this host runs. */
  environments: Environment[];
  connections: Record<string, { types: Record<Environment, string> }>;
  pipelines: Record<string, Pipeline>;
}

export interface ProjectFile extends WithMessages {
  name: string;
  text: string;
  /** Changes whenever the text does. */
  version: string;
}

/** All that the API offers: the command's operations, and what a client needs besides. */
export interface Calls extends Operations {
  getTask(request: { id: string }): Promise<TaskView>;
  getCaller(request: object): Promise<WithMessages & { user: string; roles: Role[] }>;
  getProject(request: object): Promise<ProjectView>;
  getProjectFile(request: object): Promise<ProjectFile>;
  checkProjectFile(request: { text: string }): Promise<WithMessages & { outlines: PipelineOutline[] }>;
  /** Refused unless the file on disk is still at `version`. */
  saveProjectFile(request: { text: string; version: string }): Promise<ProjectFile>;
}

export type CallName = keyof Calls;
export type RequestOf<Name extends CallName> = Parameters<Calls[Name]>[0];
export type ResultOf<Name extends CallName> = Awaited<ReturnType<Calls[Name]>>;

export function call(calls: Partial<Calls>, name: CallName, request: unknown): Promise<object> {
  return (calls[name] as (request: unknown) => Promise<object>).call(calls, request);
}
