import { posix } from 'node:path';
import { unreadable } from '../read/detect-format.ts';
import { damaged, Fault } from '../read/fault.ts';
import { MEGABYTE, MOST_SHARED_STRING_BYTES, mostUnpackedBytes } from '../read/limits.ts';
import type { ZipMember } from '../read/zip.ts';
import { type CellStyle, styleOf } from './cell-values.ts';
import { RichText, readXml, type XmlAttributes } from './xml.ts';

export interface Sheet {
  name: string;
  hidden: boolean;
  part: ZipMember;
}

/** Everything that is needed to make sense of a sheet's cells. */
export interface Workbook {
  sheets: Sheet[];
  strings: string[];
  styles: CellStyle[];
  countsFrom1904: boolean;
  /** Its writer asks for every formula to be worked out when it is opened. */
  awaitsCalculation: boolean;
  /** The most text that a sheet may come to, once its shared strings are written out. */
  mostBytes: number;
}

interface Relationship {
  id: string | undefined;
  kind: string;
  part: ZipMember | undefined;
}

/** What a string costs in memory beyond its characters. */
const STRING_OVERHEAD = 24;

export async function openWorkbook(members: ZipMember[]): Promise<Workbook> {
  const main =
    (await linksOf('', members)).find(({ kind }) => kind === 'officeDocument')?.part ??
    partAt('xl/workbook.xml', members);
  const elements = main?.name.endsWith('.bin')
    ? []
    : await elementsOf(main, ['sheets', 'sheet', 'workbookPr', 'calcPr']);
  if (main === undefined || elements.length === 0) throw unreadable('an Office document other than an xlsx workbook');
  const links = await linksOf(main.name, members);
  const linked = (kind: string): ZipMember | undefined =>
    links.find((link) => link.kind === kind)?.part ?? partAt(`${posix.dirname(main.name)}/${kind}.xml`, members);
  const isSet = (flag: string): boolean => elements.some((each) => each[flag] === '1' || each[flag] === 'true');
  const sheets = elements.flatMap(({ name, state = 'visible', ...others }) => {
    if (name === undefined) return [];
    const id = Object.entries(others).find(([key]) => key.endsWith(':id'))?.[1];
    const link = links.find((each) => each.id === id);
    if (link?.part === undefined) throw damaged('workbook', `the sheet "${name}" is missing`);
    return link.kind === 'worksheet' ? [{ name, hidden: state !== 'visible', part: link.part }] : [];
  });
  return {
    sheets,
    strings: await stringsOf(linked('sharedStrings')),
    styles: await stylesOf(linked('styles')),
    countsFrom1904: isSet('date1904'),
    awaitsCalculation: isSet('fullCalcOnLoad'),
    mostBytes: mostUnpackedBytes(members.reduce((sum, { packedSize }) => sum + packedSize, 0)),
  };
}

function partAt(path: string, members: ZipMember[]): ZipMember | undefined {
  const wanted = posix.resolve('/', path).slice(1).toLowerCase();
  return members.find(({ name }) => name.toLowerCase() === wanted);
}

/** The parts that a part points to. The package's own name is empty. */
async function linksOf(name: string, members: ZipMember[]): Promise<Relationship[]> {
  const { dir, base } = posix.parse(`/${name}`);
  const links = await elementsOf(partAt(`${dir}/_rels/${base}.rels`, members), ['Relationship']);
  return links.map(({ Id, Type = '', Target = '' }) => ({
    id: Id,
    kind: posix.basename(Type),
    part: partAt(posix.resolve(dir, Target), members),
  }));
}

async function elementsOf(part: ZipMember | undefined, tags: string[]): Promise<XmlAttributes[]> {
  const found: XmlAttributes[] = [];
  await readXml(small(part), { open: (tag, attributes) => tags.includes(tag) && found.push(attributes) });
  return found;
}

function small(part: ZipMember | undefined): ZipMember | undefined {
  if (part !== undefined && part.size > 32 * MEGABYTE) throw damaged('workbook', `${part.name} is far too large`);
  return part;
}

async function stringsOf(part: ZipMember | undefined): Promise<string[]> {
  const strings: string[] = [];
  const rich = new RichText();
  let size = 0;
  await readXml(part, {
    open: (tag) => rich.at(tag, true),
    text(text) {
      size += text.length;
      rich.add(text);
    },
    close(tag) {
      rich.at(tag, false);
      if (tag === 'si') strings.push(rich.take());
      if (size + strings.length * STRING_OVERHEAD <= MOST_SHARED_STRING_BYTES) return;
      const reason = `its text comes to more than the limit of ${MOST_SHARED_STRING_BYTES / MEGABYTE} MB`;
      throw new Fault({ reason, hint: 'Have it saved as CSV.' });
    },
  });
  return strings;
}

async function stylesOf(part: ZipMember | undefined): Promise<CellStyle[]> {
  const codes = new Map<string | undefined, string | undefined>();
  const formats: string[] = [];
  let list = '';
  await readXml(small(part), {
    open(tag, { numFmtId, formatCode }) {
      if (/^(numFmts|cellXfs|cellStyleXfs|dxfs)$/.test(tag)) list = tag;
      if (tag === 'numFmt' && list === 'numFmts') codes.set(numFmtId, formatCode);
      if (tag === 'xf' && list === 'cellXfs') formats.push(numFmtId ?? '0');
    },
  });
  return formats.map((id) => styleOf(Number(id), codes.get(id)));
}
