import leven from 'leven';

/** "a", "a or b", "a, b or c". */
export function listed(items: readonly string[], word: 'and' | 'or' = 'or'): string {
  const shown = items.length > 25 ? [...items.slice(0, 24), `${items.length - 24} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} ${word} ${shown.at(-1)}`;
}

/** A hint for a name that is not among `known`: the likeliest, or else all of them, or else `otherwise`. */
export function suggest(name: string, known: readonly string[], otherwise = 'Remove it.'): string {
  const plain = (text: string): string => text.toLowerCase().replace(/[_-]/g, '');
  const [best] = known
    .map((candidate) => ({ candidate, edits: distance(plain(name.slice(0, 100)), plain(candidate)) }))
    .filter(({ edits }) => edits <= Math.min(3, Math.floor(name.length / 3)))
    .sort((a, b) => a.edits - b.edits);
  if (best !== undefined) return `Did you mean "${best.candidate}"?`;
  return known.length === 0 ? otherwise : `Use ${listed(known)}.`;
}

/** Letters in the wrong order are one slip, though `leven` counts two edits. */
function distance(a: string, b: string): number {
  const sorted = (text: string): string => [...text].sort().join('');
  return a !== b && sorted(a) === sorted(b) ? 1 : leven(a, b);
}
