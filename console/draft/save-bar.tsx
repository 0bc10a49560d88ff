import type { ReactNode } from 'react';
import { Button } from '../ui/button.tsx';
import { Icon } from '../ui/icon.tsx';
import { Notice, Problem } from '../ui/messages.tsx';
import { useShortcut } from '../ui/use-shortcut.ts';
import type { ProjectDraft } from './draft.tsx';

export function SaveButtons({ draft }: { draft: ProjectDraft }): ReactNode {
  useShortcut('s', () => draft.isEdited && !draft.saving && draft.save(), { withCommand: true });
  if (!draft.isEdited) {
    return (
      <span className="row muted" role="status">
        <Icon name="check" />
        {draft.name} is saved
      </span>
    );
  }
  return (
    <>
      <Button small onClick={draft.discard}>
        Discard edits
      </Button>
      <Button small look="primary" busy={draft.saving} onClick={draft.save}>
        Save {draft.name}
      </Button>
    </>
  );
}

export function SaveProblems({ draft }: { draft: ProjectDraft }): ReactNode {
  if (!draft.hasChangedOnDisk) return <Problem error={draft.error} />;
  const actions = (
    <>
      <Button small icon="copy" onClick={() => navigator.clipboard.writeText(draft.text)}>
        Copy my version
      </Button>
      <Button small onClick={draft.discard}>
        Load the file from disk
      </Button>
    </>
  );
  return (
    <div role="alert">
      <Notice tone="warn" icon="warning" title={`${draft.name} has changed on disk since you began`} actions={actions}>
        <p>Your edits can't be saved over it.</p>
      </Notice>
    </div>
  );
}
