import type { Receive } from './receivers';
import { endingInBatch, type Tries } from './tries';
import { ATTEMPT_HEADER, ORDER_BY_HEADER } from '../../contract/batch';
import { readBatchResult } from '../../engine/batch-results';
import { toBatchMessage } from '../../runtime/shared/batch';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import { type FunctionNode, keyOf } from '../../topology';
import type { Directory } from '../directory';
import type { Hop, Reporter } from '../reports';

export interface DirectBatchOptions {
  readonly directory: Directory;
  readonly receive: Receive;
  readonly tries: Tries;
  readonly report: Reporter;
}

/** Calls a function once with a batch, as its trigger would on a first try, and reports how each event has ended. */
export async function callWithBatch(
  { directory, receive, tries, report }: DirectBatchOptions,
  from: string,
  { endpoint }: FunctionNode,
  events: readonly CloudEvent[],
): Promise<void> {
  const to = directory.nameOf(endpoint);
  const [orderBy] = directory.topology.triggers.flatMap((trigger) =>
    'delivery' in trigger && keyOf(trigger.target) === keyOf(endpoint) ? (trigger.delivery.orderBy ?? []) : [],
  );
  const { headers, body } = toBatchMessage(events);
  const told = { [ATTEMPT_HEADER]: events.map(() => 1).join(), ...(orderBy && { [ORDER_BY_HEADER]: orderBy }) };
  const parcel = { event: events[0], request: () => ({ headers: { ...headers, ...told }, body }) };
  const hops = events.map((event): Hop => ({ from, role: 'event', event, to, trigger: undefined }));
  hops.forEach((hop) => report({ type: 'hop', hop }));

  const startedAt = performance.now();
  const result = await tries.make({ to, work: (signal) => receive(endpoint, parcel, signal) });
  const common = {
    type: 'attempt',
    attempt: 1,
    batchSize: events.length,
    durationMs: performance.now() - startedAt,
  } as const;
  const { whole, failed } = readBatchResult(result, events.length);
  hops.forEach((hop, index) => report({ ...common, hop, ...endingInBatch(failed?.get(index) ?? whole, undefined) }));
}
