import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { printable } from '../../../rules/printable';
import type { EventRow, LogQuery, LogRow, QueueRef } from '../../model';
import { readLogs } from '../client';
import { useSurroundings } from '../context';
import { isFunction } from '../graph/faces';
import { Icon } from '../parts/icon';
import { Card, Facts, Pending } from '../parts/layout';
import { LogLine } from '../parts/log-line';
import { Code, StatusCode, Time } from '../parts/marks';
import { to, withQuery } from '../route';
import { useLoaded } from '../use-loaded';

interface EventPanelProps {
  readonly id: string;
  readonly event?: EventRow;
  /** Why there is no event. */
  readonly error?: string;
  readonly cause?: ComponentChildren;
  /** Its buttons. */
  readonly children?: ComponentChildren;
}

export function EventPanel({ id, event, error, cause, children }: EventPanelProps): JSX.Element {
  const actions = (
    <>
      {event && children}
      <a class="close" href={withQuery({ event: undefined })} aria-label="Close" data-close>
        <Icon name="close" />
      </a>
    </>
  );
  return (
    <Card title={id} actions={actions} fills>
      {event ? (
        <div class="pane stack">
          <Facts
            facts={{
              Type: <code>{printable(event.type)}</code>,
              'Event id': <code>{printable(event.eventId)}</code>,
              [event.state === 'dead' ? 'Failed' : 'Stored']: <Time time={event.time} />,
              Due: event.due && <Time time={event.due} />,
              Tries: event.attempts,
              Status: event.status && <StatusCode status={event.status} />,
            }}
          />
          {event.reason && <h3>Last try</h3>}
          {event.reason && <Code text={event.reason} />}
          {cause}
          <h3>Event</h3>
          <Code text={event.eventJson ?? ''} />
          {event.isCut && <p>This is its beginning. "cdk8s-fn queues peek -o json" prints all of it.</p>}
        </div>
      ) : (
        <Pending error={error} />
      )}
    </Card>
  );
}

const MAX_OWN_LINES = 5;

export function DeadLetterPanel(props: { queue: QueueRef; id: string; children: ComponentChildren }): JSX.Element {
  const { queue, id, children } = props;
  const { app } = useSurroundings();
  const { value: event, error } = useLoaded('deadLetter', { queue, id });
  const node = app.targetOf(app.queue(queue)!);
  const view = node && isFunction(node) ? app.function(node) : undefined;
  const cause = event && view && (
    <Cause key={id} query={{ kind: view.kind, name: view.name, namespace: view.namespace }} eventId={event.eventId} />
  );
  return <EventPanel {...{ id, event, error, cause, children }} />;
}

/** A function does not tell its caller what it threw. Its log does, for as long as that is kept. */
function Cause({ query, eventId }: { query: LogQuery; eventId: string }): JSX.Element {
  const failure = useErrors(query, eventId).at(-1);
  // A handler that fails an event of a batch may have logged why, under the batch's call id alone.
  const batchCall = failure?.stack === undefined && failure?.fields.callId !== eventId && failure?.fields.callId;
  const own = useErrors(query, batchCall || undefined).filter(({ fields }) => fields.eventId === undefined);
  return (
    <>
      {failure && <h3>Cause, from the log</h3>}
      {failure && (
        <div class="log cause" aria-label="Cause">
          {[...own.slice(-MAX_OWN_LINES), failure].map((row, index) => (
            <LogLine key={index} row={{ ...row, fields: {} }} />
          ))}
        </div>
      )}
      <a href={to.function(query, { q: eventId })}>See this event in the log of {query.name}</a>
    </>
  );
}

/** The errors that were logged for a call or an event. */
function useErrors(query: LogQuery, call: string | undefined): LogRow[] {
  const [errors, setErrors] = useState<LogRow[]>([]);
  useEffect(() => {
    const left = new AbortController();
    const take = (rows: LogRow[]): void =>
      setErrors((all) => [...all, ...rows.filter(({ level }) => level === 'error')]);
    setErrors([]);
    // The panel links to the log, which says why it cannot be read.
    if (call) readLogs({ ...query, call }, left.signal, take).catch(() => undefined);
    return () => left.abort();
  }, [call]);
  return errors;
}
