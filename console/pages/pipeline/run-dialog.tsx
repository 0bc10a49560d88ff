import { type ReactNode, useState } from 'react';
import type { PipelineRef } from '../../../shared/admin/operations.ts';
import { keepsBookmarks } from '../../../shared/base/scope.ts';
import type { Pipeline } from '../../../shared/project/model.ts';
import { api } from '../../app/api.ts';
import { navigate, runPath } from '../../app/router.tsx';
import { useAction } from '../../app/use-action.ts';
import { useDraft } from '../../builder/draft.tsx';
import { EnvironmentTag } from '../../ui/badges.tsx';
import { Button } from '../../ui/button.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Notice, Problem } from '../../ui/messages.tsx';
import { firstValues, ParameterFields } from '../../ui/parameter-fields.tsx';

interface RunDialogProps {
  scope: PipelineRef;
  pipeline: Pipeline;
  test: boolean;
  onClose(): void;
}

function purposeOf({ test, scope }: RunDialogProps): string {
  if (test) return 'Reads from the beginning and shows sample rows. It writes nothing and moves no bookmark.';
  if (keepsBookmarks(scope.environment)) return 'Delivers what is new, then moves the bookmarks.';
  return 'Reads from the beginning and writes the outputs. Development keeps no bookmarks.';
}

export function RunDialog(props: RunDialogProps): ReactNode {
  const { scope, pipeline, test, onClose } = props;
  const [parameters, setParameters] = useState(firstValues(pipeline));
  const [date, setDate] = useState('');
  const [session, setSession] = useState('');
  const action = useAction();
  const draft = useDraft();
  const start = (): Promise<void> =>
    action.perform(async () => {
      const run = await api.startRun({
        ...scope,
        test,
        parameters,
        date: date || undefined,
        session: session || undefined,
      });
      navigate(runPath(run.id));
    });
  return (
    <Dialog
      title={`${test ? 'Test run' : 'Live run'} of ${scope.pipeline}`}
      aside={<EnvironmentTag environment={scope.environment} />}
      onSubmit={start}
      onClose={onClose}
      footer={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" look="primary" icon={test ? 'test' : 'play'} busy={action.busy}>
            Start
          </Button>
        </>
      }
    >
      <p>{purposeOf(props)}</p>
      {draft?.isEdited && <Notice tone="warn" icon="warning" title="The run uses the saved file, without your edits" />}
      <ParameterFields pipeline={pipeline} values={parameters} onChange={setParameters} />
      {/\$\{date[:}]/.test(JSON.stringify(pipeline)) && (
        <TextField
          label="Date"
          type="date"
          help="The value of ${date}. Leave it empty for today."
          value={date}
          onChange={setDate}
        />
      )}
      {pipeline.usesSessions && (
        <TextField
          label="Session"
          help="A tick of the schedule. Leave it empty for the latest."
          value={session}
          onChange={setSession}
        />
      )}
      <Problem error={action.error} />
    </Dialog>
  );
}
