/** What no table of a system can hold. It is known without connecting, so a run can stop before it seals a batch. */
export interface TableLimits {
  /** Why no column can have this name. */
  nameFault(name: string): string | undefined;
  textHoldsNul: boolean;
}

export const POSTGRES_LIMITS: TableLimits = {
  nameFault(name) {
    if (/^(tableoid|xmin|xmax|cmin|cmax|ctid)$/.test(name)) return 'PostgreSQL keeps that name for a column of its own';
    return Buffer.byteLength(name) > 63 ? "it is longer than PostgreSQL's 63 bytes" : undefined;
  },
  textHoldsNul: false,
};

const MYSQL_LIMITS: TableLimits = {
  nameFault(name) {
    if (/^db_(row_id|trx_id|roll_ptr)$/i.test(name)) return 'MySQL keeps that name for a column of its own';
    if (/\s$|[\u{10000}-\u{10FFFF}]/u.test(name)) return "in MySQL a name can't end in a space or hold an emoji";
    return name.length > 64 ? "it is longer than MySQL's 64 characters" : undefined;
  },
  textHoldsNul: true,
};

/** By the type of connection. */
export const TABLE_LIMITS: Partial<Record<string, TableLimits>> = { postgres: POSTGRES_LIMITS, mysql: MYSQL_LIMITS };
