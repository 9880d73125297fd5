import type { ComponentChildren, JSX } from 'preact';
import { printable } from '../../../rules/printable';
import type { LogRow } from '../../model';
import { clock } from '../format';

interface LogLineProps {
  readonly row: LogRow;
  readonly showsOrigin?: boolean;
  /** In lower case. */
  readonly search?: string;
  /** Hears that an id was clicked. */
  readonly onId?: (id: string) => void;
}

const IDS = ['callId', 'eventId', 'traceId', 'runId'];
const MAX_MARKS = 50;
/** The ids of one pod's calls differ only at their ends. */
const SHORT_ID = 5;

export function LogLine({ row, showsOrigin, search, onId }: LogLineProps): JSX.Element {
  const { time, level, message, fields, stack, origin } = row;
  const pairs = Object.entries(fields);
  return (
    <div class={`log-line ${level === 'error' ? 'bad' : level === 'warn' ? 'warn' : ''}`}>
      <time>{clock(time)}</time>
      <span class="level">{printable(level)}</span>
      <div>
        {showsOrigin && <span class="origin">{origin} </span>}
        {marked(message, search)}
        {pairs
          .filter(([key]) => !IDS.includes(key))
          .map(([key, value]) => (
            <span class="field">
              {' '}
              <span>{marked(key, search)}=</span>
              {marked(value, search)}
            </span>
          ))}
        {onId &&
          pairs
            .filter(([key]) => IDS.includes(key))
            .map(([key, id]) => (
              <button type="button" class="id" tabIndex={-1} title={`Show the lines of ${id}`} onClick={() => onId(id)}>
                {key.slice(0, -2)} {printable(id.slice(-SHORT_ID))}
              </button>
            ))}
        {stack && <pre>{marked(stack, search)}</pre>}
      </div>
    </div>
  );
}

function marked(raw: string, search: string | undefined): ComponentChildren {
  const text = printable(raw);
  if (!search) return text;
  const parts = text.split(new RegExp(`(${search.replace(/[^\w\s]/g, '\\$&')})`, 'i'));
  const rest = parts.splice(2 * MAX_MARKS).join('');
  return [...parts.map((part, index) => (index % 2 ? <mark>{part}</mark> : part)), rest];
}
