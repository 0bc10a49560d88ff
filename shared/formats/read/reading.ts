import { counted, type Message } from '../../base/messages.ts';
import type { ReadSettings } from '../../project/model.ts';
import { Suggestions } from '../cells/suggestions.ts';
import type { ReadOptions } from '../file-reader.ts';
import { Fault, type FilePlace, type Problem } from './fault.ts';
import type { Growth } from './growth.ts';
import { Declarations } from './names.ts';
import { Outbox } from './outbox.ts';

export interface BadRow extends Problem, FilePlace {
  line: number;
}

/** What the readers of every format share while one input's files are read. */
export class Reading {
  readonly settings: ReadSettings;
  readonly lineage: boolean;
  readonly scratch: string;
  readonly declarations: Declarations;
  readonly outbox: Outbox;
  readonly nameColumns: ReadOptions['nameColumns'];
  readonly suggestions: Suggestions | undefined;
  /** The file, or member of a zip, that is being read. */
  label = '';
  /** Set while a file is read that a bookmark will remember. */
  growth: Growth | undefined;
  readonly #notices = new Map<string, { first: Message; files: number }>();
  #noticesOfFile: Message[] = [];

  constructor(options: ReadOptions) {
    this.settings = options.settings;
    this.lineage = options.lineage;
    this.scratch = options.scratch;
    this.declarations = new Declarations(options.settings.columns, options.exclude);
    this.nameColumns = options.nameColumns;
    this.outbox = new Outbox(options);
    this.suggestions = options.suggest ? new Suggestions(options.settings) : undefined;
  }

  /** Sets the row aside, or fails the file. `text` is undefined if excluded values can't be told from the rest. */
  badRow(row: BadRow, text: () => string | undefined): void {
    const { line, column, reason, hint } = row;
    if (this.settings.onBadRow === 'fail') {
      throw new Fault({ reason, hint: `${hint} To load the other rows, set \`onBadRow: reject\`.` }, { line, column });
    }
    if (this.growth !== undefined) this.growth.note.lastRejected = line;
    const shown = text();
    const withheld = shown === undefined ? ' The row is not shown, as it may hold an excluded column.' : '';
    this.outbox.reject({ file: this.label, line, reason: `${reason}. ${hint}${withheld}`, text: shown ?? '' });
  }

  /** Says something about the current file. Each code is reported once, however many files it applies to. */
  notice(message: Message): void {
    this.#noticesOfFile.push({ ...message, text: `${this.label}: ${message.text}`, file: this.label });
  }

  async commit(): Promise<void> {
    for (const first of this.#noticesOfFile.splice(0)) {
      const known = this.#notices.get(first.code) ?? { first, files: 0 };
      this.#notices.set(first.code, { ...known, files: known.files + 1 });
    }
    await this.outbox.commit();
  }

  async rollBack(): Promise<void> {
    this.#noticesOfFile = [];
    await this.outbox.rollBack();
  }

  get messages(): Message[] {
    return [...this.#notices.values()].map(({ first, files }) =>
      files === 1 ? first : { ...first, text: `${first.text} (and likewise ${counted(files - 1, 'other file')})` },
    );
  }
}
