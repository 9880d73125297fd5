import { identityOf } from './identity';
import { sizeRefusal } from './intake';
import type { Entry, InputRecord, Ports } from './ports';
import { MAX_BATCH_EVENTS } from '../contract/batch';
import { MAX_EVENT_BYTES, type QueueConfig } from '../contract/dispatcher';
import type { CloudEvent } from '../runtime/shared/cloud-event';
import { Refusal } from '../runtime/shared/refusal';

// How the records of an input become entries of a trigger's queue.

/** Small enough for the smallest store to take. */
const PART_BYTES = 2 * MAX_EVENT_BYTES;
const ESSENTIAL_ATTRIBUTES = ['specversion', 'id', 'source', 'type', 'subject', 'time', 'datacontenttype'];
const MAX_ESSENTIAL_LENGTH = 256;
const NO_DATA = Buffer.alloc(0);

/** A record that is too large to store loses what is too large, and gets a `problem`. */
export function withinLimits(record: InputRecord): InputRecord {
  if (sizeRefusal(record.event) === undefined) return record;
  const cut = record.event.body.length > MAX_EVENT_BYTES ? withoutData(record, MAX_EVENT_BYTES) : record;
  if (sizeRefusal(cut.event) === undefined) return cut;
  const { attributes, body } = cut.event;
  const essential = ESSENTIAL_ATTRIBUTES.filter((name) => name in attributes).map((name) => [
    name,
    attributes[name].slice(0, MAX_ESSENTIAL_LENGTH),
  ]);
  return {
    event: { attributes: Object.fromEntries(essential), body },
    place: record.place,
    problem: cut.problem ?? 'its key or headers are too large for an event, so they are left out',
  };
}

/**
 * Splits records into what one write may hold. There is always a part. Dead letters get their own, as they are written
 * apart: a part that waits half stored for longer than the duplicate window would store that half again.
 */
export function partsOf(records: readonly InputRecord[]): InputRecord[][] {
  const failed = records.filter(({ problem }) => problem !== undefined);
  const due = records.filter(({ problem }) => problem === undefined);
  return failed.length > 0 && due.length > 0 ? [...splitBySize(failed), ...splitBySize(due)] : splitBySize(records);
}

function splitBySize(records: readonly InputRecord[]): InputRecord[][] {
  const parts: InputRecord[][] = [[]];
  let bytes = 0;
  for (const record of records) {
    const { length } = record.event.body;
    if (parts.at(-1)!.length === MAX_BATCH_EVENTS || bytes + length > PART_BYTES) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)!.push(record);
    bytes += length;
  }
  return parts;
}

/** Stores records in their order, and those with a `problem` as dead letters. Repeating it is harmless. */
export async function storeRecords(
  ports: Pick<Ports, 'store' | 'observer'>,
  queue: QueueConfig,
  records: readonly InputRecord[],
): Promise<void> {
  const { store, observer } = ports;
  const entryOf = (event: CloudEvent): Entry => ({
    queue: queue.name,
    shelf: 'due',
    event,
    id: identityOf(queue.name, event),
  });
  const due = records.filter(({ problem }) => problem === undefined).map(({ event }) => entryOf(event));
  const failed = records
    .filter(({ problem }) => problem !== undefined)
    .map(({ event, problem, place = `${event.attributes.id} of ${event.attributes.source}` }): Entry => {
      const reason = `The record ${place} cannot be delivered: ${problem}.`;
      return { ...entryOf(event), shelf: 'dead', marks: { attempts: 0, reason } };
    });
  const isDiscarding = queue.delivery.discardFailed && queue.deadLetter === undefined;
  try {
    // If only the first of these finds room, a later try may repeat it. That must not be the events.
    if (failed.length > 0 && !isDiscarding) await store.add(failed, 'new');
    if (due.length > 0) await store.add(due, 'new');
  } catch (error) {
    // Someone else's server may take less than this library's limit. The largest record is then too large.
    const largest = Math.max(...records.map(({ event }) => event.body.length));
    if (!(error instanceof Refusal) || error.status !== 413 || largest === 0) throw error;
    const cut = records.map((record) => (record.event.body.length === largest ? withoutData(record) : record));
    return storeRecords(ports, queue, cut);
  }
  for (const { marks } of failed) {
    observer.warn(isDiscarding ? 'Discarding a record' : 'Keeping a dead letter', { trigger: queue.name, ...marks });
  }
}

function withoutData({ event: { attributes, body }, place }: InputRecord, limit?: number): InputRecord {
  const problem = `its ${body.length} bytes are more than ${limit ?? 'the store takes'}, so they are left out`;
  return { event: { attributes, body: NO_DATA }, place, problem };
}
