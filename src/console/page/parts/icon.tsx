import type { JSX } from 'preact';

/** Strokes on a grid of 16. */
const PATHS = {
  graph: 'M1.5 6.5h3v3h-3zM11.5 2h3v3h-3zM11.5 11h3v3h-3zM4.5 8h2c3 0 1.5-4.5 5-4.5M6.5 8c3 0 1.5 4.5 5 4.5',
  function: 'M12 2.5c-2.5-.8-3.3.5-3.7 2.5l-1.1 6c-.4 2-1.2 3.3-3.7 2.5M5 6.5h6',
  job: 'M2 3h12v10H2zM5 6.5l2 1.5-2 1.5M8.5 10H11',
  workflow: 'M2 2h5v4H2zM9 10h5v4H9zM4.5 6v4a2 2 0 0 0 2 2H9',
  trigger: 'M9 1.5 3 9h4.5L7 14.5 13 7H8.5z',
  http: 'M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0M2 8h12M8 2c-3 3-3 9 0 12 3-3 3-9 0-12',
  clock: 'M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0M8 4.5V8l2.5 1.5',
  hub: 'M1.5 8h5M6.5 8 13 3.5M6.5 8H14M6.5 8l6.5 4.5',
  outsider: 'M6.5 3H3v10h10V9.5M9.5 2.5h4v4M13.5 2.5l-6 6',
  queue: 'M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14',
  journey: 'M2 3.5h7M5 8h6M8 12.5h6',
  history: 'M2.5 8a5.5 5.5 0 1 0 1.7-4L2.5 5.5M2.5 2.5v3h3M8 5v3l2 1.5',
  search: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.5 10.5 14 14',
  alert: 'M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1',
  check: 'M3 8.5 6.5 12 13 4.5',
  close: 'M4 4l8 8M12 4l-8 8',
  plus: 'M8 3v10M3 8h10',
  minus: 'M3 8h10',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
  theme: 'M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0M8 2v12M8 5h5M8 8h6M8 11h5',
  keys: 'M1.5 4h13v8h-13zM4 6.8h.1M6.7 6.8h.1M9.3 6.8h.1M12 6.8h.1M5 9.5h6',
  next: 'M6 3.5 10.5 8 6 12.5',
  lock: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** For the kind of a function, a hub or a trigger. */
export function iconOf(kind: string): IconName {
  if (kind === 'function' || kind === 'job' || kind === 'workflow' || kind === 'http' || kind === 'outsider') {
    return kind;
  }
  if (kind === 'channel' || kind === 'broker' || kind === 'sequence') return 'hub';
  return kind === 'schedule' || kind === 'ping' ? 'clock' : 'trigger';
}
