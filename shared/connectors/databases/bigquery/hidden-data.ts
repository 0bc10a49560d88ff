import { Failed } from '../../../base/errors.ts';

export interface JobStatistics {
  dataMaskingStatistics?: { dataMaskingApplied?: boolean };
  rowLevelSecurityStatistics?: { rowLevelSecurityApplied?: boolean };
}

/** Throws if a job was shown masks, or only some rows without `rowSecurity`. */
export function refuseHiddenData(statistics: JobStatistics, connection: string, rowSecurity = false): void {
  if (statistics.dataMaskingStatistics?.dataMaskingApplied === true) {
    throw new Failed('COLUMN_MASKED', `Connection ${connection} is shown masks in place of the values of a column`, {
      hint: 'Give its account Fine-Grained Reader on the policy tag, or list the tagged columns in "exclude".',
    });
  }
  if (rowSecurity || statistics.rowLevelSecurityStatistics?.rowLevelSecurityApplied !== true) return;
  throw new Failed('ROW_SECURITY', `Row-level security may hide rows from connection ${connection}`, {
    hint: 'Have a row access policy show its account every row that you want, then set "rowSecurity: true" on the input.',
  });
}
