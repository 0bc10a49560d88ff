import { Handle, type Node, type NodeProps, Position } from '@xyflow/react';
import type { ReactNode } from 'react';
import { connectionKinds } from '../../../shared/project/connection-kinds.ts';
import type { ConnectionType } from '../../../shared/project/connections/index.ts';
import { setFilters } from '../../app/urls.ts';
import { Icon, type IconName } from '../../ui/icon.tsx';
import { type GraphNode, summaryOf } from './graph-nodes.ts';
import { canFeed } from './layout.ts';

export type FlowNode = Node<{ node: GraphNode; isSelected: boolean }, 'card'>;

export const CARD = { width: 216, height: 92 };

export const roleOf = ({ section }: GraphNode): string => section.slice(0, -1);

export function iconOf({ section, connectionType, settings }: GraphNode): IconName {
  if (section === 'filters') return 'filter';
  if (section === 'actions') return settings.type === 'email' ? 'mail' : 'bolt';
  const kind = connectionKinds[connectionType as ConnectionType];
  return kind === 'files' ? 'folder' : kind === 'rows' ? 'database' : kind ? 'globe' : 'code';
}

export function NodeCard({ data: { node, isSelected }, isConnectable }: NodeProps<FlowNode>): ReactNode {
  const { section, name, connectionType, settings, messages } = node;
  const worst = messages.find(({ level }) => level === 'error') ?? messages.find(({ level }) => level === 'warning');
  return (
    <>
      {section !== 'inputs' && <Handle type="target" position={Position.Left} isConnectable={isConnectable} />}
      <button
        type="button"
        className={['node', section, worst?.level].filter(Boolean).join(' ')}
        aria-pressed={isSelected}
        title={worst?.text}
        onClick={() => setFilters({ node: name })}
      >
        <span className="node-head">
          <span className="node-icon">
            <Icon name={iconOf(node)} />
          </span>
          <span className="two-lines">
            <strong>{name}</strong>
            <small>
              {[roleOf(node), section === 'actions' ? settings.type : connectionType].filter(Boolean).join(' · ')}
            </small>
          </span>
          {Boolean(settings.bookmark) && <Icon name="bookmark" label="bookmarked" />}
        </span>
        <span className="node-foot">
          {worst && <Icon name={worst.level} label={worst.level} />}
          <code>{worst?.code ?? (summaryOf(node) || '—')}</code>
        </span>
      </button>
      {section !== 'actions' && (
        <Handle type="source" position={Position.Right} isConnectable={isConnectable && canFeed(node)} />
      )}
    </>
  );
}
