import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { Button } from './button.tsx';
import { Icon, type IconName } from './icon.tsx';
import { Problem } from './messages.tsx';

export function Loading(): ReactNode {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

/** A query's loading and error states around its data. After a failed refresh, the last data stays in view. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children(data: T): ReactNode }): ReactNode {
  const { data, failureReason, isPlaceholderData } = query;
  const hasData = data !== undefined && !(isPlaceholderData && failureReason);
  return (
    <div className="stack" aria-busy={isPlaceholderData && !failureReason}>
      <Problem error={failureReason} />
      {hasData ? children(data) : !failureReason && <Loading />}
    </div>
  );
}

export function Copyable({ text }: { text: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  const copy = (): Promise<void> => navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    <div className="copyable">
      <pre>{text}</pre>
      <Button look="quiet" small icon={copied ? 'check' : 'copy'} label={copied ? 'Copied' : 'Copy'} onClick={copy} />
    </div>
  );
}

interface EmptyProps {
  icon: IconName;
  title: string;
  children?: ReactNode;
  /** What to type to fill the page. */
  command?: string;
  action?: ReactNode;
}

export function Empty({ icon, title, children, command, action }: EmptyProps): ReactNode {
  return (
    <div className="empty card">
      <span className="empty-icon">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {command && <Copyable text={command} />}
      {action}
    </div>
  );
}

/** A long search may return an empty page that has a `next`, so there may be matches further back. */
export function NoMatch({ next }: { next?: string }): ReactNode {
  if (next !== undefined) {
    return (
      <Empty icon="search" title="Nothing matches so far">
        The next page looks further back.
      </Empty>
    );
  }
  return (
    <Empty icon="search" title="Nothing matches">
      Change or clear the filters.
    </Empty>
  );
}
