import { MART_OUTPUTS, OUTPUTS } from './deployment.ts';
import { linesOf } from './staging.ts';

const LARGEST_ITEM = 12_000;
const FAIR_REFUSALS = ['UNFINISHED_BATCH', 'UNKNOWN_BATCH', 'UNKNOWN_OUTPUT', 'POSITION_EXPIRED'];
const MEMORY_KEY = /bookmarks\/[^"]+/g;

const decoded = (body) => JSON.parse(body).value;
const differs = (a, b) => JSON.stringify(a) !== JSON.stringify(b);

export const isOver = ({ status }) => status !== 'waiting' && status !== 'running';

/** Checks the protocol's invariants at each write to the state, and tells the model what has happened. */
export class Auditor {
  gate;
  heads = new Map();
  runs = new Map();
  changes = new Map();
  /** By the id of a run that succeeded: its values, and the model's memories as it left them. */
  successes = new Map();
  /** By head and token: when the claim was taken, and the memories when it ended. */
  #claims = new Map();
  #pipelineId;
  #world;

  constructor(world) {
    this.#world = world;
  }

  itemWritten(worker, partition, sort, body) {
    if (body.length > LARGEST_ITEM) this.#world.fail(`the item ${partition} has grown to ${body.length} bytes`);
    const [kind, pipelineId] = partition.split('/', 2);
    if (kind === 'gate' || kind === 'runs') this.#pipelineId ??= pipelineId;
    if ((kind === 'gate' || kind === 'runs') && pipelineId !== this.#pipelineId)
      return this.#world.fail('the pipeline got a second id');
    if (kind === 'heads') this.#headWritten(worker, sort, decoded(body));
    else if (kind === 'gate') this.#gateWritten(decoded(body));
    else if (kind === 'runs' && !this.#isStillRunning(sort, body)) this.#runWritten(decoded(body));
    else if (kind === 'changes') this.#changeWritten(decoded(body));
  }

  itemDeleted(partition, sort) {
    this.#world.require(!/^(heads|gate)\//.test(partition), `${partition} was deleted`);
    if (!partition.startsWith('runs/')) return;
    this.#world.note('run cleaned up', sort);
    this.runs.delete(sort);
    // A trigger that slept through the clean-up may use the id again, for a run that has none of these batches.
    for (const batch of this.#world.model.batches.values()) if (batch.run === sort) batch.run = undefined;
  }

  objectsDeleting(keys) {
    const world = this.#world;
    const pointers = [...this.heads.values()].flatMap(({ batch, owed }) => [owed, batch && this.#needsOf(batch)]);
    if (keys.some((key) => key.startsWith('bookmarks/'))) {
      world.note('memory cleaned up', keys.join(' '));
      pointers.push(
        this.gate,
        [...this.heads.values()],
        [...this.successes.keys()].map((id) => this.runs.get(id)),
      );
    }
    const text = JSON.stringify(pointers);
    for (const key of keys) world.require(!text.includes(`"${key}"`), `${key} was deleted while still pointed at`);
  }

  #batchAt(object) {
    return decoded(this.#world.objects.bytes(object).toString());
  }

  #needsOf({ object, delivered, skipped }) {
    const { moves, deliveries } = this.#batchAt(object);
    const owed = deliveries.filter(({ output }) => !delivered.includes(output) && !skipped.includes(output));
    return [object, moves.map(({ after }) => after), owed];
  }

  #headWritten(worker, key, head) {
    const world = this.#world;
    const before = this.heads.get(key) ?? { token: 0, turn: 0, change: 0, slots: {} };
    this.heads.set(key, head);
    world.require(head.token >= before.token && head.change >= before.change, 'a counter on a head went back');
    const slotsChanged = differs(head.slots, before.slots);
    if (head.change > before.change) this.#requireNoClaim();
    else if (slotsChanged || differs(head.batch, before.batch)) {
      const holds = before.claim !== undefined && worker.task?.head === key && worker.task.token === before.claim.token;
      world.require(holds, `${worker.name} wrote a position or a batch with neither the token nor a new change`);
    }
    for (const object of slotsChanged ? (JSON.stringify(head.slots).match(MEMORY_KEY) ?? []) : []) {
      world.require(world.objects.has(object), `a head now points at ${object}, which was cleaned up`);
    }
    if (before.batch?.id !== head.batch?.id) this.#batchChanged(key, before, head);
    if (before.claim?.token === head.claim?.token) return;
    if (before.claim !== undefined) {
      this.#claims.get(`${key}/${before.claim.token}`).left = world.model.memoriesOf(head.values);
      if (before.claim.leaseUntil < world.scheduler.instant()) world.note('lapsed claim freed', before.claim.run);
    }
    if (head.claim !== undefined) this.#claims.set(`${key}/${head.claim.token}`, { since: world.tick() });
  }

  #batchChanged(key, before, head) {
    const world = this.#world;
    const { model, martModel, objects } = world;
    if (before.batch === undefined) {
      const { id, run, object } = head.batch;
      const { deliveries } = this.#batchAt(object);
      const linesFor = ([first]) =>
        deliveries.find(({ output }) => output === first)?.parts.flatMap((p) => linesOf(objects.bytes(p.object)));
      const lines = model.inputs.map((input) => [input, linesFor(OUTPUTS[input]) ?? []]);
      world.note('batch sealed', `${id} ${JSON.stringify(head.values)} ${lines.flat(2).join(' ')}`);
      world.require(head.split === this.gate.splits.length - 1, `batch ${id} was sealed under earlier parameters`);
      world.require(this.runs.get(run)?.status !== 'cancelled', `the cancelled run ${run} sealed a batch`);
      model.sealed(id, run, head.values, Object.fromEntries(lines));
      martModel.sealed(id, linesFor(MART_OUTPUTS.replace), this.#claims.get(`${key}/${head.token}`)?.since);
      return;
    }
    const { id, run, outputs, object } = before.batch;
    world.require(head.batch === undefined, `batch ${id} was overwritten`);
    if (head.lastPlan === id) {
      world.note(run === before.claim?.run ? 'batch committed' : 'batch finished by a later run', id);
      model.committed(id, before.claim?.run);
      martModel.committed(id);
      // A Deliver that runs late would find them, and write them over what later batches have delivered.
      const left = this.#batchAt(object).deliveries.flatMap(({ parts }) => parts.filter((p) => objects.has(p.object)));
      world.require(left.length === 0, `batch ${id} was committed while its parts were still staged`);
    } else {
      world.note('batch dropped', id);
      world.require(world.destinations.isVoid(id, outputs[0]), `batch ${id} was dropped, but could still be delivered`);
      model.dropped(id);
      martModel.dropped(id);
    }
  }

  #gateWritten(gate) {
    const known = this.gate?.splits.length ?? 0;
    this.gate = gate;
    for (const { names } of gate.splits.slice(known)) {
      if (known > 0) this.#world.note('split', names.join());
      this.#world.model.split(names);
    }
    if (gate.queue[0]?.status === 'applying') this.#requireNoClaim();
  }

  /** A claim counts once its run goes ahead. Before that, the run may yet see the change and let go. */
  #requireNoClaim() {
    for (const [key, { claim }] of this.heads) {
      const run = claim && this.runs.get(claim.run);
      const works = run?.status === 'running' && run.head === key && run.token === claim.token;
      this.#world.require(!works, `a change is being applied while run ${claim?.run} holds a claim`);
    }
  }

  /** Most writes only note a step, and aren't worth decoding. */
  #isStillRunning(id, body) {
    return this.runs.get(id)?.status === 'running' && body.includes('"status":"running"');
  }

  #runWritten(run) {
    const world = this.#world;
    const before = this.runs.get(run.id);
    this.runs.set(run.id, run);
    if (run.waitingFor && !before?.waitingFor) world.count(`run waited for a ${Object.keys(run.waitingFor)}`);
    if (before?.status === run.status) return;
    world.require(before === undefined || !isOver(before), `run ${run.id} was ${before?.status}, and is ${run.status}`);
    if (this.gate?.queue[0]?.status === 'applying') this.#requireNoClaim();
    if (isOver(run)) this.#runEnded(run);
  }

  #runEnded(run) {
    const world = this.#world;
    const { id, status } = run;
    world.note(`run ${status}`, `${id} ${run.messages.map(({ code }) => code).join(' ')}`);
    const own = [...world.model.batches.values()].findLast((batch) => batch.run === id);
    const committed = own?.committedBy === id;
    const fits = own === undefined || status === (committed ? 'succeeded' : 'failed');
    world.require(fits, `run ${id} is ${status}, but its batch is ${own?.fate} (by ${own?.committedBy})`);
    if (status !== 'succeeded' || run.mode === 'test') return;

    const { since, left } = this.#claims.get(`${run.head}/${run.token}`);
    const { values } = this.heads.get(run.head);
    if (Object.values(left).includes(undefined)) return world.fail(`run ${id} should have asked a person`);
    this.successes.set(id, { values, left });
    if (run.result.more) return world.count('run stopped at its limit');
    const wasThere = (one) => one.since < since;
    // A drop event leaves its hint under the parameters that are deployed when it arrives.
    const isCurrent = Object.keys(values).join() === world.deployment.settings.split.join();
    const wasAnnounced = ({ announced }) =>
      isCurrent && announced?.taken < since && announced.sent > world.splitEditedAt;
    for (const input of world.model.inputs) {
      const counts = input === 'files' && run.trigger === 'drop' ? wasAnnounced : wasThere;
      const missing = world.model.missing(input, values, left[input], counts);
      world.require(missing.length === 0, `loss: run ${id} succeeded without ${missing.join(' ')}`);
    }
  }

  #changeWritten(change) {
    const world = this.#world;
    const { id, kind, status, by, messages } = change;
    const before = this.changes.get(id)?.status ?? 'waiting';
    this.changes.set(id, change);
    if (status === before) return;
    world.require(before === 'waiting', `change ${id} was ${before}, and is ${status}`);
    world.note(status === 'applied' ? `${kind} applied` : `change ${status}`, `${id} ${by.user ?? by.run}`);
    const code = messages[0]?.code;
    if (status === 'refused') world.count(`change refused with ${code}`);
    world.require(status !== 'refused' || FAIR_REFUSALS.includes(code), `change ${id} was refused with ${code}`);
    if (status === 'applied' && world.wishes.has(by.user)) world.model.changed(world.wishes.get(by.user), by.user);
  }
}
