import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { DeadLetterPanel, EventPanel } from './event-panel';
import { printable } from '../../../rules/printable';
import type { EventState } from '../../../runner';
import type { Change, EventRow, QueueRef } from '../../model';
import { useSurroundings } from '../context';
import { count, plural } from '../format';
import { Card, Empty, Pending } from '../parts/layout';
import { Action, Time } from '../parts/marks';
import { type Column, Table } from '../parts/table';
import { setQuery, withQuery } from '../route';
import { useLoaded } from '../use-loaded';

interface QueueEventsProps {
  readonly queue: QueueRef;
  readonly state: EventState;
  readonly total: number;
  /** What stands above the list. */
  readonly children: ComponentChildren;
}

const EMPTY = {
  dead: ['No dead letters', 'An event that has used up its retries is kept here, with its error.'],
  due: ['No event is due', 'An event is here from when it is stored until it has been handled.'],
  delayed: ['No event is delayed', 'An event waits here for its delay, or for its next try.'],
} as const;
const REST_MS = 5000;

/** One page of the events in one state. It holds no more, however many there are. */
export function QueueEvents({ queue, state, total, children }: QueueEventsProps): JSX.Element {
  const { route, act } = useSurroundings();
  const { after, event: openId } = route.query;
  // A total that keeps changing must not cut each reading short.
  const page = useLoaded('events', { queue, state, after }, { everyMs: REST_MS, version: Math.min(total, 3) });
  const [picks, setPicks] = useState<readonly string[]>([]);
  /** The `after` of each page that was left for the next. */
  const [befores, setBefores] = useState<ReadonlyMap<string | undefined, string | undefined>>(new Map());
  const { events = [], next } = page.value ?? {};
  const picked = events.map(({ id }) => id).filter((id) => picks.includes(id));
  const open = events.find(({ id }) => id === openId);

  const finish = (result: Change | undefined, ids?: readonly string[]): void => {
    if (!result) return;
    setQuery(ids ? { event: ids.includes(openId!) ? undefined : openId } : { event: undefined, after: undefined });
    page.reload();
  };
  const redrive = async (ids?: readonly string[]): Promise<void> => {
    const done = (result: Change): string => `Sent ${plural(result.count!, 'event')} again.`;
    finish(await act('redrive', { queue, ids }, { verb: 'Redrive', done }), ids);
  };
  const purge = async (ids?: readonly string[]): Promise<void> => {
    const options = {
      verb: 'Delete',
      destroys: true,
      done: (result: Change) => `Deleted ${plural(result.count!, 'event')}.`,
    };
    finish(
      await (ids ? act('purgeDeadLetters', { queue, ids }, options) : act('purgeQueue', { queue, state }, options)),
      ids,
    );
  };
  const turnTo = (cursor: string | undefined): void => {
    if (cursor === next) setBefores(new Map([...befores, [next, after]]));
    location.hash = withQuery({ state, after: cursor, event: undefined });
  };
  const pick: Column<EventRow> = {
    title: 'Select',
    look: 'tight',
    head: (
      <input
        type="checkbox"
        aria-label="Select this page"
        checked={picked.length === events.length}
        onChange={({ currentTarget }) => setPicks(currentTarget.checked ? events.map(({ id }) => id) : [])}
      />
    ),
    cell: ({ id }) => (
      <input
        type="checkbox"
        aria-label={`Select ${id}`}
        checked={picked.includes(id)}
        onChange={({ currentTarget }) =>
          setPicks(currentTarget.checked ? [...picked, id] : picked.filter((one) => one !== id))
        }
      />
    ),
  };
  const ids = picked.length > 0 ? picked : undefined;
  const which = ids ? `${ids.length} selected` : 'all';

  return (
    <div class={openId ? 'split wide-side' : 'split alone'}>
      <Card fills>
        <div class="bar flush">
          {children}
          <div class="actions">
            {state === 'dead' && (
              <Action disabled={total === 0} onClick={() => redrive(ids)}>
                Redrive {which}
              </Action>
            )}
            <Action look="danger" disabled={total === 0} onClick={() => purge(ids)}>
              Delete {which}
            </Action>
          </div>
        </div>
        {!page.value || page.error ? (
          <Pending {...page} />
        ) : events.length === 0 ? (
          <Empty icon="check" title={after ? 'There are no later events' : EMPTY[state][0]}>
            {!after && EMPTY[state][1]}
          </Empty>
        ) : (
          <Table
            key={after}
            label="Events"
            rows={events}
            keyOf={({ id }) => id}
            hrefOf={({ id }) => withQuery({ state, event: id })}
            current={openId}
            columns={[state === 'dead' && pick, ...columnsOf(state, openId !== undefined)]}
          />
        )}
        {(total > 0 || after) && (
          <footer class="bar">
            <small>
              {count(events.length)} of {count(Math.max(total, events.length))}, oldest first
            </small>
            <div class="actions">
              <button type="button" disabled={!after} onClick={() => turnTo(undefined)}>
                First
              </button>
              <button type="button" disabled={!after || !befores.has(after)} onClick={() => turnTo(befores.get(after))}>
                Previous
              </button>
              <button type="button" disabled={!next} onClick={() => turnTo(next)}>
                Next
              </button>
            </div>
          </footer>
        )}
      </Card>
      {openId && state !== 'dead' && (
        <EventPanel id={openId} event={open} error={page.value && 'It has left this page.'} />
      )}
      {openId && state === 'dead' && (
        <DeadLetterPanel queue={queue} id={openId}>
          <Action look="primary" onClick={() => redrive([openId])}>
            Redrive
          </Action>
          <Action look="danger" onClick={() => purge([openId])}>
            Delete
          </Action>
        </DeadLetterPanel>
      )}
    </div>
  );
}

function columnsOf(state: EventState, isNarrow: boolean): (Column<EventRow> | false)[] {
  const isDead = state === 'dead';
  return [
    { title: 'Id', isLink: true, cell: ({ id }) => id },
    { title: isDead ? 'Failed' : 'Stored', cell: ({ time }) => <Time time={time} /> },
    state === 'delayed' && { title: 'Due', cell: ({ due }) => due && <Time time={due} /> },
    !(isNarrow && isDead) && { title: 'Type', cell: ({ type }) => <code>{printable(type)}</code> },
    {
      title: isDead ? 'Error' : 'Event',
      look: 'wide',
      cell: (row) => printable(isDead ? briefly(row.reason) : row.eventId),
    },
    !isNarrow && { title: 'Tries', look: 'number', cell: ({ attempts }) => attempts },
  ];
}

/** A runtime's answer, without the JSON around its message. */
function briefly(reason: string = ''): string {
  return reason.replace(/^answered (\d+) \{"error":"([^"\\]*)"[,}].*/s, '$1: $2');
}
