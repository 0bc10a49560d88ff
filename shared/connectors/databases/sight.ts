import type { BlindSpot, Counter } from './database.ts';

/** What a system can tell of how the first bookmark column is filled. With no `blindSpot`, sight is proven. */
export interface Sight {
  blindSpot?: BlindSpot;
  counter?: Counter;
}

/** One wording of each reason that several systems have. */
export const blind = {
  replica: (connection: string): BlindSpot => ({
    reason: `the connection ${connection} is to a replica, which doesn't show the primary's transactions`,
    hint: 'Read from the primary.',
  }),
  derived: { reason: 'a view or query can show a row long after it was written' } satisfies BlindSpot,
  stamped: (column: string): BlindSpot => ({
    reason: `no counter of the database fills ${column}, so an application may choose a value long before it commits`,
  }),
};

/** Of several relations, oldest first: the worst blind spot, and the newest one's counter. */
export function combined(sights: Sight[]): Sight {
  const spots = sights.flatMap(({ blindSpot }) => blindSpot ?? []);
  return { blindSpot: spots.find(({ unbounded }) => unbounded) ?? spots[0], counter: sights.at(-1)?.counter };
}
