import { Refused } from '../../../base/errors.ts';
import type { Window } from '../api-service.ts';
import type { TimeField } from './times.ts';

/** These records share the table `transaction`, where a code tells them apart. */
const TRANSACTION_TYPES = new Map(
  Object.entries({
    cashrefund: 'CashRfnd',
    cashsale: 'CashSale',
    check: 'Check',
    creditmemo: 'CustCred',
    customerdeposit: 'CustDep',
    customerpayment: 'CustPymt',
    customerrefund: 'CustRfnd',
    deposit: 'Deposit',
    estimate: 'Estimate',
    expensereport: 'ExpRept',
    inventoryadjustment: 'InvAdjst',
    invoice: 'CustInvc',
    itemfulfillment: 'ItemShip',
    itemreceipt: 'ItemRcpt',
    journalentry: 'Journal',
    opportunity: 'Opprtnty',
    purchaseorder: 'PurchOrd',
    returnauthorization: 'RtnAuth',
    salesorder: 'SalesOrd',
    transferorder: 'TrnfrOrd',
    vendorbill: 'VendBill',
    vendorcredit: 'VendCred',
    vendorpayment: 'VendPymt',
    workorder: 'WorkOrd',
  }),
);

const TIME_FORMAT = "'YYYY-MM-DD HH24:MI:SS'";

/**
 * The SuiteQL for a target's records in a window, after the id `afterId`. Paging by id has no limit on the number of
 * records, and skips none when others change meanwhile; an offset has both faults.
 */
export function suiteQl(
  target: string,
  window: Window | undefined,
  afterId?: bigint,
  fields: TimeField[] = [],
): string {
  const name = tableName(target);
  const type = TRANSACTION_TYPES.get(name);
  // Plain dates follow the account's time zone, and come back without their time.
  const changed = `SYS_EXTRACT_UTC(t.${name.startsWith('customrecord') ? 'lastmodified' : 'lastmodifieddate'})`;
  const conditions = [
    ...(type === undefined ? [] : [`t.type = '${type}'`]),
    ...(window === undefined ? [] : within(changed, window)),
    ...(afterId === undefined ? [] : [`t.id > ${afterId}`]),
  ];
  const times = fields.map(
    ({ name, alias, inUtc }) =>
      `, TO_CHAR(${inUtc ? `SYS_EXTRACT_UTC(t.${name})` : `t.${name}`}, ${TIME_FORMAT}) AS ${alias}`,
  );
  return [
    `SELECT t.*${window === undefined ? '' : `, TO_CHAR(${changed}, ${TIME_FORMAT}) AS lastmodified_utc`}${times.join('')}`,
    `FROM ${type === undefined ? name : 'transaction'} t`,
    ...(conditions.length === 0 ? [] : [`WHERE ${conditions.join(' AND ')}`]),
    'ORDER BY t.id',
  ].join(' ');
}

/** After the start, and up to and including the end. A first load of everything also takes records with no date. */
function within(changed: string, { start, end }: Window): string[] {
  const time = (instant: string): string => `TO_TIMESTAMP('${instant.slice(0, 19).replace('T', ' ')}', ${TIME_FORMAT})`;
  const upToEnd = `${changed} <= ${time(end)}`;
  return start === undefined ? [`(${upToEnd} OR ${changed} IS NULL)`] : [`${changed} > ${time(start)}`, upToEnd];
}

function tableName(target: string): string {
  if (/^[a-z]\w*$/i.test(target)) return target.toLowerCase();
  throw new Refused('BAD_TARGET', `${JSON.stringify(target)} is not the name of a NetSuite record`, {
    hint: 'Write it like Customer, SalesOrder or customrecord_shipment.',
  });
}
