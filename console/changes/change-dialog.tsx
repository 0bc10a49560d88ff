import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import type { ChangeAsk, ChangePreview, ChangeView, PipelineRef } from '../../shared/admin/operations.ts';
import { counted } from '../../shared/base/messages.ts';
import { api } from '../api/client.ts';
import { queryClient, useApiQuery } from '../api/queries.ts';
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

function Outcome({ requested }: { requested: ChangeView }): ReactNode {
  const isOpen = ({ status }: ChangeView): boolean => status === 'waiting' || status === 'applying';
  const pollAfter = (latest: ChangeView): number | false => isOpen(latest) && 700;
  const query = useApiQuery('getChange', { id: requested.id }, { enabled: isOpen(requested), pollAfter });
  const change = query.data ?? requested;
  const isOver = !isOpen(change);
  useEffect(() => {
    if (isOver) queryClient.invalidateQueries();
  }, [isOver]);
  return (
    <>
      <ChangeProgress change={change} />
      {change.status === 'applied' && <Effects effects={change.effects} total={change.totalEffects} />}
      <Messages messages={change.messages} />
      <Problem error={query.failureReason} />
    </>
  );
}

/** Every change goes the same way: fill it in, review before and after, confirm, and watch it apply. */
export function ChangeDialog({ scope, title, change, children, onClose }: ChangeDialogProps): ReactNode {
  const [confirm, setConfirm] = useState('');
  const review = useMutation({ mutationFn: () => api.previewChange({ ...scope, change }) });
  const request = useMutation({
    mutationFn: () => api.requestChange({ ...scope, change, confirm: confirm || undefined }),
  });
  const [preview, requested] = [review.data, request.data];
  const step = preview ? request : review;
  const back = (): void => {
    review.reset();
    request.reset();
  };
  const onOpen = useEffectEvent(() => children === undefined && review.mutate());
  useEffect(() => void onOpen(), []);

  const footer = requested ? (
    <Button type="submit">Done</Button>
  ) : (
    <>
      {preview && children ? <Button onClick={back}>Back</Button> : <Button onClick={onClose}>Cancel</Button>}
      <Button type="submit" look={preview ? 'danger' : 'primary'} busy={step.isPending}>
        {preview ? verbs[change.kind] : 'Review'}
      </Button>
    </>
  );
  return (
    // Each stage is a dialog of its own, so focus starts afresh in it.
    <Dialog
      key={requested ? 'outcome' : preview ? 'review' : 'form'}
      title={title}
      aside={<EnvironmentTag environment={scope.environment} />}
      footer={footer}
      onSubmit={requested ? onClose : step.mutate}
      onClose={onClose}
    >
      {requested && <Outcome requested={requested} />}
      {!requested && preview && <Review preview={preview} />}
      {!requested && preview?.needsConfirmation && (
        <TextField
          label={`Type the pipeline's name, ${scope.pipeline}, to confirm`}
          help="This changes a production bookmark."
          value={confirm}
          onChange={setConfirm}
        />
      )}
      {!preview && (children ?? (step.isPending && <Loading />))}
      <Problem error={step.error} hints={{ CONFIRMATION_NEEDED: `Type ${scope.pipeline} in the box above.` }} />
    </Dialog>
  );
}
