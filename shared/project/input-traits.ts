import type { ColumnType } from '../base/columns.ts';
import type { FilesInput, Input } from './model.ts';

/** What an input's settings mean for the code around it, which needn't know its kind. */
export interface InputTraits {
  /** Its settings, if it reads files by their paths. */
  files?: FilesInput;
  /** Whether a person can set its bookmark with `--after VALUE`. */
  isSetByValue: boolean;
  /** Whether every row has every column. */
  hasFixedColumns?: boolean;
  /** Left out if it has no such setting. */
  onBadRow?: 'fail' | 'reject';
  /** Declared types that the input applies as it reads. It infers the others from the values. */
  readAs?: Record<string, ColumnType>;
  /** Declared types that staging must apply, because the input doesn't as it reads. */
  castTo?: Record<string, ColumnType>;
}

export function traitsOf(input: Input): InputTraits {
  switch (input.kind) {
    case 'rows':
      return { isSetByValue: true, hasFixedColumns: true, onBadRow: input.onBadRow ?? 'fail', castTo: input.columns };
    case 'files':
      return { files: input, isSetByValue: false, onBadRow: input.read.onBadRow, readAs: input.read.columns };
    case 'window':
      return { isSetByValue: true, readAs: input.columns };
  }
}
