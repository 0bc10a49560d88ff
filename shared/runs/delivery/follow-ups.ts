import { counted, info } from '../../base/messages.ts';
import type { Scope } from '../../base/scope.ts';
import type { Head, UnrecordedCommit } from '../../bookmarks/head.ts';
import type { Position } from '../../bookmarks/position.ts';
import { shown } from '../../inputs/kinds.ts';
import { updateHead } from '../../state/heads.ts';
import { headKey } from '../../state/keys.ts';
import { type RunRecord, updateRun, withMessages } from '../../state/run-records.ts';
import { noteSession } from '../../state/sessions.ts';
import { getJson } from '../../state/stored.ts';
import { recordEvents, type TimelineEvent } from '../../state/timeline.ts';
import type { Batch } from '../batch.ts';
import type { Services } from '../host.ts';
import { addPendingActions } from './pending-actions.ts';

/** Records a head's commits in the Timeline, sessions and runs, and queues their actions. Safe to repeat. */
export async function recordCommits(services: Services, scope: Scope, head: Head | undefined): Promise<void> {
  if (head === undefined) return;
  const key = headKey(head);
  for (const commit of head.owed) {
    const batch = await getJson<Batch>(services, commit.object);
    const { session, parameters } = batch.run;
    if (head.backfill === undefined)
      await recordEvents(services, scope.pipelineId, commit.batch, movedEvents(batch, commit));
    if (session !== undefined && batch.session !== undefined) {
      const delivered = { object: commit.object, at: commit.at };
      await noteSession(services, scope, {
        time: session.time,
        parameters,
        status: 'succeeded',
        run: commit.run,
        batch: delivered,
      });
    }
    if (batch.files !== undefined) await addPendingActions(services, scope, key, commit);
    await updateRun(services, scope, commit.run, (run) => credited(run, batch, commit));
    await updateHead(services, scope, key, (now) => ({
      ...now,
      owed: now.owed.filter((one) => one.batch !== commit.batch),
    }));
  }
}

function movedEvents(batch: Batch, commit: UnrecordedCommit): TimelineEvent[] {
  return batch.moves
    .filter((move) => commit.moved.includes(move.id))
    .map(({ input, bookmark, after }) => ({
      at: commit.at,
      kind: 'moved',
      input,
      environment: batch.run.environment,
      parameters: batch.values,
      by: { run: commit.run },
      before: shown(bookmark?.position),
      after: shown(after),
      note: filesReadAgain(batch.result.inputs[input]?.files, bookmark?.position, after),
    }));
}

/** A position counts paths, so new contents under an old name leave it looking the same. */
function filesReadAgain(read = 0, before: Position | null | undefined, after: Position): string | undefined {
  const [was, is] = [before, after].map(shown).map((seen) => (seen && 'files' in seen ? seen.files : undefined));
  const again = was === undefined || is === undefined ? 0 : read - (is - was);
  return again > 0 ? `Read new contents of ${counted(again, 'known file')}` : undefined;
}

function credited(run: RunRecord, batch: Batch, commit: UnrecordedCommit): RunRecord {
  const outputs = Object.entries(batch.result.outputs).map(([name, output]) => [
    name,
    commit.skipped.includes(name) ? { ...output, rows: 0, files: output.files && 0 } : output,
  ]);
  const result = { ...batch.result, outputs: Object.fromEntries(outputs) };
  if (batch.run.id === run.id) return { ...run, committed: true, result, left: batch.left };
  const note = info(
    'BATCH_FINISHED',
    `This run first finished batch ${batch.id}, which run ${batch.run.id} had begun to deliver`,
  );
  return withMessages({ ...run, finished: { ...run.finished, [batch.id]: result } }, [note]);
}
