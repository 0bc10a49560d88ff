import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { PipelineStatus } from '../../../shared/admin/operations.ts';
import { counted } from '../../../shared/base/messages.ts';
import { environments } from '../../../shared/base/scope.ts';
import { usePipeline, useSession } from '../../app/session.ts';
import { filteredPath, pipelinePath, runPath, useFilters } from '../../app/urls.ts';
import { NewPipelineButton } from '../../draft/new-pipeline.tsx';
import { EnvironmentTag, labelOf, StatusBadge } from '../../ui/badges.tsx';
import { SearchFilter, SelectFilter } from '../../ui/filters.tsx';
import { PageHead } from '../../ui/page.tsx';
import { Empty, Loaded, NoMatch } from '../../ui/states.tsx';
import { PAGE_SIZE, Pager, Table, type TableColumn } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { rowsRead } from '../../ui/values.tsx';
import { FileProblems } from '../project-page.tsx';
import { RunChart } from './run-chart.tsx';

const groups = [
  { name: 'trouble', title: 'In trouble', tone: 'bad', healths: ['failed', 'stale', 'attention'] },
  { name: 'fresh', title: 'Fresh', tone: 'good', healths: ['fresh'] },
  { name: 'paused', title: 'Paused', tone: 'idle', healths: ['paused'] },
  { name: 'new', title: 'Not yet run', tone: 'idle', healths: ['new'] },
];

function troubleOf({ lastRun, unfinishedBatches, waitingChanges }: PipelineStatus): string | undefined {
  if (lastRun?.status === 'failed') return lastRun.messages.find(({ level }) => level === 'error')?.text;
  if (unfinishedBatches.length > 0) return counted(unfinishedBatches.length, 'unfinished batch', 'unfinished batches');
  if (waitingChanges[0]) return `Waiting: ${waitingChanges[0].summary}`;
  return lastRun?.messages.find(({ level }) => level === 'warning')?.text;
}

function NextTick({ status }: { status: PipelineStatus }): ReactNode {
  const { pipeline, environment, nextTick, paused } = status;
  const triggers = usePipeline(pipeline)?.triggers ?? [];
  const isScheduled = triggers.some((trigger) => trigger.kind === 'schedule' && trigger.environment === environment);
  if (nextTick !== null || !isScheduled) return <Time at={nextTick} />;
  return <span className="muted">{paused ? 'Paused' : 'Off'}</span>;
}

function LastResult({ run }: { run: PipelineStatus['lastRun'] }): ReactNode {
  if (run === null) return <span className="muted">—</span>;
  const rows = rowsRead(run.inputs);
  const files = Object.values(run.inputs).reduce((sum, input) => sum + (input.files ?? 0), 0);
  const loaded = rows > 0 ? counted(rows, 'row') : files > 0 ? counted(files, 'file') : 'Nothing new';
  return (
    <Link className="two-lines" to={runPath(run.id)}>
      {run.status === 'succeeded' ? loaded : labelOf(run.status)}
      <small>
        <Time at={run.endedAt ?? run.startedAt} />
      </small>
    </Link>
  );
}

const columns: TableColumn<PipelineStatus>[] = [
  {
    title: 'Pipeline',
    kind: 'wide',
    cell: (status) => (
      <Link className="two-lines name" to={pipelinePath(status)}>
        {status.pipeline}
        <small className="trouble" title={troubleOf(status)}>
          {troubleOf(status)}
        </small>
      </Link>
    ),
  },
  { title: 'Environment', cell: ({ environment }) => <EnvironmentTag environment={environment} /> },
  { title: 'Health', cell: ({ health }) => <StatusBadge status={health} /> },
  { title: 'Last run', cell: ({ lastRun }) => <LastResult run={lastRun} /> },
  { title: 'Last data', cell: ({ lastDataAt }) => <Time at={lastDataAt} /> },
  { title: 'Next tick', cell: (status) => <NextTick status={status} /> },
  { title: 'Recent runs', cell: ({ recentRuns }) => <RunChart runs={recentRuns} /> },
];

function Tiles({ pipelines }: { pipelines: PipelineStatus[] }): ReactNode {
  const { health } = useFilters();
  return (
    <nav className="tiles" aria-label="Health">
      {groups.map(({ name, title, tone, healths }) => {
        const count = pipelines.filter((status) => healths.includes(status.health)).length;
        const to = filteredPath({ health: health === name ? undefined : name });
        return (
          <Link key={name} className={`card tile ${count > 0 ? tone : 'idle'}`} to={to} aria-current={health === name}>
            <span className="row">
              <span className="dot" />
              {title}
            </span>
            <strong>{count}</strong>
          </Link>
        );
      })}
    </nav>
  );
}

function Pipelines({ pipelines }: { pipelines: PipelineStatus[] }): ReactNode {
  const { q = '', env, health, cursor } = useFilters();
  const healths = groups.find(({ name }) => name === health)?.healths;
  const named = pipelines.filter(
    ({ pipeline, environment }) =>
      pipeline.toLowerCase().includes(q.toLowerCase()) && (env ?? environment) === environment,
  );
  const matching = named.filter((status) => healths?.includes(status.health) ?? true);
  const start = Number(cursor) || 0;
  const rows = matching.slice(start, start + PAGE_SIZE);
  return (
    <>
      <Tiles pipelines={named} />
      <div className="row">
        <SearchFilter label="Filter pipelines" />
        <SelectFilter name="env" label="Environment" choices={environments} />
      </div>
      {rows.length === 0 ? (
        <NoMatch />
      ) : (
        <Table label="Pipelines" rows={rows} columns={columns} keyOf={(row) => `${row.pipeline} ${row.environment}`} />
      )}
      <Pager next={start + PAGE_SIZE < matching.length ? String(start + PAGE_SIZE) : undefined} />
    </>
  );
}

export function Overview(): ReactNode {
  const { status } = useSession();
  const none = (
    <Empty icon="graph" title="No pipelines to show" command="dogear init">
      Add a pipeline to the project file, or start from a project with sample data.
    </Empty>
  );
  return (
    <>
      <PageHead title="Overview" actions={<NewPipelineButton />} />
      <div className="page stack">
        <FileProblems />
        <Loaded query={status}>
          {({ pipelines }) => (pipelines.length === 0 ? none : <Pipelines pipelines={pipelines} />)}
        </Loaded>
      </div>
    </>
  );
}
