import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { NodeLink } from './neighbours';
import { QueueEvents } from './queue-events';
import { stateOfQueue } from './queues';
import { printable } from '../../../rules/printable';
import type { EventState, QueueSummary } from '../../../runner';
import type { QueueRef } from '../../model';
import { useSurroundings } from '../context';
import { count, plural, relative } from '../format';
import { Dialog } from '../parts/dialog';
import { Missing, Page, Tabs } from '../parts/layout';
import { Action, Badge, Banner } from '../parts/marks';
import { to } from '../route';

const PARENT = ['Queues', '#/queues'] as const;
const STATES = [
  { state: 'dead', label: 'Dead letters', field: 'deadLetters' },
  { state: 'due', label: 'Due', field: 'backlog' },
  { state: 'delayed', label: 'Delayed', field: 'delayed' },
] as const;

export function QueuePage(): JSX.Element {
  const { app, route } = useSurroundings();
  const ref = { name: route.path[1], namespace: route.query.ns ?? '', jetStream: route.query.in ?? '' };
  const queue = app.queue(ref);
  // It stays on the state that it opened with, also when that empties.
  const [first] = useState<EventState>(() => STATES.find(({ field }) => queue?.[field])?.state ?? 'dead');
  const [isMoving, setMoving] = useState(false);
  if (!queue) return <Missing what={`queue "${ref.name}"`} parent={PARENT} />;
  const { state, field } = STATES.find((one) => one.state === (route.query.state ?? first)) ?? STATES[0];
  const target = app.targetOf(queue);
  const tabs = STATES.map((one) => ({
    label: one.label,
    href: to.queue(queue, { state: one.state }),
    isCurrent: one.state === state,
    count: count(queue[one.field]),
    tone: one.state === 'dead' && queue.deadLetters > 0 ? ('bad' as const) : undefined,
  }));
  return (
    <Page
      title={app.labelOf(queue)}
      parent={PARENT}
      badges={<Badge {...stateOfQueue(queue)} />}
      actions={
        <>
          {target && (
            <span class="faint">
              Delivers to <NodeLink node={target} />
            </span>
          )}
          <Action disabled={STATES.every((one) => queue[one.field] === 0)} onClick={() => setMoving(true)}>
            Move…
          </Action>
        </>
      }
    >
      <Holds queue={queue} />
      <QueueEvents key={state} queue={ref} state={state} total={queue[field]}>
        <Tabs label="State" tabs={tabs} />
      </QueueEvents>
      {isMoving && <MoveDialog queue={ref} onClose={() => setMoving(false)} />}
    </Page>
  );
}

/** What holds its events back. */
function Holds({ queue: { problem, blocked, lag } }: { queue: QueueSummary }): JSX.Element {
  const keys = blocked?.keys.map(
    ({ key, attempts, reason = '', due }) =>
      `${JSON.stringify(key)} has failed ${plural(attempts, 'time')}, and is due ${relative(due)}. ${reason}`,
  );
  return (
    <>
      {problem && <Banner tone="bad">Its source cannot be read: {problem}</Banner>}
      {keys && (
        <Banner tone="warn">{printable(['These keys wait for an event that has failed:', ...keys].join('\n'))}</Banner>
      )}
      {Boolean(lag) && (
        <Banner tone="busy">Its source still holds {plural(lag!, 'due event')}, which cannot be listed.</Banner>
      )}
    </>
  );
}

function MoveDialog({ queue, onClose }: { queue: QueueRef; onClose: () => void }): JSX.Element {
  const { app, act } = useSurroundings();
  const others = app.overview.queues.filter(
    ({ name, namespace, jetStream, isDeclared }) =>
      isDeclared && name !== queue.name && namespace === queue.namespace && jetStream === queue.jetStream,
  );
  const [target, setTarget] = useState(others[0]?.name);
  const move = (event: Event): void => {
    event.preventDefault();
    onClose();
    void act(
      'moveQueue',
      { queue, to: target },
      { verb: 'Move', done: (moved) => `Moved ${plural(moved.count!, 'event')}.` },
    );
  };
  return (
    <Dialog title={`Move the events of ${queue.name}`} onClose={onClose}>
      <form class="form" onSubmit={move}>
        <p>All its events go to another trigger. A delayed event keeps its time, and a dead letter stays one.</p>
        {others.length === 0 ? (
          <p>This JetStream has no other trigger.</p>
        ) : (
          <label>
            To
            <select value={target} onChange={({ currentTarget }) => setTarget(currentTarget.value)}>
              {others.map(({ name }) => (
                <option>{name}</option>
              ))}
            </select>
          </label>
        )}
        <footer>
          <button type="button" onClick={onClose}>
            Go back
          </button>
          <Action look="primary" disabled={others.length === 0}>
            Continue
          </Action>
        </footer>
      </form>
    </Dialog>
  );
}
