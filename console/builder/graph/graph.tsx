import { Background, Controls, type Edge, Position, ReactFlow, useReactFlow, useViewportStore } from '@xyflow/react';
import { type ReactNode, useEffect } from 'react';
import { setFilters } from '../../app/urls.ts';
import type { GraphNode } from './graph-nodes.ts';
import { feederOf, followsRun, layOut } from './layout.ts';
import { CARD, type FlowNode, NodeCard } from './node-card.tsx';

interface GraphProps {
  nodes: GraphNode[];
  selected?: GraphNode;
  /** Left out where the graph is read-only. */
  onConnect?(from: GraphNode, to: GraphNode): void;
}

const GAP = { x: 56, y: 32 };
const FIT = { padding: '28px', maxZoom: 1 } as const;

const nodeTypes = { card: NodeCard };
const idOf = ({ section, name }: GraphNode): string => `${section}/${name}`;

const handles: FlowNode['handles'] = [
  { type: 'target', position: Position.Left, x: -5, y: CARD.height / 2 - 5, width: 10, height: 10 },
  { type: 'source', position: Position.Right, x: CARD.width - 5, y: CARD.height / 2 - 5, width: 10, height: 10 },
];

function edgesOf(nodes: GraphNode[]): Edge[] {
  return nodes.flatMap((node) => {
    const feeders = followsRun(node)
      ? nodes.filter(({ section }) => section === 'outputs')
      : [feederOf(node, nodes) ?? []].flat();
    return feeders.map((feeder) => ({
      id: `${idOf(feeder)}>${idOf(node)}`,
      source: idOf(feeder),
      target: idOf(node),
      className: node.section === 'actions' ? 'afterwards' : undefined,
      ariaLabel: `${feeder.name} to ${node.name}`,
    }));
  });
}

/** Brings the whole graph back into view when its shape or its frame changes. */
function KeepInView({ shape }: { shape: string }): ReactNode {
  const { fitView } = useReactFlow();
  const frame = useViewportStore(({ width, height }) => `${width}x${height}`);
  useEffect(() => {
    if (shape && frame) fitView(FIT);
  }, [shape, frame, fitView]);
  return null;
}

export function Graph({ nodes, selected, onConnect }: GraphProps): ReactNode {
  const cells = [...layOut(nodes)];
  const flowNodes = cells.map(
    ([node, { column, row }]): FlowNode => ({
      id: idOf(node),
      type: 'card',
      ...CARD,
      measured: CARD,
      handles,
      position: { x: column * (CARD.width + GAP.x), y: row * (CARD.height + GAP.y) },
      data: { node, isSelected: node === selected },
    }),
  );
  const byId = (id: string): GraphNode => nodes.find((node) => idOf(node) === id) as GraphNode;
  return (
    <ReactFlow
      nodes={flowNodes}
      edges={edgesOf(nodes)}
      nodeTypes={nodeTypes}
      nodesConnectable={onConnect !== undefined}
      nodesDraggable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      deleteKeyCode={null}
      panActivationKeyCode={null}
      minZoom={0.2}
      fitView
      fitViewOptions={FIT}
      isValidConnection={({ source, target }) => source !== target && !followsRun(byId(target))}
      onConnect={({ source, target }) => onConnect?.(byId(source), byId(target))}
      onPaneClick={() => setFilters({ node: undefined })}
    >
      <Background gap={18} />
      <Controls showInteractive={false} fitViewOptions={FIT} />
      <KeepInView shape={JSON.stringify(cells.map(([, cell]) => cell))} />
    </ReactFlow>
  );
}
