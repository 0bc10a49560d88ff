import { type ReactNode, useState } from 'react';
import type { ChangeAsk, PipelineStatus } from '../../../shared/admin/operations.ts';
import { ChangeDialog } from '../../changes/change-dialog.tsx';
import { ChangeProgress } from '../../changes/change-progress.tsx';
import { CallButton } from '../../ui/button.tsx';
import { Notice } from '../../ui/messages.tsx';
import { RunLink } from '../../ui/values.tsx';

/** Waiting changes and unfinished batches, which every tab of a pipeline shows. */
export function PendingWork({ status }: { status: PipelineStatus }): ReactNode {
  const { pipeline, environment, waitingChanges, unfinishedBatches } = status;
  const [skip, setSkip] = useState<ChangeAsk>();
  return (
    <>
      {waitingChanges.map((change) => (
        <ChangeProgress key={change.id} change={change} />
      ))}
      {unfinishedBatches.map(({ id, run, backfillId, delivered, remaining }) => (
        <Notice
          key={id}
          tone="warn"
          icon="warning"
          title={`A batch is unfinished. ${backfillId ? 'Repeating its backfill' : 'The next run'} completes it`}
          actions={remaining.map((output) => (
            <CallButton
              key={output}
              call="requestChange"
              small
              onClick={() => setSkip({ kind: 'skip', batch: id, output })}
            >
              Skip {output}…
            </CallButton>
          ))}
        >
          <p>
            Begun by <RunLink id={run} />. Delivered to {delivered.join(', ') || 'no output'};{' '}
            {remaining.length > 0 ? `still owed to ${remaining.join(', ')}` : 'only the bookmark has yet to move'}.
          </p>
        </Notice>
      ))}
      {skip && (
        <ChangeDialog
          scope={{ pipeline, environment }}
          title="Skip an output"
          change={skip}
          onClose={() => setSkip(undefined)}
        />
      )}
    </>
  );
}
