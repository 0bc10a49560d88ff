import { expect, it } from 'vitest';
import { comparisonsIn } from '../../shared/project/sql/equality.ts';
import { sqlSyntax } from '../../shared/project/sql/syntax.ts';

const picks = (...templates) =>
  comparisonsIn(templates.map((template) => ({ template, syntax: sqlSyntax.postgres }))).some(
    ({ name, test }) => name === 'p' && test === 'equal',
  );

it.each([
  'tenant = ${p}',
  'tenant=-${p}',
  '${p} = tenant',
  "tenant = '${p}'",
  'tenant == ${p}',
  'tenant <=> ${p}',
  'tenant in (0, ${p})',
  '${p} IN (buyer, seller)',
  'paid is ${p}',
  'tenant is not distinct from ${p}',
  'not (tenant <> ${p})',
  'tenant = ((${p}))',
  '${p}::numeric(10, 2) = tenant',
  'cast(${p} as int) = cast(tenant as int)',
  "day = date '${p}'",
  'tenant /* the customer */ = -- of this run\n ${p}',
  'tenant = any(array[${p}])',
  '(tenant, kind) = (${p}, 1)',
  'id % 4 = coalesce(${p}, 0) + 1',
  "data->>'tenant' = ${p}",
  'tenant = (select ${p})',
  'id > 5 and (total < 3 or tenant = ${p}) order by id limit 5',
  'id between 1 and 5 and tenant = ${p}',
  'day between ${p} and ${p}',
  'case tenant when ${p} then true end',
  'tenant = case when id > 5 then ${p} else 0 end',
  "at::text like '${p}%'",
  'list_contains(tenants, ${p})',
  'exists (with given as (select ${p} as wanted) select 1 from given where tenant = given.wanted)',
])('finds equality in %s', (condition) => {
  expect(picks(`select * from t where ${condition}`)).toBe(true);
});

it.each([
  'total >= ${p}',
  '${p}<=total',
  'total <> ${p}',
  'total != ${p}',
  'tenant not in (${p})',
  'tenant is distinct from ${p}',
  'kind = 1 and total > ${p} and tenant = ${q}',
  'total between ${p} and 9 and kind = 1',
  'total between ${q} and ${p}',
  "at > now() - interval '${p} days'",
  'at > now() - make_interval(days => ${p})',
  'id in (select id from u where size > ${p})',
  'id in (select id from u where kind = 1 limit ${p})',
  'total > cast(${p} as int) and cast(kind as int) = 1',
  "note = 'a' -- tenant = ${p}",
  '${p} or kind = 1',
])('finds none in %s', (condition) => {
  expect(picks(`select *, \${p} as label from t where ${condition}`)).toBe(false);
});

it.each([
  ['select * from orders_${p}', true],
  ['select * from "shop_${p}".orders o where id > 5', true],
  ['select * from a left join b_${p} using (id)', true],
  ['select * from a, b_${p} where a.id = b.id', true],
  ['select * from a join b on a.id = b.id, c_${p}', true],
  ['select * from (select * from orders_${p}) o', true],
  ['select * from orders_of(${p})', true],
  ['select * from a, lateral orders_of(a.id, ${p})', true],
  ['select * from (select id, ${p} as label from t) o', false],
  ['select * from t, lateral (select ${p} as label) o', false],
  ['select extract(year from ${p}), ${p} from t', false],
  ['select * from t order by id, total * ${p}', false],
  ['select id, 1 from t union select id, ${p} from u', false],
])('says whether the variable chooses a table in %s', (query, chooses) => {
  expect(picks(query)).toBe(chooses);
});

it('follows a column that is selected from the variable into later SQL', () => {
  expect(picks('${p} as wanted', 'tenant = "wanted"')).toBe(true);
});
