import type { ReactNode } from 'react';
import { Link } from 'wouter';

interface PageHeadProps {
  title: string;
  parent?: { title: string; to: string };
  /** Shown beside the title. */
  aside?: ReactNode;
  actions?: ReactNode;
  /** Shown under it. */
  children?: ReactNode;
}

export function PageHead({ title, parent, aside, actions, children }: PageHeadProps): ReactNode {
  return (
    <header className="page-head">
      <title>{`${title} · Dogear`}</title>
      <div className="row">
        {parent && (
          <Link className="crumb" to={parent.to}>
            {parent.title}
          </Link>
        )}
        <h1>{title}</h1>
        <div className="row grow">{aside}</div>
        <div className="row">{actions}</div>
      </div>
      {children}
    </header>
  );
}

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="stack tight">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** A fact that is false or undefined is left out. */
export function Facts({ facts, look = 'facts card' }: { facts: Record<string, ReactNode>; look?: string }): ReactNode {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl className={look}>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
