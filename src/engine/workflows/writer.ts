import type { Input } from './inputs';
import { Outbox } from './outbox';
import type { Journals, RunPorts } from './ports';
import type { Ask } from './questions';
import type { Run } from './run';
import { RunTable, type Slot } from './run-table';
import type { WorkflowConfig } from '../../contract/workflow';
import { createEvent } from '../../runtime/shared/cloud-event';
import { derivedId, randomId } from '../../runtime/shared/ids';
import type { Admission, Entry, Ports } from '../ports';

export type WorkflowPorts = Ports & { readonly runs: RunPorts };

const WAKE = { type: 'cdk8s-fn.wake', source: '/cdk8s-fn/workflows' };
const NO_DATA = Buffer.alloc(0);

/**
 * Changes the runs of one workflow, and sees to it that none is forgotten: a run that has something to do always has an
 * unfinished event in the queue of turns. That event is stored first. One too many is harmless.
 */
export class Writer {
  public readonly table: RunTable;
  private readonly outbox: Outbox;

  /** @param closed Aborted once another engine may be the writer. `close` does that after a commit has failed. */
  constructor(
    public readonly config: WorkflowConfig,
    public readonly ports: WorkflowPorts,
    public readonly journals: Journals,
    public readonly closed: AbortSignal,
    { ask, close }: { readonly ask: Ask; close(error: unknown): void },
  ) {
    const { clock, observer, store } = ports;
    this.outbox = new Outbox(config, store, ask);
    this.table = new RunTable(
      journals,
      clock,
      ({ head, entries }) => head && observer.recorded?.(config.name, head, entries),
      close,
    );
  }

  public now(): number {
    return Math.floor(this.ports.store.now());
  }

  /**
   * Applies what `decide` gives, and resolves when that is stored. The lock keeps the run's event from being handled
   * between its storing and the change.
   */
  public async change(slot: Slot, decide: () => Input | undefined, admission: Admission = 'move'): Promise<void> {
    await slot.lock.run(async () => {
      const input = decide();
      if (input === undefined) return;
      if (input.wakes && !slot.run?.isQueued) await this.wake(slot.id, admission);
      input.apply(this.now());
      void this.table.save(slot);
    });
    await slot.stored;
  }

  public async wake(id: string, admission: Admission = 'move'): Promise<void> {
    await this.ports.store.add([this.wakeOf(id, randomId())], admission);
  }

  /** Stores a timer, unless an earlier one is still to come. That one then stores this. */
  public async arm(slot: Slot, run: Run, now: number): Promise<void> {
    const { due, head } = run;
    if (due === undefined || (head.armed !== undefined && head.armed > now && head.armed <= due)) return;
    await this.ports.store.add(
      [{ ...this.wakeOf(slot.id, derivedId([head.uid, due, run.entries.length]), due), shelf: 'delayed', due }],
      'move',
    );
    head.armed = due;
    void this.table.save(slot);
  }

  /** Sends what the run's entries ask for, once they are stored. */
  public async send(slot: Slot, run: Run): Promise<void> {
    while (slot.sending) await slot.sending.catch(() => undefined);
    const through = run.entries.length;
    if (!Outbox.hasAny(run)) return void (run.head.sent = through);
    slot.sending = slot.stored.then(() => this.outbox.send(run, through)).finally(() => (slot.sending = undefined));
    await slot.sending;
    run.head.sent = through;
    if (slot.run === run) void this.table.save(slot);
  }

  /** Resolves at the run's next stored change for which `counts` holds, after `ms`, or when this closes. */
  public async nextChange(slot: Slot, ms: number, counts: () => boolean = () => true): Promise<void> {
    const waiting = new AbortController();
    const stop = (): void => waiting.abort('changed');
    const listener = (): unknown => counts() && stop();
    slot.listeners.add(listener);
    this.closed.addEventListener('abort', stop);
    if (!this.closed.aborted) await this.ports.runs.wait(ms, waiting.signal).catch(() => undefined);
    slot.listeners.delete(listener);
    this.closed.removeEventListener('abort', stop);
  }

  /** The subject is encoded, as an attribute cannot hold every id as it is. */
  private wakeOf(id: string, key: string, due?: number): Entry {
    const event = createEvent({ ...WAKE, id: key, subject: encodeURIComponent(id), due: due?.toString() }, NO_DATA);
    return { queue: this.config.turns, shelf: 'due', event, id: derivedId([key]) };
  }
}
