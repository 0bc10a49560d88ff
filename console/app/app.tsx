import { Component, type ReactNode, useEffect, useRef } from 'react';
import { reasonOf } from '../../shared/base/errors.ts';
import { DraftProvider } from '../builder/draft.tsx';
import { Overview } from '../pages/overview/overview.tsx';
import { PipelinePage } from '../pages/pipeline/pipeline-page.tsx';
import { ProjectPage } from '../pages/project-page.tsx';
import { RunsPage } from '../pages/runs/run-list.tsx';
import { RunPage } from '../pages/runs/run-page.tsx';
import { Button } from '../ui/button.tsx';
import { PageHead } from '../ui/page.tsx';
import { Empty } from '../ui/states.tsx';
import { useAddress } from './router.tsx';
import { Sidebar } from './sidebar.tsx';
import { useShortcut } from './use-shortcut.ts';

function DeadEnd({ title, children }: { title: string; children: string }): ReactNode {
  return (
    <>
      <PageHead title={title} />
      <div className="page">
        <Empty
          icon="warning"
          title={children}
          action={<Button onClick={() => location.assign('/')}>Open the overview</Button>}
        />
      </div>
    </>
  );
}

/** A page that fails to draw leaves the sidebar, and any unsaved edits, as they are. */
class Guard extends Component<{ children: ReactNode }, { reason?: string }> {
  override state: { reason?: string } = {};

  static getDerivedStateFromError(error: unknown): { reason: string } {
    return { reason: reasonOf(error) };
  }

  override render(): ReactNode {
    const { reason } = this.state;
    return reason === undefined ? this.props.children : <DeadEnd title="This page failed">{reason}</DeadEnd>;
  }
}

function pageAt([section, name]: string[]): ReactNode {
  if (section === undefined) return <Overview />;
  if (section === 'runs') return name === undefined ? <RunsPage /> : <RunPage id={name} />;
  if (section === 'pipelines' && name !== undefined) return <PipelinePage name={name} />;
  return section === 'project' ? <ProjectPage /> : <DeadEnd title="Not found">There is no such page</DeadEnd>;
}

export function App(): ReactNode {
  const { segments } = useAddress();
  const page = segments.slice(0, 2).join('/');
  const main = useRef<HTMLElement>(null);
  const shown = useRef(page);
  useShortcut('/', () => document.querySelector<HTMLElement>('[type=search]')?.focus());
  useEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    main.current?.scrollTo(0, 0);
    main.current?.focus();
  }, [page]);
  return (
    <DraftProvider>
      <div className="shell">
        <a className="skip button primary" href="#main">
          Skip to the page
        </a>
        <Sidebar />
        <main id="main" ref={main} tabIndex={-1}>
          <Guard key={page}>{pageAt(segments)}</Guard>
        </main>
      </div>
    </DraftProvider>
  );
}
