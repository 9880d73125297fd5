import { useCallback, useEffect, useState } from 'preact/hooks';
import { type Operation, type RequestOf, type ResultOf, ask } from './client';

export interface Loaded<T> {
  /** After a failure it is the last that was read. */
  readonly value?: T;
  readonly error?: string;
  readonly reload: () => void;
}

export interface Refreshing {
  /** The pause between two readings. A hidden page reads nothing, and what was never there is not asked for again. */
  readonly everyMs?: number;
  /** It reads again when this changes. */
  readonly version?: unknown;
}

/** Asks for something, and keeps it fresh. */
export function useLoaded<Name extends Operation>(
  name: Name,
  request: RequestOf<Name>,
  { everyMs, version }: Refreshing = {},
): Loaded<ResultOf<Name>> {
  const key = JSON.stringify([name, request]);
  const [state, setState] = useState<{ key: string; value?: ResultOf<Name>; error?: string }>();
  const [round, setRound] = useState(0);
  const isVisible = useVisible();
  const isWanted = isVisible || state?.key !== key;
  useEffect(() => {
    if (!isWanted) return undefined;
    const left = new AbortController();
    let timer: number | undefined;
    let hasRead = state?.key === key && state.value !== undefined;
    const read = async (): Promise<void> => {
      const outcome = await ask(name, request, left.signal).then(
        (value) => ({ value, error: undefined }),
        ({ message }: Error) => ({ error: message }),
      );
      if (left.signal.aborted) return;
      setState((last) => ({ ...(last?.key === key && last), key, ...outcome }));
      hasRead ||= outcome.error === undefined;
      if (everyMs !== undefined && hasRead) timer = window.setTimeout(read, everyMs);
    };
    void read();
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [key, round, version, everyMs, isWanted]);
  const reload = useCallback(() => setRound((last) => last + 1), []);
  return { ...(state?.key === key && state), reload };
}

/** @param graceMs For how long a hidden page still counts as visible. */
export function useVisible(graceMs: number = 0): boolean {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    let timer: number | undefined;
    const update = (): void => {
      clearTimeout(timer);
      timer = window.setTimeout(() => setVisible(!document.hidden), document.hidden ? graceMs : 0);
    };
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, [graceMs]);
  return isVisible;
}
