import { connect, type Socket } from 'node:net';
import { Malformed } from './bytes.ts';
import { framed, frameSplitter } from './frames.ts';
import { CREDIT, encodeMessage, FLAG, parseReply, type Reply, type SmbRequest } from './header.ts';
import { isSealed, type Protection } from './protection.ts';
import { StatusError } from './status.ts';

/** The connection is gone, and with it every open file. A new one may work. */
export class Disconnected extends Error {
  override readonly name = 'Disconnected';
}

/** A reply, and the message that it answers as that was sent. */
export interface Exchange extends Reply {
  sent: Buffer;
}

interface PendingRequest {
  request: SmbRequest;
  charge: number;
  resolve(exchange: Exchange): void;
  reject(error: unknown): void;
}

const CREDITS_TO_HOLD = 512;
const UNSOLICITED = 0xffff_ffff_ffff_ffffn;
const SESSION_ENDED = ['NETWORK_SESSION_EXPIRED', 'USER_SESSION_DELETED', 'NETWORK_NAME_DELETED'];

/** One TCP connection that many callers share. It sends as the server's credits allow, and matches up the replies. */
export class Channel {
  // The handshake fills these in as it learns them.
  sessionId = 0n;
  treeId = 0;
  largeMessages = false;
  protection: Protection | undefined;

  readonly #socket: Socket;
  readonly #waiting: PendingRequest[] = [];
  readonly #sent = new Map<bigint, PendingRequest & { message: Buffer }>();
  #nextId = 0n;
  #credits = 1;
  #creditsInUse = 0;
  #failure: unknown;

  /** `timeout` is how many milliseconds the server may stay silent while it owes a reply. */
  constructor(host: string, port: number, timeout: number) {
    const split = frameSplitter();
    this.#socket = connect({ host, port, timeout, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 })
      .on('error', (error: NodeJS.ErrnoException) => this.close(new Disconnected(error.code ?? error.message)))
      .on('close', () => this.close(new Disconnected('the server closed the connection')))
      .on('timeout', () => {
        if (this.#sent.size > 0) this.close(new Disconnected(`no answer within ${timeout / 1000} s`));
      })
      .on('data', (bytes: Buffer) => {
        try {
          for (const frame of split(bytes)) this.#receive(frame);
          this.#sendWaiting();
        } catch (error) {
          this.close(error);
        }
      });
  }

  get isOpen(): boolean {
    return this.#failure === undefined;
  }

  /** The largest payload that half of the server's credits would pay for. */
  get affordable(): number {
    return Math.max(1, Math.floor((this.#credits + this.#creditsInUse) / 2)) * CREDIT;
  }

  /** Throws `StatusError` unless the reply has the `expected` status. */
  async call(request: SmbRequest, expected = 'SUCCESS'): Promise<Exchange> {
    if (!this.isOpen) throw this.#failure;
    const exchange = await new Promise<Exchange>((resolve, reject) => {
      this.#waiting.push({ request, charge: Math.max(1, Math.ceil((request.payload ?? 0) / CREDIT)), resolve, reject });
      this.#sendWaiting();
    });
    if (exchange.status !== expected) throw new StatusError(exchange.status);
    return exchange;
  }

  close(reason: unknown = new Disconnected('the connection was closed')): void {
    this.#failure ??= reason;
    this.#socket.destroy();
    for (const call of [...this.#sent.values(), ...this.#waiting.splice(0)]) call.reject(this.#failure);
    this.#sent.clear();
  }

  #sendWaiting(): void {
    for (let call = this.#waiting[0]; call !== undefined && call.charge <= this.#credits; call = this.#waiting[0]) {
      this.#send(call);
      this.#waiting.shift();
    }
    if (this.#waiting.length > 0 && this.#sent.size === 0) this.close(new Disconnected('the server grants no credit'));
  }

  #send(call: PendingRequest): void {
    const short = this.#credits + this.#creditsInUse < CREDITS_TO_HOLD;
    const message = encodeMessage(call.request, {
      messageId: this.#nextId,
      charge: this.largeMessages ? call.charge : 0,
      creditsWanted: call.charge + (short ? 64 : 0),
      sessionId: this.sessionId,
      treeId: this.treeId,
    });
    this.#sent.set(this.#nextId, { ...call, message });
    this.#nextId += BigInt(call.charge);
    this.#credits -= call.charge;
    this.#creditsInUse += call.charge;
    this.#socket.write(framed(this.protection?.wrap(message) ?? message));
  }

  #receive(frame: Buffer): void {
    const sealed = isSealed(frame);
    const reply = parseReply(sealed && this.protection ? this.protection.unwrap(frame) : frame);
    // Servers sign none of the next three kinds, so none of them may give a caller an answer.
    if (reply.messageId === UNSOLICITED) return;
    if (SESSION_ENDED.includes(reply.status)) throw new Disconnected(`the server ended the session: ${reply.status}`);
    const call = this.#sent.get(reply.messageId);
    if (call?.request.command !== reply.command) throw new Malformed('a reply answers no request');
    this.#credits += reply.credits;
    if (reply.status === 'PENDING' && (reply.flags & FLAG.async) !== 0) return;

    if (!sealed) this.protection?.unwrap(frame);
    this.#sent.delete(reply.messageId);
    this.#creditsInUse -= call.charge;
    call.resolve({ ...reply, sent: call.message });
  }
}
