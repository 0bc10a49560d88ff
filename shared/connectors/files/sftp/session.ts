import type { Client, SFTPWrapper } from 'ssh2';
import { ifPossible, reasonOf, succeeds } from '../../../base/errors.ts';

export const status = { endOfFile: 1, noSuchFile: 2, permissionDenied: 3 };

const ANSWER_MILLISECONDS = 120_000;

type OnAnswer<T> = (error: Error | null | undefined, value?: T) => void;

/** Any request that was cut off, or made after the connection was lost, fails with this. */
export class SessionLost extends Error {}

/** The status that the server answered with, if the error is such an answer. */
export function statusOf(error: unknown): number | undefined {
  const { code } = (error ?? {}) as { code?: unknown };
  return typeof code === 'number' ? code : undefined;
}

/** Undefined if the server answers with `expected`. */
export function unless<T>(expected: number, request: Promise<T>): Promise<T | undefined> {
  return ifPossible(request, (error) => statusOf(error) === expected);
}

/** SFTP requests as promises that always settle, which the library's callbacks don't once a connection is gone. */
export class SftpSession {
  readonly #client: Client;
  readonly #waiting = new Set<OnAnswer<never>>();
  #sftp!: SFTPWrapper;
  #lost: SessionLost | undefined;

  private constructor(client: Client) {
    this.#client = client;
    client.on('error', (error) => this.#lose(error.message)).on('close', () => this.#lose());
  }

  static async start(client: Client): Promise<SftpSession> {
    const session = new SftpSession(client);
    try {
      session.#sftp = await session.ask<SFTPWrapper>((_, answer) => client.sftp(answer));
    } catch (error) {
      session.close();
      throw error;
    }
    session.#sftp.on('error', (error: Error) => session.#lose(error.message)).on('close', () => session.#lose());
    return session;
  }

  ask<T = void>(request: (sftp: SFTPWrapper, answer: OnAnswer<T>) => unknown): Promise<T> {
    if (this.#lost !== undefined) return Promise.reject(this.#lost);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.#lose('the server stopped answering'), ANSWER_MILLISECONDS);
      const finish: OnAnswer<T> = (error, value) => {
        clearTimeout(timer);
        this.#waiting.delete(finish);
        if (error) reject(error);
        else resolve(value as T);
      };
      this.#waiting.add(finish);
      try {
        request(this.#sftp, (error, value) =>
          finish(error && statusOf(error) === undefined ? new SessionLost(error.message) : error, value),
        );
      } catch (error) {
        finish(error as Error);
      }
    });
  }

  /** For a request that only some servers know. False if this one doesn't. */
  askIfKnown(request: (sftp: SFTPWrapper, answer: OnAnswer<void>) => unknown): Promise<boolean> {
    const unknown = /does not support this extended request|unsupported/i;
    return succeeds(this.ask(request), (error) => unknown.test(reasonOf(error)));
  }

  /** For a handle that was only read from, where a failure changes nothing. */
  release(handle: Buffer): void {
    this.ask((sftp, answer) => sftp.close(handle, answer)).catch(() => undefined);
  }

  close(): void {
    this.#lose('the connection was closed');
  }

  #lose(reason = 'the connection was lost'): void {
    if (this.#lost !== undefined) return;
    this.#lost = new SessionLost(reason);
    for (const finish of this.#waiting) finish(this.#lost);
    this.#client.end().destroy();
  }
}
