import { lazy, type ReactNode, Suspense, useState } from 'react';
import type { PipelineRef } from '../../../shared/admin/operations.ts';
import { environments } from '../../../shared/base/scope.ts';
import type { Pipeline } from '../../../shared/project/model.ts';
import { api } from '../../app/api.ts';
import { filtered, pipelinePath, useAddress } from '../../app/router.tsx';
import { usePipeline, useSession, usualEnvironment } from '../../app/session.ts';
import { useAction } from '../../app/use-action.ts';
import { StatusBadge } from '../../ui/badges.tsx';
import { CallButton } from '../../ui/button.tsx';
import { Tabs } from '../../ui/filters.tsx';
import { Problem } from '../../ui/messages.tsx';
import { PageHead } from '../../ui/page.tsx';
import { Empty, Loading } from '../../ui/states.tsx';
import { InputPage } from '../input/input-page.tsx';
import { RunList } from '../runs/run-list.tsx';
import { HeldWork } from './held-work.tsx';
import { RunDialog } from './run-dialog.tsx';
import { Sessions } from './sessions.tsx';
import { Timeline } from './timeline.tsx';

const Builder = lazy(async () => ({ default: (await import('../../builder/builder.tsx')).Builder }));

const pages = [
  { page: undefined, title: 'Builder', icon: 'graph' },
  { page: 'inputs', title: 'Inputs', icon: 'bookmark' },
  { page: 'runs', title: 'Runs', icon: 'runs' },
  { page: 'timeline', title: 'Timeline', icon: 'timeline' },
  { page: 'sessions', title: 'Sessions', icon: 'calendar' },
] as const;

function PipelineTab({ scope, pipeline }: { scope: PipelineRef; pipeline: Pipeline | undefined }): ReactNode {
  const [, , page, input] = useAddress().segments;
  const { project } = useSession();
  if (page === undefined) return <Builder scope={scope} />;
  if (!project.environments.includes(scope.environment)) {
    return (
      <div className="page">
        <Empty
          icon="globe"
          title={`${scope.environment} doesn't run here`}
          command={`dogear status --env ${scope.environment}`}
        >
          Its runs and bookmarks are in the console of the stack or machine that runs it.
        </Empty>
      </div>
    );
  }
  if (pipeline === undefined) {
    return (
      <div className="page">
        <Empty icon="graph" title={`No valid pipeline ${scope.pipeline} has been saved`} command="dogear check" />
      </div>
    );
  }
  if (page === 'inputs') return <InputPage scope={scope} pipeline={pipeline} name={input} />;
  if (page === 'timeline') return <Timeline scope={scope} pipeline={pipeline} />;
  return page === 'sessions' ? <Sessions scope={scope} pipeline={pipeline} /> : <RunList scope={scope} />;
}

export function PipelinePage({ name }: { name: string }): ReactNode {
  const { segments, filters } = useAddress();
  const { project, status } = useSession();
  const pipeline = usePipeline(name);
  const [starting, setStarting] = useState<{ test: boolean }>();
  const action = useAction();
  const environment = environments.find((known) => known === filters.env) ?? usualEnvironment(project);
  const scope = { pipeline: name, environment };
  const state = status.data?.pipelines.find((one) => one.pipeline === name && one.environment === environment);
  const paused = state?.paused ?? false;
  const disabled = pipeline === undefined || !project.environments.includes(environment);
  const actions = (
    <>
      <Tabs
        label="Environment"
        look="segments"
        tabs={environments.map((env) => ({ title: env, to: filtered({ env }), current: env === environment }))}
      />
      <CallButton
        call="setPaused"
        icon={paused ? 'play' : 'pause'}
        disabled={disabled}
        onClick={() => action.perform(() => api.setPaused({ ...scope, paused: !paused }))}
      >
        {paused ? 'Resume' : 'Pause'}
      </CallButton>
      <CallButton call="startRun" icon="test" disabled={disabled} onClick={() => setStarting({ test: true })}>
        Test run
      </CallButton>
      <CallButton
        call="startRun"
        look="primary"
        icon="play"
        disabled={disabled}
        onClick={() => setStarting({ test: false })}
      >
        Live run
      </CallButton>
    </>
  );
  const tabs = pages.map(({ page, ...tab }) => ({
    ...tab,
    to: pipelinePath(scope, page && [page]),
    current: page === segments[2],
  }));
  return (
    <>
      <PageHead
        title={name}
        parent={{ title: 'Pipelines', to: '/' }}
        aside={state && <StatusBadge status={state.health} />}
        actions={actions}
      >
        <Tabs label="Pipeline" look="tabs" tabs={tabs} />
      </PageHead>
      <div className="banners stack tight">
        <Problem error={action.error} />
        {state && <HeldWork status={state} />}
      </div>
      <Suspense fallback={<Loading />}>
        <PipelineTab key={environment} scope={scope} pipeline={pipeline} />
      </Suspense>
      {starting && pipeline && (
        <RunDialog scope={scope} pipeline={pipeline} test={starting.test} onClose={() => setStarting(undefined)} />
      )}
    </>
  );
}
