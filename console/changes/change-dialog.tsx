import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import type { ChangeAsk, ChangePreview, ChangeView, PipelineRef } from '../../shared/admin/operations.ts';
import { counted } from '../../shared/base/messages.ts';
import { api } from '../app/api.ts';
import { useAction } from '../app/use-action.ts';
import { refreshAll, useQuery } from '../app/use-query.ts';
import { EnvironmentTag } from '../ui/badges.tsx';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { TextField } from '../ui/fields.tsx';
import { Messages, Notice, Problem } from '../ui/messages.tsx';
import { Loading } from '../ui/states.tsx';
import { ChangeProgress } from './change-progress.tsx';
import { Effects } from './effects.tsx';

const verbs: Record<ChangeAsk['kind'], string> = {
  set: 'Set bookmark',
  'start-from-now': 'Start from now',
  reset: 'Reset',
  'carry-on': 'Carry on',
  rewind: 'Rewind',
  skip: 'Skip output',
  import: 'Import',
};

interface ChangeDialogProps {
  scope: PipelineRef;
  title: string;
  change: ChangeAsk;
  /** The fields that make up `change`. Without any, the dialog opens at the review. */
  children?: ReactNode;
  onClose(): void;
}

function Review({ preview }: { preview: ChangePreview }): ReactNode {
  const { batches = [] } = preview;
  return (
    <>
      <p>{preview.summary}</p>
      <Effects effects={preview.effects} total={preview.totalEffects} />
      {batches.length > 0 && (
        <Notice
          tone="warn"
          icon="warning"
          title={`Outputs will receive ${counted(batches.length, 'batch', 'batches')} again`}
        >
          <p className="notice-source">{batches.join(', ')}</p>
        </Notice>
      )}
      <Messages messages={preview.messages} />
    </>
  );
}

function Outcome({ asked }: { asked: ChangeView }): ReactNode {
  const isOpen = ({ status }: ChangeView): boolean => status === 'waiting' || status === 'applying';
  const query = useQuery('getChange', isOpen(asked) ? { id: asked.id } : null, (latest) =>
    isOpen(latest) ? 700 : undefined,
  );
  const change = query.data ?? asked;
  const isOver = !isOpen(change);
  useEffect(() => {
    if (isOver) refreshAll();
  }, [isOver]);
  return (
    <>
      <ChangeProgress change={change} />
      {change.status === 'applied' && <Effects effects={change.effects} total={change.totalEffects} />}
      <Messages messages={change.messages} />
      <Problem error={query.error} />
    </>
  );
}

/** Every change goes the same way: fill it in, review before and after, confirm, and watch it apply. */
export function ChangeDialog({ scope, title, change, children, onClose }: ChangeDialogProps): ReactNode {
  const [preview, setPreview] = useState<ChangePreview>();
  const [asked, setAsked] = useState<ChangeView>();
  const [confirm, setConfirm] = useState('');
  const action = useAction();
  const review = (): Promise<void> =>
    action.perform(async () => setPreview(await api.previewChange({ ...scope, change })));
  const ask = (): Promise<void> =>
    action.perform(async () => setAsked(await api.requestChange({ ...scope, change, confirm: confirm || undefined })));
  const back = (): void => {
    action.clear();
    setPreview(undefined);
  };
  const onOpen = useEffectEvent(() => children === undefined && review());
  useEffect(() => void onOpen(), []);

  const footer = asked ? (
    <Button type="submit">Done</Button>
  ) : (
    <>
      {preview && children ? <Button onClick={back}>Back</Button> : <Button onClick={onClose}>Cancel</Button>}
      <Button type="submit" look={preview ? 'danger' : 'primary'} busy={action.busy}>
        {preview ? verbs[change.kind] : 'Review'}
      </Button>
    </>
  );
  return (
    // Each stage is a dialog of its own, so focus starts afresh in it.
    <Dialog
      key={asked ? 'outcome' : preview ? 'review' : 'form'}
      title={title}
      aside={<EnvironmentTag environment={scope.environment} />}
      footer={footer}
      onSubmit={asked ? onClose : preview ? ask : review}
      onClose={onClose}
    >
      {asked && <Outcome asked={asked} />}
      {!asked && preview && <Review preview={preview} />}
      {!asked && preview?.needsConfirmation && (
        <TextField
          label={`Type the pipeline's name, ${scope.pipeline}, to confirm`}
          help="This changes a production bookmark."
          value={confirm}
          onChange={setConfirm}
        />
      )}
      {!preview && (children ?? (action.busy && <Loading />))}
      <Problem error={action.error} hints={{ CONFIRMATION_NEEDED: `Type ${scope.pipeline} in the box above.` }} />
    </Dialog>
  );
}
