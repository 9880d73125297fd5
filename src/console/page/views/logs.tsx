import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { FunctionView, LogQuery, LogRow } from '../../model';
import { readLogs } from '../client';
import { useSurroundings } from '../context';
import { count, plural } from '../format';
import { Empty, Filter, Pending, Toggle } from '../parts/layout';
import { LogLine } from '../parts/log-line';
import { Banner } from '../parts/marks';
import { setQuery } from '../route';
import { useVisible } from '../use-loaded';

interface Line {
  readonly key: number;
  readonly row: LogRow;
  /** All of its text, in lower case. */
  readonly text: string;
}

interface Log {
  readonly lines?: readonly Line[];
  readonly error?: string;
}

const KEPT = 5000;
const SHOWN_AT_ONCE = 300;
const PAINT_MS = 150;
const RECONNECT_MS = 3000;
/** A browser has six connections to a server, for all its tabs. */
const HIDDEN_MS = 10_000;
const LEVELS: ReadonlyMap<string | undefined, readonly string[]> = new Map([
  ['warn', ['warn', 'error']],
  ['error', ['error']],
]);

export function Logs({ view }: { view: FunctionView }): JSX.Element {
  const { route, session } = useSurroundings();
  const { name, namespace, kind } = view;
  const { q, level, previous } = route.query;
  const live = useLog({ name, namespace, kind, previous: previous !== undefined });
  // While the reader looks at earlier lines, none is added or dropped.
  const [held, setHeld] = useState<readonly Line[]>();
  const [shown, setShown] = useState(SHOWN_AT_ONCE);
  const lines = held ?? live.lines;
  const search = q?.trim().toLowerCase() ?? '';
  const scroller = useRef<HTMLDivElement>(null);

  const found = useMemo(
    () =>
      lines?.filter(({ row, text }) => text.includes(search) && (LEVELS.get(level)?.includes(row.level) ?? true)) ?? [],
    [lines, search, level],
  );
  const showsOrigin = useMemo(() => new Set(lines?.map(({ row }) => row.origin)).size > 1, [lines]);
  const rendered = useMemo(() => {
    const onId = (id: string): void => setQuery({ q: id, level: undefined });
    return found.slice(-shown).map(({ key, row }) => <LogLine key={key} {...{ row, showsOrigin, search, onId }} />);
  }, [found, shown]);
  useLayoutEffect(() => {
    if (!held) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [rendered, held]);
  const onScroll = ({
    currentTarget: { scrollTop, scrollHeight, clientHeight },
  }: JSX.TargetedEvent<HTMLElement>): void => {
    if (!held && scrollHeight - scrollTop - clientHeight > 40) setHeld(lines);
  };
  const unseen = (live.lines?.at(-1)?.key ?? 0) - (held?.at(-1)?.key ?? 0);

  return (
    <>
      <div class="bar">
        <Filter label="Search the log" />
        <select
          aria-label="Level"
          value={level ?? ''}
          onChange={({ currentTarget }) => setQuery({ level: currentTarget.value })}
        >
          <option value="">All levels</option>
          <option value="warn">Warnings and errors</option>
          <option value="error">Errors</option>
        </select>
        {session.mode === 'cluster' && (view.restarts || previous) ? (
          <Toggle field="previous" label="Before the restart" />
        ) : null}
        <div class="actions">
          {lines && (
            <small>
              {(found.length < lines.length ? `${count(found.length)} of ` : '') + plural(lines.length, 'line')}
            </small>
          )}
          {!previous && (
            <button type="button" aria-pressed={!held} onClick={() => setHeld(held ? undefined : (lines ?? []))}>
              {held ? `Follow${unseen > 0 ? ` (${count(unseen)} new)` : ''}` : 'Following'}
            </button>
          )}
        </div>
      </div>
      {live.error && Boolean(lines?.length) && <Banner tone="bad">{live.error}</Banner>}
      {found.length > 0 ? (
        <div class="log" role="log" aria-live="off" aria-label="Log" tabIndex={0} ref={scroller} onScroll={onScroll}>
          {found.length > shown && (
            <button type="button" class="quiet" onClick={() => setShown(shown + SHOWN_AT_ONCE)}>
              Show earlier lines
            </button>
          )}
          {rendered}
        </div>
      ) : lines?.length ? (
        <Empty icon="search" title="No line matches">
          The search covers the last {plural(lines.length, 'line')}.
        </Empty>
      ) : lines && !live.error ? (
        <Empty icon="journey" title="No lines yet">
          {view.asleep ? 'It is asleep. A call wakes it.' : 'What its code writes appears here, as do its failures.'}
        </Empty>
      ) : (
        <Pending error={live.error} />
      )}
    </>
  );
}

/** After a break it starts again from the tail. */
function useLog(query: LogQuery): Log {
  const [log, setLog] = useState<Log>({});
  const [round, setRound] = useState(0);
  const keys = useRef(0);
  const isVisible = useVisible(HIDDEN_MS);
  useEffect(() => {
    if (!isVisible) return undefined;
    const left = new AbortController();
    let lines: Line[] = [];
    let timer: number | undefined;
    const paint = (): void => {
      timer = undefined;
      setLog({ lines: (lines = lines.slice(-KEPT)).slice() });
    };
    const take = (rows: LogRow[]): void => {
      for (const row of rows) lines.push({ key: ++keys.current, row, text: textOf(row) });
      timer ??= window.setTimeout(paint, PAINT_MS);
    };
    readLogs(query, left.signal, take).catch(({ message: error }: Error) => {
      if (left.signal.aborted) return;
      clearTimeout(timer);
      setLog((last) => ({ lines: lines.length > 0 ? lines : last.lines, error }));
      timer = window.setTimeout(() => setRound(round + 1), RECONNECT_MS);
    });
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [round, isVisible]);
  return log;
}

function textOf({ message, fields, stack = '', origin = '' }: LogRow): string {
  const pairs = Object.entries(fields).map(([key, value]) => `${key}=${value}`);
  return [origin, message, ...pairs, stack].join('\n').toLowerCase();
}
