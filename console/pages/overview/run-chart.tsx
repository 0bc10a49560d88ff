import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { PipelineStatus } from '../../../shared/admin/operations.ts';
import { counted } from '../../../shared/base/messages.ts';
import { runPath } from '../../app/urls.ts';
import { labelOf, toneOf } from '../../ui/badges.tsx';
import { utcText } from '../../ui/time.tsx';

const MOST_BARS = 20;
const LOWEST_PERCENT = 18;

/** A bar for each run, oldest first, as tall as its rows. Keyboards reach the same runs through the Runs tab. */
export function RunChart({ runs }: { runs: PipelineStatus['recentRuns'] }): ReactNode {
  const shown = runs.toSorted((a, b) => (a.startedAt < b.startedAt ? -1 : 1)).slice(-MOST_BARS);
  const most = Math.max(1, ...shown.map(({ rows }) => rows));
  return (
    <span className="chart">
      {shown.map(({ id, status, rows, startedAt }) => {
        const label = `${labelOf(status)}, ${counted(rows, 'row')}, ${utcText(startedAt)}`;
        const share = status === 'succeeded' ? Math.sqrt(rows / most) : 1;
        return (
          <Link key={id} to={runPath(id)} tabIndex={-1} title={label} aria-label={label}>
            <span
              className={toneOf(status)}
              style={{ height: `${LOWEST_PERCENT + share * (100 - LOWEST_PERCENT)}%` }}
            />
          </Link>
        );
      })}
    </span>
  );
}
