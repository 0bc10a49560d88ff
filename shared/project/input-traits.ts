import type { ColumnType } from '../base/columns.ts';
import type { FilesInput, Input, Pipeline, RowsInput } from './model.ts';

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
  /** Whether all that it has delivered can be read again, as `verify` and `refresh` need. */
  readsBack?: boolean;
  /** `log`: each row is a change, which says whether it is a delete. */
  deletes?: RowsInput['deletes'] | { log: true };
  allowsEmpty?: boolean;
  /** A file's rows may have to leave the outputs again, so Dogear keeps a copy of what each file delivered. */
  keepsRows?: boolean;
}

export function traitsOf(input: Input): InputTraits {
  switch (input.kind) {
    case 'rows':
      return {
        isSetByValue: true,
        hasFixedColumns: true,
        readsBack: true,
        onBadRow: input.onBadRow ?? 'fail',
        castTo: input.columns,
        deletes: input.deletes,
        allowsEmpty: input.allowEmpty,
      };
    case 'log':
      return {
        isSetByValue: false,
        hasFixedColumns: true,
        readsBack: true,
        onBadRow: input.onBadRow ?? 'fail',
        castTo: input.columns,
        deletes: { log: true },
      };
    case 'files':
      return {
        files: input,
        readsBack: true,
        isSetByValue: false,
        onBadRow: input.read.onBadRow,
        readAs: input.read.columns,
        keepsRows: input.bookmark && (input.onChangedFile === 'replace' || input.onDeletedFile === 'remove'),
      };
    case 'window':
      return { isSetByValue: true, readAs: input.columns };
  }
}

export function followsLog(input: Input): boolean {
  return input.kind === 'log';
}

export function hasLogInput(pipeline: Pipeline | undefined): boolean {
  return Object.values(pipeline?.inputs ?? {}).some(followsLog);
}
