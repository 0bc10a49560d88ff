import { createContext, type ReactNode, use, useEffect, useState } from 'react';
import type { ProjectFile } from '../../shared/api/calls.ts';
import { asDogearError, type DogearError } from '../../shared/base/errors.ts';
import type { Message } from '../../shared/base/messages.ts';
import type { PipelineOutline } from '../../shared/project/outline.ts';
import { api } from '../app/api.ts';
import { useSession } from '../app/session.ts';
import { useAction } from '../app/use-action.ts';
import { useQuery } from '../app/use-query.ts';

export interface Checked {
  messages: (Message & { pipeline?: string })[];
  outlines: PipelineOutline[];
}

/** The project file as it is being edited. There is one for the whole console, so edits survive a change of page. */
export interface Draft extends Checked {
  name: string;
  text: string;
  isEdited: boolean;
  /** Someone else has saved the file since these edits began. */
  isOvertaken: boolean;
  /** `messages` and `outlines` describe an earlier text, or none yet. */
  isChecking: boolean;
  saving: boolean;
  error?: DogearError;
  edit(change: (text: string) => string): void;
  save(): Promise<void>;
  discard(): void;
}

const TYPING_PAUSE_MS = 120;

const DraftContext = createContext<Draft | undefined>(undefined);

/** Undefined where the project can't be edited, and until the file has been read. */
export function useDraft(): Draft | undefined {
  return use(DraftContext);
}

/** While the text isn't YAML at all, the last outlines stay, so the graph doesn't vanish between keystrokes. */
function useChecked(text: string | undefined): Checked & { text?: string } {
  const [checked, setChecked] = useState<Checked & { text?: string }>({ messages: [], outlines: [] });
  useEffect(() => {
    if (text === undefined) return;
    let isLatest = true;
    const timer = setTimeout(async () => {
      const { messages, outlines } = await api
        .checkProjectFile({ text })
        .catch((error) => ({ messages: asDogearError(error).messages, outlines: undefined }));
      const drawable = messages.some(({ code }) => code === 'BAD_YAML') ? undefined : outlines;
      if (isLatest) setChecked((old) => ({ text, messages, outlines: drawable ?? old.outlines }));
    }, TYPING_PAUSE_MS);
    return () => {
      isLatest = false;
      clearTimeout(timer);
    };
  }, [text]);
  return checked;
}

function useLeaveWarning(isNeeded: boolean): void {
  useEffect(() => {
    if (!isNeeded) return;
    const warn = (event: Event): void => event.preventDefault();
    addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [isNeeded]);
}

export function DraftProvider({ children }: { children: ReactNode }): ReactNode {
  const { editable } = useSession().project;
  const polled = useQuery('getProjectFile', editable ? {} : null, () => 1500).data;
  const [saved, setSaved] = useState<{ file: ProjectFile; over?: ProjectFile }>();
  const [edits, setEdits] = useState<{ text: string; base: ProjectFile }>();
  const [editError, setEditError] = useState<DogearError>();
  const action = useAction();
  // What was just saved stands until the next poll brings something newer.
  const disk = saved && saved.over === polled ? saved.file : polled;
  const text = edits?.text ?? disk?.text;
  const checked = useChecked(text);
  useLeaveWarning(edits !== undefined);
  if (disk === undefined || text === undefined) return <DraftContext value={undefined}>{children}</DraftContext>;

  const base = edits?.base ?? disk;
  const draft: Draft = {
    ...checked,
    name: disk.name,
    text,
    isEdited: edits !== undefined,
    isOvertaken: base.version !== disk.version && !action.busy,
    isChecking: checked.text !== text,
    saving: action.busy,
    error: editError ?? action.error,
    edit(change) {
      try {
        const next = change(text);
        setEdits(next === base.text ? undefined : { text: next, base });
        setEditError(undefined);
      } catch (error) {
        setEditError(asDogearError(error));
      }
    },
    save: () =>
      action.perform(async () => {
        const file = await api.saveProjectFile({ text, version: base.version });
        setSaved({ file, over: polled });
        setEdits((latest) => (latest && latest.text !== text ? { text: latest.text, base: file } : undefined));
      }),
    discard() {
      setEdits(undefined);
      setEditError(undefined);
      action.clear();
    },
  };
  return <DraftContext value={draft}>{children}</DraftContext>;
}
