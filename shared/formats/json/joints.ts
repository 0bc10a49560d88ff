import { stringOf } from '../../base/split-json.ts';
import { MOST_COLUMNS } from '../read/limits.ts';
import { jsonProblem } from './json-text.ts';

/** What stands between two values of a one-line record: `{"id":`, `, "name": ` or the `}` and the line's end. */
export interface Joint<Member> {
  bytes: Buffer;
  /** The same, four at a time, as far as that goes. */
  words: Int32Array;
  /** What its key stands for. The last joint of a line has none. */
  member: Member | undefined;
  /** The one that came next last time. */
  next: Joint<Member> | undefined;
}

const KEY = String.raw`[ \t]*("(?:[^"\\\0-\x1f]|\\.)*")[ \t]*:[ \t]*`;
const FIRST = new RegExp(String.raw`^[ \t]*\{${KEY}`);
const LATER = new RegExp(String.raw`^[ \t]*(?:,${KEY}|\}[ \t]*\r?\n)`);
const LONGEST_JOINT = 256;

/** Records nearly always have the same keys in the same order, so a joint is foreseen, and then only compared. */
export class Joints<Member> {
  /** Stands before each line's first. */
  readonly start: Joint<Member> = jointOf('');
  readonly #known = new Map<string, Joint<Member>>();
  readonly #memberOf: (key: string) => Member | undefined;

  constructor(memberOf: (key: string) => Member | undefined) {
    this.#memberOf = memberOf;
  }

  /** The joint that stands at `at`, unless none does or its key is no member. */
  after(last: Joint<Member>, bytes: Buffer, view: DataView, at: number): Joint<Member> | undefined {
    const { next } = last;
    if (next !== undefined && standsAt(next, bytes, view, at)) return next;
    const [text, key] =
      (last === this.start ? FIRST : LATER).exec(bytes.toString('utf8', at, at + LONGEST_JOINT)) ?? [];
    last.next = text === undefined ? undefined : (this.#known.get(text) ?? this.#learn(text, key));
    return last.next;
  }

  #learn(text: string, key: string | undefined): Joint<Member> | undefined {
    const member = key === undefined || jsonProblem(key) !== undefined ? undefined : this.#memberOf(stringOf(key));
    if ((key !== undefined && member === undefined) || this.#known.size > 2 * MOST_COLUMNS) return undefined;
    const joint = jointOf(text, member);
    this.#known.set(text, joint);
    return joint;
  }
}

function jointOf<Member>(text: string, member?: Member): Joint<Member> {
  const bytes = Buffer.from(text);
  const words = Int32Array.from({ length: bytes.length >> 2 }, (_, index) => bytes.readInt32LE(index * 4));
  return { bytes, words, member, next: undefined };
}

function standsAt({ bytes, words }: Joint<unknown>, source: Buffer, view: DataView, at: number): boolean {
  if (at + bytes.length > source.length) return false;
  for (let word = 0; word < words.length; word++) if (view.getInt32(at + word * 4, true) !== words[word]) return false;
  for (let byte = words.length * 4; byte < bytes.length; byte++) if (source[at + byte] !== bytes[byte]) return false;
  return true;
}
