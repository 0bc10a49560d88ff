import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { json, realTime, startWebServer, tokenIssuer } from './web-server.ts';

const PARTNER_API = 'http://exacttarget.com/wsdl/partnerAPI';
const CLIENT = { clientId: 'package-id', clientSecret: 'package-s3cret' };
const parser = new XMLParser({
  ignoreAttributes: false,
  parseTagValue: false,
  htmlEntities: true,
  transformTagName: (name) => name.split(':').at(-1),
  isArray: (name) => name === 'Properties',
});
const US = new Intl.DateTimeFormat('en-US', {
  ...{ timeZone: 'UTC', year: 'numeric', month: 'numeric', day: 'numeric' },
  ...{ hour: 'numeric', minute: '2-digit', second: '2-digit' },
});
const COMPARE = {
  equals: (a, b) => String(a).toLowerCase() === b.toLowerCase(),
  greaterThanOrEqual: (a, b) => a >= b,
  lessThan: (a, b) => a < b,
};

const escaped = (value) =>
  String(value ?? '').replace(/[<&]|[^ -\uffff]/g, (c) => `&#x${c.charCodeAt(0).toString(16)};`);
const tags = (fields) =>
  Object.entries(fields).reduce((xml, [name, v]) => `${xml}<${name}>${escaped(v)}</${name}>`, '');
const soap = (body, status = 200) => ({
  status,
  headers: { 'content-type': 'text/xml; charset=utf-8' },
  body: `<?xml version="1.0" encoding="utf-8"?><soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"><soap:Body>${body}</soap:Body></soap:Envelope>`,
});
export const soapFault = (faultcode, faultstring) =>
  soap(`<soap:Fault>${tags({ faultcode, faultstring })}</soap:Fault>`, 500);
export const retrieved = (OverallStatus, results = [], RequestID = randomUUID()) =>
  soap(
    `<RetrieveResponseMsg xmlns="${PARTNER_API}">${tags({ OverallStatus, RequestID })}${results.map((xml) => `<Results>${xml}</Results>`).join('')}</RetrieveResponseMsg>`,
  );

function matches(filter, object) {
  if (filter === undefined) return true;
  if (filter['@_xsi:type'] === 'ComplexFilterPart') {
    assert.equal(filter.LogicalOperator, 'AND');
    return matches(filter.LeftOperand, object) && matches(filter.RightOperand, object);
  }
  assert.equal(filter['@_xsi:type'], 'SimpleFilterPart');
  if (filter.SimpleOperator === 'isNull') return object[filter.Property] == null;
  if (filter.SimpleOperator !== 'equals') assert.match(filter.DateValue, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d$/);
  const value = object[filter.Property];
  return value != null && COMPARE[filter.SimpleOperator](value, filter.DateValue ?? filter.Value);
}

function cell(value, type) {
  if (value != null && type === 'Date')
    return US.format(new Date(`${value}Z`))
      .replace(',', '')
      .replace(/\s/g, ' ');
  return typeof value === 'boolean' ? (value ? 'True' : 'False') : value;
}

/**
 * Salesforce Marketing Cloud's token service and SOAP Retrieve call. `dataExtensions` maps a name to
 * `{ fields: { Id: 'Number', Total: 'Decimal(12,2)', ModifiedDate: 'Date' }, primaryKey, rows }`. Its key is `key-NAME`. Dates in
 * rows are ISO with no zone, in server time (UTC-6).
 */
export async function startMarketingCloud({ dataExtensions = {}, pageSize = 2500, now = realTime } = {}) {
  const tokens = tokenIssuer(now, 1200);
  const unsent = new Map();

  function issueToken(body) {
    const { grant_type, client_id, client_secret } = JSON.parse(body);
    assert.equal(grant_type, 'client_credentials');
    if (client_id !== CLIENT.clientId || client_secret !== CLIENT.clientSecret) {
      return json({ error: 'invalid_client', error_description: 'Client authentication failed.' }, 401);
    }
    return json({ access_token: tokens.issue(), expires_in: 1079, soap_instance_url: `${web.origin}/` });
  }

  function describe(type) {
    return Object.entries(dataExtensions).flatMap(([Name, { fields, primaryKey = [] }]) => {
      if (type === 'DataExtension') return [{ Name, CustomerKey: `key-${Name}` }];
      const described = Object.entries(fields).map(([field, declared], Ordinal) => {
        const [FieldType, MaxLength, Scale = 0] = declared.match(/\w+/g);
        return {
          'DataExtension.CustomerKey': `key-${Name}`,
          Name: field,
          FieldType,
          MaxLength,
          Scale,
          Ordinal,
          IsPrimaryKey: primaryKey.includes(field),
        };
      });
      return described.reverse();
    });
  }

  function find({ ObjectType, Properties, Filter }) {
    if (/^DataExtension(Field)?$/.test(ObjectType)) {
      const found = describe(ObjectType).filter((object) => matches(Filter, object));
      return found.map((object) => tags(Object.fromEntries(Properties.map((name) => [name, object[name]]))));
    }
    const { fields, rows } = dataExtensions[/^DataExtensionObject\[(.+)\]$/.exec(ObjectType)[1]];
    for (const name of Properties) assert.ok(name in fields, `no field ${name}`);
    const property = (row, Name) => `<Property>${tags({ Name, Value: cell(row[Name], fields[Name]) })}</Property>`;
    return rows
      .filter((row) => matches(Filter, row))
      .map(
        (row) =>
          `<Type>DataExtensionObject</Type><Properties>${Properties.map((name) => property(row, name)).join('')}</Properties>`,
      );
  }

  function retrieve({ headers, body }) {
    assert.equal(XMLValidator.validate(body), true);
    assert.equal(headers.soapaction, 'Retrieve');
    assert.match(headers['content-type'], /^text\/xml/);
    const { Header, Body } = parser.parse(body).Envelope;
    assert.equal(Header.fueloauth['@_xmlns'], 'http://exacttarget.com');
    assert.equal(Body.RetrieveRequestMsg['@_xmlns'], PARTNER_API);
    if (!tokens.accepts(Header.fueloauth['#text'])) return soapFault('q0:Security', 'Token Expired');
    const request = Body.RetrieveRequestMsg.RetrieveRequest;
    // One id serves every page, and each use of it moves on.
    const id = request.ContinueRequest ?? randomUUID();
    if (request.ContinueRequest === undefined) unsent.set(id, find(request));
    const page = unsent.get(id).splice(0, request.ObjectType.includes('[') ? pageSize : 2500);
    return retrieved(unsent.get(id).length > 0 ? 'MoreDataAvailable' : 'OK', page, id);
  }

  const web = await startWebServer((request) => {
    assert.equal(request.method, 'POST');
    if (request.url.pathname === '/v2/token') return issueToken(request.body);
    assert.equal(request.url.pathname, '/Service.asmx');
    return retrieve(request);
  });
  return Object.assign(web, {
    settings: { type: 'marketing-cloud', authUrl: web.origin, ...CLIENT },
    dataExtensions,
    tokens,
  });
}
