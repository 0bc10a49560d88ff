import { crc32, deflateRawSync } from 'node:zlib';

function words(...pairs) {
  return Buffer.concat(
    pairs.map(([size, value]) => {
      const bytes = Buffer.alloc(size);
      bytes.writeUIntLE(value, 0, size);
      return bytes;
    }),
  );
}

/** `claim` overrides what the zip says about each member. */
export function zipOf(members, claim = {}) {
  const [entries, directory] = [[], []];
  for (const [path, content] of Object.entries(members)) {
    const [name, plain] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(plain);
    const { size = plain.length, checksum = crc32(plain), flags = 0x800 } = claim;
    const facts = words(
      [2, 20],
      [2, flags],
      [2, 8],
      [4, 0],
      [4, checksum],
      [4, packed.length],
      [4, size],
      [2, name.length],
      [2, 0],
    );
    const offset = Buffer.concat(entries).length;
    entries.push(Buffer.from('PK\x03\x04'), facts, name, packed);
    directory.push(Buffer.from('PK\x01\x02'), words([2, 20]), facts, words([6, 0], [4, 0], [4, offset]), name);
  }
  const [body, listing, count] = [Buffer.concat(entries), Buffer.concat(directory), Object.keys(members).length];
  const end = words([4, 0], [2, count], [2, count], [4, listing.length], [4, body.length], [2, 0]);
  return Buffer.concat([body, listing, Buffer.from('PK\x05\x06'), end]);
}

const FORMATS = { date: 14, datetime: 22, time: 21, duration: 46, custom: 164, money: 165, zip: 166 };
const STYLES = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-409]dd\\.mm\\.yyyy"/>
  <numFmt numFmtId="165" formatCode="[Red]#,##0.00 &quot;days&quot;"/><numFmt numFmtId="166" formatCode="00000"/></numFmts>
  <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
  <cellXfs>${[0, ...Object.values(FORMATS)].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs></styleSheet>`;

/** A cell is a shared string, a number, null, `{ [style]: stored }`, or `{ type, xml }` as it should be written. */
export function workbookOf(sheets, { from1904 = false, hidden = [], folder = 'xl/', uncalculated = false } = {}) {
  const strings = [];
  function cellXml(cell, place) {
    if (cell === null) return '';
    if (typeof cell === 'string') return `<c r="${place}" t="s"><v>${strings.push(cell) - 1}</v></c>`;
    if (typeof cell === 'number') return `<c r="${place}"><v>${cell}</v></c>`;
    if (cell.xml) return `<c r="${place}" t="${cell.type}">${cell.xml}</c>`;
    const [[style, stored]] = Object.entries(cell);
    return `<c r="${place}" s="${Object.keys(FORMATS).indexOf(style) + 1}"><v>${stored}</v></c>`;
  }
  const rowXml = (row, at) =>
    row.length === 0
      ? ''
      : `<row r="${at + 1}">${row.map((cell, k) => cellXml(cell, `${String.fromCharCode(65 + k)}${at + 1}`)).join('')}</row>`;
  const names = Object.keys(sheets);
  const parts = names.map((name, at) => [
    `${folder}worksheets/s${at}.xml`,
    `<worksheet><sheetData>${sheets[name].map(rowXml).join('')}</sheetData></worksheet>`,
  ]);
  const listed = names.map(
    (name, at) => `<sheet name="${name}" r:id="r${at}"${hidden.includes(name) ? ' state="hidden"' : ''}/>`,
  );
  const links = names.map((_, at) => `<Relationship Id="r${at}" Type="x/worksheet" Target="worksheets/s${at}.xml"/>`);
  return zipOf({
    '[Content_Types].xml': '<Types/>',
    '_rels/.rels': `<Relationships><Relationship Type="x/officeDocument" Target="${folder}workbook.xml"/></Relationships>`,
    [`${folder}workbook.xml`]: `<workbook><workbookPr date1904="${Number(from1904)}"/><sheets>${listed.join('')}</sheets><calcPr fullCalcOnLoad="${uncalculated}"/></workbook>`,
    [`${folder}_rels/workbook.xml.rels`]: `<Relationships>${links.join('')}</Relationships>`,
    [`${folder}styles.xml`]: STYLES,
    [`${folder}sharedStrings.xml`]: `<sst>${strings.map((text) => `<si><t>${text}</t></si>`).join('')}</sst>`,
    ...Object.fromEntries(parts),
  });
}
