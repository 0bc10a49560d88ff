import { uniqBy } from 'es-toolkit';
import { type Environment, type Instant, later } from '../../shared/base/scope.ts';
import { type Endpoint, using } from '../../shared/connectors/connectors.ts';
import { dropSources } from '../../shared/project/drop-sources.ts';
import type { Project } from '../../shared/project/model.ts';
import type { Services } from '../../shared/runs/host.ts';
import type { Drop } from '../../shared/runs/triggers/triggers.ts';

/** A folder that a drop trigger needs watched. */
interface Watch {
  key: string;
  endpoint: Endpoint;
  environment: Environment;
  folder: string;
}

/** Tags by path. */
type Listing = Map<string, string>;

const REMOTE_PAUSE_MS = 15_000;
/** However large a folder is, listing it takes no more than this share of the time. */
const BUSY_SHARE = 0.05;

/** Each input's folder, as far as it is the same for every run. */
export function watchesOf(project: Project, environments: Environment[]): Watch[] {
  const watches = dropSources(project).map(({ input, environment, settings }) => {
    const segments = input.folder.replace(/[^/]*\$\{.*/s, '').split('/');
    const folder = segments.filter((segment) => segment !== '' && segment !== '.').join('/');
    const endpoint = { name: input.connection, settings };
    return { key: JSON.stringify([endpoint, environment, folder]), endpoint, environment, folder };
  });
  return uniqBy(watches, ({ key }) => key).filter(({ environment }) => environments.includes(environment));
}

/** Finds drops by listing, which works alike for every file store and on every file system. */
export class DropWatcher {
  private seen: Listing = new Map();
  private reported: Listing = new Map();
  private notBefore: Instant = '';
  private lastTook = 0;

  constructor(
    private readonly services: Pick<Services, 'connectors' | 'clock'>,
    private readonly watch: Watch,
  ) {}

  /** Reports a file once two listings in a row agree on it, so one that is still being copied waits. */
  async look(report: (drops: Drop[]) => Promise<unknown>): Promise<void> {
    const { endpoint, environment } = this.watch;
    if (this.services.clock.now() < this.notBefore) return;
    const listing = await this.list();
    const stable = new Map([...listing].filter(([path, tag]) => this.seen.get(path) === tag));
    const fresh = [...stable].filter(([path, tag]) => this.reported.get(path) !== tag);
    this.seen = listing;
    if (fresh.length > 0) await report(fresh.map(([path]) => ({ connection: endpoint.name, environment, path })));
    this.reported = stable;
  }

  private async list(): Promise<Listing> {
    const { clock, connectors } = this.services;
    const { endpoint, folder } = this.watch;
    const start = clock.now();
    const listing: Listing = new Map();
    this.notBefore = later(start, REMOTE_PAUSE_MS);
    await using(connectors.files(endpoint), async (store) => {
      for await (const page of store.list(folder)) for (const { path, tag } of page) listing.set(path, tag);
    });
    const took = Date.parse(clock.now()) - Date.parse(start);
    // One slow listing may only mean that the machine was busy, or asleep.
    const rest = Math.min(took, this.lastTook) / BUSY_SHARE;
    this.lastTook = took;
    this.notBefore = later(start, Math.max(rest, endpoint.settings.type === 'folder' ? 0 : REMOTE_PAUSE_MS));
    return listing;
  }
}
