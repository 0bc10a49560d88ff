import { Readable } from 'node:stream';
import { own } from '../../base/maps.ts';
import { using } from '../../connectors/connectors.ts';
import { marksKey } from '../../connectors/databases/writer-marks.ts';
import { placeText } from '../../project/connection-place.ts';
import type { FilesOutput, TableOutput, Template } from '../../project/model.ts';
import { parseTemplate, type Reference, textOf } from '../../project/variables.ts';
import type { BatchContext } from '../../staging/staged.ts';
import { pathsBelow } from '../files/data-files.ts';
import { joinPath, RECORD_FOLDER } from '../files/file-names.ts';
import { folderOf, tableOf } from '../locate.ts';
import { tag } from './marks.ts';

/** A folder or table, as far as its record of writers goes. Those of different days count as one. */
export interface Destination {
  /** The names of its marks. */
  marks(): Promise<string[]>;
  addMark(name: string): Promise<void>;
  removeMarks(names: string[]): Promise<void>;
  /** How a person removes the marks whose names hold `text`. */
  howToRemove(text: string): string;
  /** Left out for a folder, whose files a consumer may take away. */
  table?: { exists(): Promise<boolean>; isDated: boolean; hasBatch(id: string): Promise<boolean> };
}

/** Stands in a place's name for a part that changes with time. */
const ANY_TIME = '\0';

export function withDestination<T>(
  context: BatchContext,
  output: FilesOutput | TableOutput,
  work: (destination: Destination) => Promise<T>,
): Promise<T> {
  return output.kind === 'files' ? withFolder(context, output, work) : withTable(context, output, work);
}

/** Names an output's table in the state. */
export function tablePlace(context: BatchContext, { connection, schema = '', table }: TableOutput): string {
  const names = [schema, table].map((template) => undated(context, template));
  return JSON.stringify([placeText(context.endpoint(connection).settings), ...names]);
}

function undated({ variables }: BatchContext, template: Template): string {
  const changes = ({ name }: Reference): boolean =>
    name === 'run_id' || ['date', 'time'].includes(own(variables, name)?.type ?? 'time');
  return parseTemplate(template)
    .map((piece) => (typeof piece === 'string' ? piece : changes(piece) ? ANY_TIME : textOf(piece, variables)))
    .join('');
}

/** Marks are empty hidden files, in a hidden folder above any that are named for a day or a run. */
function withFolder<T>(
  context: BatchContext,
  output: FilesOutput,
  work: (destination: Destination) => Promise<T>,
): Promise<T> {
  const steps = undated(context, output.path)
    .split('/')
    .filter((step) => step !== '' && step !== '.');
  const dated = steps.findIndex((step) => step.includes(ANY_TIME));
  const fixed = dated < 0 ? steps.length : dated;
  const folder = joinPath(...folderOf(context, output).split('/').slice(0, fixed), RECORD_FOLDER);
  const prefix = `.${tag(...steps.slice(fixed))}-`;
  const endpoint = context.endpoint(output.connection);
  return using(context.connectors.files(endpoint), (store) =>
    work({
      async marks() {
        const names: string[] = [];
        for await (const path of pathsBelow(store, endpoint, folder))
          if (path.startsWith(prefix)) names.push(path.slice(prefix.length));
        return names;
      },
      addMark: (name) => store.write(`${folder}/${prefix}${name}`, { size: 0, open: async () => Readable.from([]) }),
      async removeMarks(names) {
        for (const name of names) await store.remove(`${folder}/${prefix}${name}`);
      },
      howToRemove: (text) => `delete the hidden files ${store.locate(`${folder}/${prefix}${text}`)}*`,
    }),
  );
}

function withTable<T>(
  context: BatchContext,
  output: TableOutput,
  work: (destination: Destination) => Promise<T>,
): Promise<T> {
  const table = tableOf(context, output);
  const name = undated(context, output.table);
  const place = tag(name);
  return using(context.connectors.tableWriter(context.endpoint(output.connection)), (writer) =>
    work({
      marks: () => writer.marks(table, place),
      addMark: (mark) => writer.addMark(table, place, mark),
      removeMarks: (marks) => writer.removeMarks(table, place, marks),
      howToRemove: (text) =>
        `run DELETE FROM _dogear_batches WHERE batch_id = '${marksKey(place)}' AND output LIKE '${text}%' in its schema`,
      table: {
        exists: async () => (await writer.columns(table)).length > 0,
        isDated: name.includes(ANY_TIME),
        hasBatch: async (batch) => (await writer.receipt({ table, batch, output: output.name }))?.status === 'applied',
      },
    }),
  );
}
