import type { ReactNode } from 'react';
import type { FileView, PipelineRef } from '../../../shared/admin/operations.ts';
import { useApiQuery } from '../../api/queries.ts';
import { useFilters } from '../../app/urls.ts';
import { StatusBadge } from '../../ui/badges.tsx';
import { Messages } from '../../ui/messages.tsx';
import { Empty, Loaded, NoMatch } from '../../ui/states.tsx';
import { PAGE_SIZE, Pager, Table, type TableColumn } from '../../ui/table.tsx';
import { ParameterValues, RunLink } from '../../ui/values.tsx';

const columns: TableColumn<FileView>[] = [
  {
    title: 'File',
    kind: 'wide',
    cell: ({ path, reason }) => (
      <span className="two-lines">
        <code>{path}</code>
        <small>{reason}</small>
      </span>
    ),
  },
  { title: 'Status', cell: ({ status }) => <StatusBadge status={status} /> },
  { title: 'Value', cell: ({ parameters }) => <ParameterValues values={parameters} /> },
  {
    title: 'Version',
    cell: ({ version }) => (
      <code className="version" title={version}>
        {version}
      </code>
    ),
  },
  { title: 'By', cell: ({ run, status }) => (status === 'skipped' ? 'a change' : <RunLink id={run} />) },
];

export function FileTable({ scope, input }: { scope: PipelineRef; input: string }): ReactNode {
  const { q, cursor } = useFilters();
  // A search can read a whole ledger, so it isn't repeated on a timer.
  const pollAfter = (): number | false => !q && 10_000;
  const query = useApiQuery('files', { ...scope, input, search: q, cursor, limit: PAGE_SIZE }, { pollAfter });
  const none = q ? <NoMatch /> : <Empty icon="folder" title="No files have been read" />;
  return (
    <Loaded query={query}>
      {({ files, next, messages }) => (
        <>
          <Messages messages={messages} />
          {files.length === 0 ? none : <Table label="Files read" rows={files} columns={columns} />}
          <Pager next={next} />
        </>
      )}
    </Loaded>
  );
}
