import { inGroups } from '../shared/base/in-groups.ts';
import type { Environment } from '../shared/base/scope.ts';
import { using } from '../shared/connectors/connectors.ts';
import type { ConnectionSettings } from '../shared/project/connections/index.ts';
import { dropSources } from '../shared/project/drop-sources.ts';
import type { Project } from '../shared/project/model.ts';
import { bucketOf } from '../shared/project/s3-location.ts';
import type { Services } from '../shared/runs/host.ts';
import { type Drop, onDrops } from '../shared/runs/triggers/triggers.ts';
import { type CreatedObject, createdObjects } from './s3-events.ts';

interface Watched {
  connection: string;
  environment: Environment;
  settings: ConnectionSettings;
  bucket: string;
  root: string;
}

function watchedConnections(project: Project): Watched[] {
  const entries = dropSources(project).flatMap(({ input: { connection }, environment, settings }) => {
    const place = bucketOf(settings);
    return place ? [[`${environment} ${connection}`, { connection, environment, settings, ...place }] as const] : [];
  });
  return [...new Map(entries).values()];
}

/** Of an event's two readings, the key as it stands wins unless there is no such object. */
async function pathIn(
  watched: Watched,
  { key, decodedKey }: CreatedObject,
  services: Services,
): Promise<string | undefined> {
  const [plain, decoded] = [key, decodedKey].map((each) =>
    each?.startsWith(watched.root) && !each.endsWith('/') ? each.slice(watched.root.length) : undefined,
  );
  if (plain === undefined || decoded === undefined) return plain ?? decoded;
  const store = services.connectors.files({ name: watched.connection, settings: watched.settings });
  return (await using(store, (files) => files.stat(plain))) ? plain : decoded;
}

async function dropsIn(body: string, watched: Watched[], services: Services): Promise<Drop[]> {
  const drops: Drop[] = [];
  for (const object of createdObjects(body)) {
    for (const each of watched.filter(({ bucket }) => bucket === object.bucket)) {
      const path = await pathIn(each, object, services);
      if (path !== undefined) drops.push({ connection: each.connection, environment: each.environment, path });
    }
  }
  return drops;
}

/** Says how each message fared. They go to the engine together, so that many drops make few runs. */
export async function handleDropMessages(
  messages: { body: string }[],
  services: Services,
): Promise<PromiseSettledResult<unknown>[]> {
  const watched = watchedConnections(services.project);
  const read: PromiseSettledResult<Drop[]>[] = [];
  // A message may need a connection of its own, and a function has only 1,024 file descriptors.
  await inGroups([...messages.entries()], async ([index, { body }]) => {
    [read[index]] = await Promise.allSettled([dropsIn(body, watched, services)]);
  });
  const drops = read.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  if (drops.length === 0) return read;
  const [started] = await Promise.allSettled([onDrops(services, drops)]);
  return read.map((result) => (result.status === 'fulfilled' && result.value.length > 0 ? started : result));
}
