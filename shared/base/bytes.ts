export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Copying a few words is quicker than calling out to do it. */
const SHORT_BYTES = 256;

/** Copies from `start` up to `end`, and says where the copy ends in `target`. */
export function copyBytes(source: DataView, start: number, end: number, target: DataView, place: number): number {
  let from = start;
  let to = place;
  if (end - start > SHORT_BYTES) {
    new Uint8Array(target.buffer, target.byteOffset, target.byteLength).set(
      new Uint8Array(source.buffer, source.byteOffset + start, end - start),
      place,
    );
    return place + end - start;
  }
  for (; from + 4 <= end; from += 4, to += 4) target.setInt32(to, source.getInt32(from, true), true);
  for (; from < end; from++, to++) target.setUint8(to, source.getUint8(from));
  return to;
}

/** Bytes that are added to at their end. */
export class GrowingBytes {
  /** How many are filled. */
  length = 0;
  bytes: Buffer;
  view: DataView;

  constructor(room: number) {
    this.bytes = Buffer.allocUnsafeSlow(room);
    this.view = viewOf(this.bytes);
  }

  /** Makes room for `more` after `length`, which may replace `bytes` and `view`. */
  reserve(more: number): void {
    if (this.length + more <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(this.length + more, this.bytes.length * 2));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.view = viewOf(larger);
  }

  /** Adds text as UTF-8, and leaves room for `more`. */
  append(text: string, more = 0): void {
    this.reserve(text.length * 3 + more);
    this.length += this.bytes.write(text, this.length);
  }
}
