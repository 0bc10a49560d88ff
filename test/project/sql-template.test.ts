import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import Database from 'libsql';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { checkCondition } from '../../shared/project/sql/checks.ts';
import { sqlSyntax } from '../../shared/project/sql/syntax.ts';
import { fillSql } from '../../shared/project/sql/template.ts';
import { needs } from '../support/servers/needs.ts';
import { texts } from './projects.ts';

const variables = {
  ...texts({ v: "o'\\", word: 'eu_1', wild: '5%_[' }),
  n: { type: 'number', text: '-5' },
  yes: { type: 'boolean', text: 'true' },
  date: { type: 'date', text: '2026-03-01' },
};

describe('fillSql', () => {
  it.each([
    ['postgres', "a = ${v} or b = '${v}'", "a = E'o''\\\\' or b = E'o''\\\\'"],
    ['postgres', '1 -${n}, ${yes}, ${date}', "1 -(-5), TRUE, '2026-03-01'"],
    ['postgres', 'log_${date:%Y%m%d}, "t-${date}", ${word}.t', 'log_20260301, "t-2026-03-01", eu_1.t'],
    ['postgres', "-- it's ${v}\n/* /* ' */ ${none} */ ${word}", "-- it's v\n/* /* ' */ none */ 'eu_1'"],
    ['postgres', "'$${v}'", "'${v}'"],
    ['mysql', `"a\\"\${v}" # '\n, 1--\${n}`, `"a\\"o'\\\\" # '\n, 1--(-5)`],
    ['mysql', "a LIKE CONCAT('%', ${wild}) AND b = ${wild}", "a LIKE CONCAT('%', '5\\\\%\\\\_[') AND b = '5%_['"],
    ['sqlserver', "[it's] = '${v}' and ${yes} = 1", "[it's] = N'o''\\' and 1 = 1"],
    ['sqlserver', "a LIKE'${wild}%'", "a LIKE N'5\\%\\_\\[%' ESCAPE N'\\'"],
    ['bigquery', "'''it's ${v}''', `p-1.${word}.t`", "'''it's o\\'\\\\''', `p-1.eu_1.t`"],
    ['sqlite', 'a like (select p from t where r = ${wild})', "a like (select p from t where r = '5%_[')"],
  ])('%s: %s', (system, template, sql) => {
    expect(fillSql(template, variables, sqlSyntax[system])).toBe(sql);
  });

  it.each([
    ['postgres', 't_${v}'],
    ['postgres', '"${v}"'],
    ['postgres', 'log_${date}'],
    ['postgres', '${word}${word}'],
    ['postgres', "U&'${v}'"],
    ['postgres', "'${v}"],
    ['mysql', "'\\${v}'"],
    ['bigquery', "r'${v}'"],
  ])('refuses in %s: %s', (system, template) => {
    expect(() => fillSql(template, variables, sqlSyntax[system])).toThrow(expect.objectContaining({ name: 'Refused' }));
  });
});

describe('checkCondition', () => {
  it.each(['a; b', 'a) or (b', '(a', '(a]', "a = 'b", 'a = "b', 'a /* b', 'a = $x$ b'])('refuses %s', (sql) => {
    expect(() => checkCondition(sql, sqlSyntax.postgres)).toThrow(expect.objectContaining({ code: 'BAD_SQL' }));
  });

  it('looks past strings, names and comments', () => {
    expect(() => checkCondition(`"a;(" = ';)' /* ; */ and b[1] = E'\\';' -- )`, sqlSyntax.postgres)).not.toThrow();
    expect(() => checkCondition("a = '\\'; b'", sqlSyntax.postgres)).toThrow('never closed');
    expect(() => checkCondition('a /*! ) or (1 */', sqlSyntax.mysql)).toThrow('would run');
  });
});

/** The engine itself is the judge of whether a value stayed data. */
function staysData(system, forms, firstRow) {
  const awkward = fc.string({ unit: fc.constantFrom(...`'"\\%_[]$!;-/*\n\r aé{}`, '$$', '$q$', '${v}'), maxLength: 8 });
  const select = (list, values) => firstRow(fillSql(`select ${list.join(', ')}`, texts(values), sqlSyntax[system]));

  it('reads any value back as it was given', async () => {
    const property = fc.asyncProperty(awkward, async (v) => {
      expect(await select(['${v}', ...forms], { v })).toEqual([v, ...forms.map(() => `<${v}>`)]);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it('takes no part of a value as a wildcard', async () => {
    const patterns = ["'%${v}%'", "'%' || ${v} || '%'", "lower('%${v}%')", "'%${v}%' escape '!'"];
    const tests = patterns.map((pattern) => `case when \${text} like ${pattern} then 'y' else 'n' end`);
    const property = fc.asyncProperty(awkward, async (v) => {
      for (const text of [`x${v}x`, `x${v.replace(/[%_]/, 'z')}x`]) {
        expect(await select(tests, { v, text })).toEqual(patterns.map(() => (text.includes(v) ? 'y' : 'n')));
      }
    });
    await fc.assert(property, { seed: 2, numRuns: 40 });
  });
}

const POSTGRES_FORMS = ["'<${v}>'", "E'\\x3c${v}>'", '$q$<${v}>$q$'];

describe('on SQLite', () => {
  const database = new Database(':memory:');
  staysData('sqlite', ["'<${v}>'"], async (sql) => database.prepare(sql).raw().all()[0]);
});

describe('on DuckDB', () => {
  const connecting = DuckDBInstance.create().then((instance) => instance.connect());
  staysData('duckdb', POSTGRES_FORMS, async (sql) => (await (await connecting).runAndReadAll(sql)).getRows()[0]);
});

needs('postgres')('on PostgreSQL', () => {
  const client = new pg.Client(process.env.DOGEAR_TEST_POSTGRES);
  beforeAll(() => client.connect());
  afterAll(() => client.end());
  staysData('postgres', POSTGRES_FORMS, async (text) => (await client.query({ text, rowMode: 'array' })).rows[0]);
});
