import { SaxesParser } from 'saxes';

/** Names have no namespace prefix. */
export interface XmlElement {
  name: string;
  text: string;
  children: XmlElement[];
}

/** The first of 32 code points that Unicode keeps for a program's own use. */
const STAND_INS = 0xfdd0;

/** Undefined unless the text is one whole document. */
export function parseXml(xml: string): XmlElement | undefined {
  const top: XmlElement = { name: '', text: '', children: [] };
  const open = [top];
  const current = (): XmlElement => open.at(-1) ?? top;
  const addText = (text: string): void => {
    current().text += text.replace(/[\uFDD0-\uFDEF]/g, (standIn) =>
      String.fromCharCode(standIn.charCodeAt(0) - STAND_INS),
    );
  };
  const parser = new SaxesParser();
  parser.on('opentag', ({ name }) => {
    const element = { name: name.slice(name.indexOf(':') + 1), text: '', children: [] };
    current().children.push(element);
    open.push(element);
  });
  parser.on('closetag', () => void open.pop());
  parser.on('text', addText);
  parser.on('cdata', addText);
  try {
    // .NET writes control characters in a way that XML forbids, and one such cell must not stop a load.
    parser.write(
      xml.replace(/&#x([01]?[\dA-F]);/gi, (_, code) => String.fromCharCode(STAND_INS + Number(`0x${code}`))),
    );
    parser.close();
    return top.children[0];
  } catch {
    return undefined;
  }
}

export function childrenOf(element: XmlElement | undefined, name: string): XmlElement[] {
  return element?.children.filter((child) => child.name === name) ?? [];
}

export function descendant(element: XmlElement | undefined, ...names: string[]): XmlElement | undefined {
  return names.reduce((found, name) => childrenOf(found, name)[0], element);
}

export function textElement(name: string, text: string, attributes = ''): string {
  return `<${name}${attributes}>${text.replace(/[<>&\r]/g, (letter) => `&#${letter.charCodeAt(0)};`)}</${name}>`;
}
