import { isEqual } from 'es-toolkit';
import type { ReactNode } from 'react';
import type { BookmarkView, PipelineRef } from '../../../shared/admin/operations.ts';
import { counted } from '../../../shared/base/messages.ts';
import { asFlags, canonical } from '../../../shared/base/scope.ts';
import { useApiQuery } from '../../api/queries.ts';
import { useFilters } from '../../app/urls.ts';
import { Messages, Notice } from '../../ui/messages.tsx';
import { Section } from '../../ui/page.tsx';
import { Empty, Loaded, NoMatch } from '../../ui/states.tsx';
import { PAGE_SIZE, Pager, Table, type TableColumn } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { By, ParameterValues, Position } from '../../ui/values.tsx';

const columns: TableColumn<BookmarkView>[] = [
  { title: 'Value', cell: ({ parameters }) => <ParameterValues values={parameters} otherwise="All runs" /> },
  {
    title: 'Position',
    kind: 'wide',
    cell: ({ position, files, inherited }) => (
      <span className="chips">
        <Position position={files === undefined ? position : { files }} />
        {inherited && <span className="tag">inherited</span>}
      </span>
    ),
  },
  { title: 'Moved', cell: ({ movedAt }) => <Time at={movedAt} /> },
  { title: 'By', cell: ({ movedBy }) => <By actor={movedBy} /> },
];

interface BookmarkTableProps {
  scope: PipelineRef;
  input: string;
  /** The text parameters that the pipeline uses now. */
  splitBy: string[];
  actionsFor(bookmark: BookmarkView): ReactNode;
}

export function BookmarkTable({ scope, input, splitBy, actionsFor }: BookmarkTableProps): ReactNode {
  const { q, cursor } = useFilters();
  const query = useApiQuery('bookmarks', { ...scope, input, search: q, cursor, limit: PAGE_SIZE });
  const none = (
    <Empty
      icon="bookmark"
      title="No bookmark yet"
      command={`dogear run ${scope.pipeline}${asFlags(scope.environment)}`}
    >
      A Live run that succeeds leaves one.
    </Empty>
  );
  const isCurrent = ({ parameters }: BookmarkView): boolean => isEqual(Object.keys(parameters).sort(), splitBy);
  return (
    <Loaded query={query}>
      {({ bookmarks, earlier, total, next, messages }) => (
        <>
          <Messages messages={messages} />
          {!bookmarks.every(isCurrent) && (
            <Notice tone="warn" icon="warning" title="These bookmarks are from before the parameters changed">
              <p>
                An added parameter inherits them. After one is dropped or renamed, Live runs wait for a change above.
              </p>
            </Notice>
          )}
          {bookmarks.length === 0 && earlier.length === 0 && (q ? <NoMatch /> : none)}
          {bookmarks.length > 0 && (
            <>
              <Table
                label="Bookmarks"
                rows={bookmarks}
                columns={[
                  ...columns,
                  { title: 'Changes', kind: 'actions', cell: (row) => isCurrent(row) && actionsFor(row) },
                ]}
                keyOf={({ parameters }) => canonical(parameters)}
              />
              <Pager next={next}>{counted(total, 'value')}</Pager>
            </>
          )}
          {earlier.length > 0 && (
            <Section title="From before the parameters changed">
              <Table label="Earlier bookmarks" rows={earlier.slice(0, PAGE_SIZE)} columns={columns} />
              {earlier.length > PAGE_SIZE && (
                <p className="muted">And {counted(earlier.length - PAGE_SIZE, 'more value')}.</p>
              )}
            </Section>
          )}
        </>
      )}
    </Loaded>
  );
}
