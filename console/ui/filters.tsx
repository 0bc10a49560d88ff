import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { setFilters, useFilters } from '../app/urls.ts';
import { Options } from './fields.tsx';
import { Icon, type IconName } from './icon.tsx';

// Each of these keeps its value in the address, so a filtered page can be shared and reloaded.

export function SearchFilter({ label }: { label: string }): ReactNode {
  const { q = '' } = useFilters();
  return (
    <div className="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={q}
        onChange={(event) => setFilters({ q: event.target.value })}
      />
      <kbd>/</kbd>
    </div>
  );
}

export function SelectFilter(props: { name: string; label: string; choices: readonly string[] }): ReactNode {
  const { name, label, choices } = props;
  const value = useFilters()[name] ?? '';
  return (
    <select aria-label={label} value={value} onChange={(event) => setFilters({ [name]: event.target.value })}>
      <Options choices={choices} value={value} blank={`Any ${label.toLowerCase()}`} />
    </select>
  );
}

export interface Tab {
  title: string;
  to: string;
  current: boolean;
  icon?: IconName;
}

export function Tabs({ label, look, tabs }: { label: string; look: 'tabs' | 'segments'; tabs: Tab[] }): ReactNode {
  return (
    <nav className={look} aria-label={label}>
      {tabs.map(({ title, to, current, icon }) => (
        <Link key={title} to={to} aria-current={current ? 'page' : undefined}>
          {icon && <Icon name={icon} />}
          {title}
        </Link>
      ))}
    </nav>
  );
}
