// What a run's entries ask of others: calls, child runs, their cancellation, and the result for a parent.
import type { CallRef } from './inputs';
import type { TryResult } from './operations';
import type { Ask } from './questions';
import type { EntryOf, Operation, Run } from './run';
import { type Json, RUN_EVENT_TYPE, type RunEvent, type WorkflowConfig } from '../../contract/workflow';
import { type CloudEvent, createEvent } from '../../runtime/shared/cloud-event';
import { derivedId } from '../../runtime/shared/ids';
import { JSON_TYPE } from '../../runtime/shared/payload';
import { Refusal } from '../../runtime/shared/refusal';
import type { Entry, Store } from '../ports';

/** On the event of a call in its queue: the JSON of a `Caller`, percent-encoded. */
const CALLER_ATTRIBUTE = 'fncaller';

type Caller = CallRef & { readonly id: string };

/** Sends what some entries ask for. It is safe to repeat, and leaves out what nothing waits for any more. */
export class Outbox {
  /** Whether `send` would do anything. */
  public static hasAny(run: Run): boolean {
    const { entries, head, start } = run;
    for (let index = head.sent ?? 0; index < entries.length; index++) {
      const entry = entries[index];
      if ('kind' in entry ? entry.kind === 'invoke' && run.open.size > 0 : entry.type === 'cancel') return true;
      if (entry.type === 'end' && (start.parent !== undefined || run.open.size > 0)) return true;
    }
    return false;
  }

  constructor(
    private readonly config: WorkflowConfig,
    private readonly store: Store,
    private readonly ask: Ask,
  ) {}

  /** @param through So many of its entries are stored. */
  public async send(run: Run, through: number): Promise<void> {
    const from = run.head.sent ?? 0;
    const begun = (run.hasEnded ? [] : [...run.open]).filter(
      ({ kind, index, last }) => kind === 'invoke' && index >= from && index < through && last.type !== 'tried',
    );
    const calls = begun.filter(({ child }) => child === undefined).map((operation) => this.callOf(run, operation));
    await Promise.all([
      calls.length > 0 && this.store.add(calls, 'move'),
      ...begun.filter(({ child }) => child !== undefined).map((operation) => this.startChild(run, operation)),
    ]);
    for (const [offset, entry] of run.entries.slice(from, through).entries()) {
      if (entry.type === 'cancel' || entry.type === 'end') await this.cancelChildren(run, from + offset);
      if (entry.type === 'end') await this.tellParent(run, entry);
    }
  }

  private callOf(run: Run, operation: Operation): Entry {
    const { id, uid } = run.head;
    const { name, index } = operation;
    const { alias, callee } = operation.asked!;
    const current = this.config.invokes?.[alias!];
    // An imported run names the queue of the workflow that it was exported from.
    const { queue } = (current && 'queue' in current ? current : callee) as { queue: string };
    const { attributes, body } = this.eventOf(run, operation);
    const caller = encodeURIComponent(JSON.stringify({ id, uid, name, call: index } satisfies Caller));
    const event = { attributes: { ...attributes, [CALLER_ATTRIBUTE]: caller }, body };
    return { queue, shelf: 'due', event, id: derivedId([uid, index]) };
  }

  private async startChild(run: Run, operation: Operation): Promise<void> {
    const { id, uid } = run.head;
    const parent = { workflow: this.config.name, id, uid, name: operation.name };
    const event = toRunEvent(this.eventOf(run, operation));
    await this.ask(workflowOf(operation), 'start', { id: operation.child!, event, parent, admission: 'move' });
  }

  /** Its id is the same for each try. */
  private eventOf({ head, start }: Run, { name, asked }: Operation): CloudEvent {
    const { traceparent } = start.event.attributes;
    return runEvent(this.config.name, asked!.data, { id: callIdOf(head.uid, name), traceparent });
  }

  private async cancelChildren({ operations }: Run, before: number): Promise<void> {
    const running = [...operations.values()].filter(
      ({ child, index, last }) =>
        child !== undefined && index < before && (last.type === 'asked' || last.type === 'again'),
    );
    const cancel = (operation: Operation): Promise<unknown> =>
      this.ask(workflowOf(operation), 'cancel', { id: operation.child! }).catch((error: unknown) => {
        if (!(error instanceof Refusal && error.status === 404)) throw error;
      });
    await Promise.all(running.map(cancel));
  }

  private async tellParent({ head, start }: Run, { status, result: value, error }: EntryOf<'end'>): Promise<void> {
    if (start.parent === undefined) return;
    const { workflow, ...parent } = start.parent;
    const failure = error ?? { type: 'RunCancelled', message: `The child run "${head.id}" was cancelled.` };
    const ms = head.updatedAt - head.startedAt;
    const result: TryResult = status === 'succeeded' ? { ms, value } : { ms, error: { ...failure, step: undefined } };
    await this.ask(workflow, 'settle', { ...parent, call: head.id, result });
  }
}

/** The id of the event that a run's call sends. */
export function callIdOf(uid: string, name: string): string {
  return derivedId([uid, name]);
}

/** Takes apart the event of a call in its queue. */
export function readCall({ attributes, body }: CloudEvent): { readonly caller: Caller; readonly event: CloudEvent } {
  const { [CALLER_ATTRIBUTE]: caller, ...others } = attributes;
  return { caller: JSON.parse(decodeURIComponent(caller)), event: { attributes: others, body } };
}

/** The event that carries data which code has given to a run or a call. */
export function runEvent(
  workflow: string,
  data: Json | undefined,
  attributes: Record<string, string | undefined>,
): CloudEvent {
  const datacontenttype = data === undefined ? undefined : JSON_TYPE;
  const own = { type: RUN_EVENT_TYPE, source: `/cdk8s-fn/workflows/${workflow}`, datacontenttype };
  return createEvent({ ...own, ...attributes }, Buffer.from(data ?? ''));
}

export function toRunEvent({ attributes, body }: CloudEvent): RunEvent {
  return { attributes, base64: body.toString('base64') };
}

function workflowOf({ asked }: Operation): string {
  return (asked!.callee as { workflow: string }).workflow;
}
