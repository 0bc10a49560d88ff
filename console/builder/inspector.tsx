import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { stringify } from 'yaml';
import type { PipelineRef } from '../../shared/admin/operations.ts';
import { pipelinePath, setFilters } from '../app/urls.ts';
import { Button } from '../ui/button.tsx';
import { Icon } from '../ui/icon.tsx';
import { Facts } from '../ui/page.tsx';
import type { GraphNode, SettingsMap } from './graph/graph-nodes.ts';
import { iconOf, roleOf } from './graph/node-card.tsx';

interface InspectorProps {
  scope: PipelineRef;
  /** Left out, the pipeline's own settings are shown. */
  node?: GraphNode;
  /** Shown beside the title, and under it. */
  buttons?: ReactNode;
  tabs?: ReactNode;
  children: ReactNode;
}

export function Inspector({ scope, node, buttons, tabs, children }: InspectorProps): ReactNode {
  return (
    <section className="inspector" aria-label="Settings">
      <div className="inspector-head stack tight">
        <div className={`node-head ${node?.section ?? ''}`}>
          <span className="node-icon">
            <Icon name={node ? iconOf(node) : 'graph'} />
          </span>
          <div className="two-lines">
            <h2>{node?.name ?? scope.pipeline}</h2>
            <small>{node ? roleOf(node) : 'Pipeline settings. Pick a node for its own.'}</small>
          </div>
          {buttons}
          {node && (
            <Button
              look="quiet"
              icon="close"
              label="Show the pipeline's settings"
              onClick={() => setFilters({ node: undefined })}
            />
          )}
        </div>
        <div className="row spread">
          {tabs}
          {node?.section === 'inputs' && (
            <Link className="button plain small" to={pipelinePath(scope, ['inputs', node.name])}>
              <Icon name="bookmark" />
              Set or Reset
            </Link>
          )}
        </div>
      </div>
      {children}
    </section>
  );
}

export function ReadOnlySettings({ settings }: { settings: SettingsMap }): ReactNode {
  const facts = Object.entries(settings)
    .filter(([, value]) => value !== '' && (typeof value !== 'object' || Object.keys(value ?? {}).length > 0))
    .map(([name, value]) => [
      name,
      <pre key={name}>{typeof value === 'object' ? stringify(value).trim() : String(value)}</pre>,
    ]);
  return <Facts look="settings" facts={Object.fromEntries(facts)} />;
}
