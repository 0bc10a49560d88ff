import fc from 'fast-check';
import { expect, it } from 'vitest';
import { JsonText } from '../../../shared/connectors/apis/json-text.ts';

function rebuilt(json) {
  if (json.isList) return json.elements.map(rebuilt);
  if (json.isObject) return Object.fromEntries([...json.members].map(([name, value]) => [name, rebuilt(value)]));
  return JSON.parse(json.text);
}

it('takes any JSON apart as JSON.parse does, and puts it on one line', () => {
  const awkward = fc.string({ unit: fc.constantFrom(...'"\\,:[]{}\n a') });
  const values = fc.oneof(fc.jsonValue(), fc.dictionary(awkward, fc.array(awkward)));
  const check = (value, indent) => {
    const text = JSON.stringify(value, null, indent);
    const json = new JsonText(` ${text}\n`);
    expect(rebuilt(json)).toEqual(JSON.parse(text));
    expect(JSON.parse(json.line)).toEqual(JSON.parse(text));
    expect(json.line).not.toMatch(/[\r\n]/);
  };
  fc.assert(fc.property(values, fc.constantFrom('', '  ', '\r\t'), check), { seed: 7, numRuns: 500 });
});

it('follows a path through lists and through names that hold dots', () => {
  const json = new JsonText('{"@odata.nextLink":"x","a":[{"b.c":{"d":9007199254740993}}]}');
  expect(['@odata.nextLink', 'a.0.b.c.d', 'a.1', 'b'].map((path) => json.at(path)?.scalar)).toEqual([
    'x',
    '9007199254740993',
    undefined,
    undefined,
  ]);
});
