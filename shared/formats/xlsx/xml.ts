import { decoded } from '../read/decode.ts';
import { damaged, Fault } from '../read/fault.ts';
import { MOST_NESTING, MOST_ROW_BYTES } from '../read/limits.ts';
import type { ZipMember } from '../read/zip.ts';

export type XmlAttributes = Record<string, string | undefined>;

/** Tags come without their namespace prefix. */
export interface XmlVisitor {
  open?(tag: string, attributes: XmlAttributes): void;
  text?(text: string): void;
  close?(tag: string): void;
}

/** Parses one part of a workbook in bounded memory, pausing after each chunk. No entity is ever expanded. */
export async function* walkXml(part: ZipMember, visitor: XmlVisitor): AsyncGenerator<void> {
  const { SaxesParser } = await import('saxes');
  const parser = new SaxesParser();
  const local = (name: string): string => name.slice(name.indexOf(':') + 1);
  let [depth, sinceTag] = [0, 0];
  parser.on('opentag', ({ name, attributes }) => {
    if (++depth > MOST_NESTING) throw damaged('workbook', `${part.name} is nested too deeply`);
    sinceTag = 0;
    visitor.open?.(local(name), attributes);
  });
  parser.on('closetag', ({ name }) => {
    depth--;
    visitor.close?.(local(name));
  });
  parser.on('text', (text) => visitor.text?.(text));
  parser.on('cdata', (text) => visitor.text?.(text));
  parser.on('error', () => {
    throw damaged('workbook', `${part.name} is not well-formed XML`);
  });
  for await (const chunk of decoded(part.chunks, 'utf-8', 'Have the workbook written again.')()) {
    sinceTag += chunk.length;
    if (sinceTag > MOST_ROW_BYTES)
      throw new Fault({ reason: 'a cell is larger than a row may be', hint: 'Shorten it.' });
    parser.write(chunk.toString());
    yield;
  }
  parser.close();
}

export async function readXml(part: ZipMember | undefined, visitor: XmlVisitor): Promise<void> {
  if (part !== undefined) for await (const _ of walkXml(part, visitor));
}

/** Gathers the text of a string, which may come in formatted runs, and leaves out its phonetic guides. */
export class RichText {
  #text = '';
  #inText = false;
  #inGuide = false;

  at(tag: string, opens: boolean): void {
    if (tag === 't') this.#inText = opens;
    else if (tag === 'rPh') this.#inGuide = opens;
  }

  add(text: string): void {
    if (this.#inText && !this.#inGuide) this.#text += text;
  }

  take(): string {
    const text = unescaped(this.#text);
    this.#text = '';
    return text;
  }
}

/** Characters that XML can't hold are written as _x000D_. */
export function unescaped(text: string): string {
  return text.replace(/_x([0-9a-f]{4})_/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}
