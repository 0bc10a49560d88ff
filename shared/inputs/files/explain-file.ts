import type { FilesPosition } from '../../bookmarks/position.ts';
import { cannotExplain } from '../../bookmarks/refusals.ts';
import { using } from '../../connectors/connectors.ts';
import { isTemporaryName } from '../../project/file-match.ts';
import { fillPath } from '../../project/variables.ts';
import { Ledger } from '../../state/ledger/ledger.ts';
import type { LedgerEntry } from '../../state/ledger/segment.ts';
import type { ExplainedFate } from '../input.ts';
import { FateJudge } from './file-fate.ts';
import type { FilesContext } from './files-work.ts';
import { daysToList, filesSource, listMatching, nameOf } from './find-files.ts';
import { earlierDays, lookBackFrom } from './look-back.ts';

const no = (reason: string, text: string): ExplainedFate => ({ delivered: false, reason, text });

/** `given` starts at the connection's root, or at the input's folder. */
export async function explainFile(
  context: FilesContext,
  before: FilesPosition | undefined,
  { file: given }: { file?: string },
): Promise<ExplainedFate[]> {
  if (given === undefined) throw cannotExplain(context.subject, 'Pass --file PATH.');
  const written = fillPath(given.replaceAll('${', '$$${'), {});
  const candidates = [written, `${fillPath(context.input.folder, context.variables)}/${written}`.replace(/^\//, '')];
  return using(context.connectors.files(context.endpoint), async (store) => {
    const known = await new Ledger(context, before?.segments ?? []).lookUp(candidates);
    const entries = await Promise.all(candidates.map((path) => store.stat(path)));
    const chosen = Math.max(
      0,
      candidates.findIndex((path, index) => known.has(path) || entries[index] !== undefined),
    );
    const [path, file] = [candidates[chosen] as string, entries[chosen]];
    const versions = known.get(path) ?? [];
    const last = versions.at(-1);
    if (file === undefined)
      return [
        last === undefined
          ? no('missing', `There is no file ${store.locate(path)}, and none was ever read`)
          : fromLedger(last, '. It is no longer there'),
      ];

    const judge = new FateJudge(context.input, store, context.clock.now());
    const fate = judge.byListing(file, versions) ?? (await judge.byContents(file, versions));
    if (fate.is === 'known') return [fromLedger(fate.entry, '')];
    if (isTemporaryName(path.slice(path.lastIndexOf('/') + 1)))
      return [no('temporary-name', `${path} has a temporary name, so it is left until it is renamed`)];
    if (nameOf(context, path) === undefined)
      return [
        no(
          'not-matched',
          `${path} is outside the input's folder, doesn't match its pattern, or is of a kind that is passed over`,
        ),
      ];
    if (fate.is === 'young')
      return [no('too-young', `${path} is younger than "minAge", so it is left for a later run`)];
    if (fate.is === 'changing')
      return [no('changing', `${path} is still being written, so it is left for a later run`)];
    if (!context.remembers) return [no('no-bookmark', `Nothing is remembered here: every run reads ${path}`)];
    const days = daysToList(context, before?.days);
    let isListed = days === undefined;
    if (days !== undefined) {
      const lookBack = await lookBackFrom(context, before, { days, source: filesSource(context) });
      const earlier = earlierDays(context, { ...lookBack, listedOn: undefined }, days);
      for await (const page of listMatching(context, store, days, earlier))
        isListed ||= page.some((one) => one.path === path);
      if (isListed && lookBack.listedOn !== undefined && last === undefined)
        return [no('new', `${path} is new. The next run reads it, or for an earlier day the first run tomorrow`)];
    }
    if (!isListed)
      return [no('other-day', `${path} belongs to a day that the next run doesn't read. A run for that date does`)];
    if (last === undefined || last.removed) return [no('new', `${path} is new, and the next run reads it`)];
    return [
      {
        ...no(
          'changed',
          `${path} has changed since run ${last.run} saw it, and the next run reads it: only its new rows if it has just grown`,
        ),
        run: last.run,
      },
    ];
  });
}

function fromLedger({ path, run, bad, skipped, removed }: LedgerEntry, more: string): ExplainedFate {
  if (removed) return { ...no('removed', `${path} was deleted, and run ${run} took its rows out of the outputs`), run };
  if (bad !== undefined) return { ...no('bad-file', `${path} was set aside by run ${run}: ${bad.reason}${more}`), run };
  if (skipped)
    return no('counted-as-read', `${path} was counted as read, without being loaded, by change ${run}${more}`);
  return { delivered: true, reason: 'delivered', text: `${path} was delivered by run ${run}${more}`, run, path };
}
