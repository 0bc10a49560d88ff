import { Failed } from '../../../base/errors.ts';
import { counted } from '../../../base/messages.ts';
import { type Subject, setCommand } from '../../../bookmarks/refusals.ts';
import { MOST_EDGE_ROWS } from '../../../state/edge/edge.ts';

/** `columns`: how many the bookmark has. */
export function edgeTooLarge(subject: Subject, columns: number): Failed {
  const set = setCommand(subject, Array.from({ length: columns + 1 }, () => '--after VALUE').join(' '));
  return new Failed(
    'EDGE_TOO_LARGE',
    `More than ${counted(MOST_EDGE_ROWS, 'row')} would have to be remembered one by one`,
    {
      hint: `If a long transaction is open on the source, run again once it has ended. If the rows arrived within minutes, set a shorter "lookback". If they share one value, add a unique column to the bookmark; one that has a position then needs "${set}".`,
    },
  );
}
