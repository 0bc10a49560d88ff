import { own } from '../../base/maps.ts';
import { type ConnectionKind, writableDatabases } from '../connection-kinds.ts';
import { type DeclaredNode, takesFiles } from '../outline.ts';
import type { PipelineDraft } from '../reading/read-pipeline.ts';
import { suggest } from '../suggest.ts';

/** Every name leads to something of the right kind, and no filter feeds itself. */
export function checkReferences(draft: PipelineDraft): void {
  for (const node of draft.nodes) {
    checkConnection(draft, node);
    checkFeed(draft, node);
  }
  checkCycles(draft);
  checkNames(draft);
}

function wantedKinds(node: DeclaredNode): { kinds: ConnectionKind[]; role: string } {
  if (node.section === 'inputs') {
    return {
      kinds: ['files', 'rows', 'http', 'marketing-cloud', 'netsuite'],
      role: 'a file store, a database or an API',
    };
  }
  if (node.section === 'outputs') return { kinds: ['files', 'rows'], role: 'a file store, PostgreSQL or MySQL' };
  return takesFiles(node) ? { kinds: ['files'], role: 'a file store' } : { kinds: ['email'], role: 'of type email' };
}

function checkConnection({ connections, place }: PipelineDraft, node: DeclaredNode): void {
  if (node.connection === undefined || node.section === 'filters') return;
  const here = place.node(node.section, node.name).at('connection');
  const declared = own(connections, node.connection);
  if (declared === undefined) {
    const hint = suggest(node.connection, Object.keys(connections), 'Add it under "connections".');
    here.error('UNKNOWN_CONNECTION', `uses the connection "${node.connection}", which is not declared`, hint);
    return;
  }
  const { kinds, role } = wantedKinds(node);
  const writesTable = node.section === 'outputs' && declared.kind === 'rows';
  const wrong = Object.values(declared.connection?.settings ?? {}).find(({ type }) =>
    writesTable ? !writableDatabases.includes(type) : declared.kind !== undefined && !kinds.includes(declared.kind),
  );
  if (wrong === undefined) return;
  const text = `can't use the connection ${node.connection}, which is of type ${wrong.type}`;
  here.error('WRONG_CONNECTION_TYPE', text, `Use a connection that is ${role}.`);
}

function checkFeed({ pipeline, nodes, place }: PipelineDraft, node: DeclaredNode): void {
  if (node.from === undefined || (node.section === 'actions' && !takesFiles(node))) return;
  const couldFeed = ({ section, name }: DeclaredNode): boolean =>
    node.section === 'actions'
      ? section === 'inputs' && (own(pipeline.inputs, name)?.kind ?? 'files') === 'files'
      : section === 'inputs' || section === 'filters';
  const names = nodes.filter(couldFeed).map(({ name }) => name);
  if (names.includes(node.from)) return;
  const text = `is fed by "${node.from}", which is not ${node.section === 'actions' ? 'a file input' : 'an input or filter'}`;
  place
    .node(node.section, node.name)
    .at('from')
    .error('UNKNOWN_NODE', text, suggest(node.from, names, 'Add that input.'));
}

function checkCycles({ nodes, place }: PipelineDraft): void {
  const feeds = new Map(nodes.filter(({ section }) => section === 'filters').map(({ name, from }) => [name, from]));
  for (const { name } of nodes.filter(({ section }) => section === 'inputs')) feeds.delete(name);
  for (const start of feeds.keys()) {
    const chain = [start];
    let next = feeds.get(start);
    for (; next !== undefined && !chain.includes(next); next = feeds.get(next)) chain.push(next);
    if (next !== start) continue;
    const text = `feeds itself: ${[...chain, start].reverse().join(' → ')}`;
    place.node('filters', start).at('from').error('CYCLE', text, 'Feed one of these filters from an input.');
  }
}

function checkNames({ pipeline, nodes, place }: PipelineDraft): void {
  const inputs = nodes.filter(({ section }) => section === 'inputs').map(({ name }) => name);
  const claimed = new Set<string>();
  for (const { section, name } of nodes) {
    const here = place.node(section, name);
    if (section === 'filters' && inputs.includes(name)) {
      here
        .key()
        .error('DUPLICATE_NAME', 'has the name of an input', 'Rename the filter, so that "from" can tell them apart.');
    }
    if (section !== 'inputs') continue;
    for (const former of own(pipeline.inputs, name)?.formerly ?? []) {
      if (inputs.includes(former) || claimed.has(former)) {
        const text = `was formerly "${former}", but ${claimed.has(former) ? 'so was another input' : 'an input still has that name'}`;
        here
          .at('formerly')
          .error('BAD_FORMERLY', text, 'Two inputs can\'t share a bookmark. Remove the name from "formerly".');
      }
      claimed.add(former);
    }
  }
}
