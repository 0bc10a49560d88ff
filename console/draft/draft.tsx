import { useMutation } from '@tanstack/react-query';
import { createContext, type ReactNode, use, useEffect, useState } from 'react';
import type { ProjectFile } from '../../shared/api/calls.ts';
import { asDogearError } from '../../shared/base/errors.ts';
import type { Message } from '../../shared/base/messages.ts';
import type { PipelineOutline } from '../../shared/project/outline.ts';
import { api } from '../api/client.ts';
import { queryClient, useApiQuery } from '../api/queries.ts';
import { useSession } from '../app/session.ts';

export interface FileCheck {
  messages: (Message & { pipeline?: string })[];
  outlines: PipelineOutline[];
}

/** The project file as it is being edited. There is one for the whole console, so edits survive a change of page. */
export interface ProjectDraft extends FileCheck {
  name: string;
  text: string;
  isEdited: boolean;
  /** Someone else has saved the file since these edits began. */
  hasChangedOnDisk: boolean;
  /** `messages` and `outlines` describe an earlier text, or none yet. */
  isChecking: boolean;
  saving: boolean;
  error: Error | null;
  edit(change: (text: string) => string): void;
  save(): void;
  discard(): void;
}

const TYPING_PAUSE_MS = 120;

const DraftContext = createContext<ProjectDraft | undefined>(undefined);

/** Undefined where the project can't be edited, and until the file has been read. */
export function useDraft(): ProjectDraft | undefined {
  return use(DraftContext);
}

/** While the text isn't YAML at all, the last outlines stay, so the graph doesn't vanish between keystrokes. */
function useFileCheck(text: string | undefined): FileCheck & { text?: string } {
  const [checked, setChecked] = useState<FileCheck & { text?: string }>({ messages: [], outlines: [] });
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
  const disk = useApiQuery('getProjectFile', {}, { enabled: editable, pollAfter: () => 1500 }).data;
  const [edits, setEdits] = useState<{ text: string; base: ProjectFile }>();
  const [editError, setEditError] = useState<Error>();
  const save = useMutation({
    mutationFn: (request: { text: string; version: string }) => api.saveProjectFile(request),
    onSuccess(file, request) {
      queryClient.setQueryData(['getProjectFile', {}], file);
      // What was typed during the save is still an edit.
      setEdits((latest) => (latest && latest.text !== request.text ? { text: latest.text, base: file } : undefined));
    },
  });
  const text = edits?.text ?? disk?.text;
  const checked = useFileCheck(text);
  useLeaveWarning(edits !== undefined);
  if (disk === undefined || text === undefined) return <DraftContext value={undefined}>{children}</DraftContext>;

  const base = edits?.base ?? disk;
  const draft: ProjectDraft = {
    ...checked,
    name: disk.name,
    text,
    isEdited: edits !== undefined,
    hasChangedOnDisk: base.version !== disk.version && !save.isPending,
    isChecking: checked.text !== text,
    saving: save.isPending,
    error: editError ?? save.error,
    edit(change) {
      try {
        const next = change(text);
        setEdits(next === base.text ? undefined : { text: next, base });
        setEditError(undefined);
      } catch (error) {
        setEditError(asDogearError(error));
      }
    },
    save: () => save.mutate({ text, version: base.version }),
    discard() {
      setEdits(undefined);
      setEditError(undefined);
      save.reset();
    },
  };
  return <DraftContext value={draft}>{children}</DraftContext>;
}
