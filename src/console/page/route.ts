import { useEffect, useState } from 'preact/hooks';
import type { QueueRef } from '../model';

export type Query = Readonly<Record<string, string | undefined>>;

/** All that says what is on the screen. It is the fragment of the address, as in `#/functions/api?ns=shop`. */
export interface Route {
  readonly path: readonly string[];
  readonly query: Query;
}

interface Named {
  readonly name: string;
  readonly namespace?: string;
}

export function hrefOf(path: readonly string[], query: Query = {}): string {
  const search = new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => !!pair[1]));
  return `#/${path.map(encodeURIComponent).join('/')}${search.size > 0 ? `?${search}` : ''}`;
}

export const to = {
  function: ({ name, namespace, kind }: Named & { kind?: string }, query?: Query) =>
    hrefOf(['functions', name], { ns: namespace, kind: kind === 'job' ? kind : undefined, ...query }),
  hub: ({ name, namespace, kind }: Named & { kind: string }) => hrefOf(['hubs', name], { ns: namespace, kind }),
  trigger: ({ name, namespace }: Named) => hrefOf(['triggers', name], { ns: namespace }),
  queue: ({ name, namespace, jetStream }: QueueRef, query?: Query) =>
    hrefOf(['queues', name], { ns: namespace, in: jetStream, ...query }),
  run: ({ name, namespace }: Named, id: string) => hrefOf(['runs', name, id], { ns: namespace }),
  journey: (id: string) => hrefOf(['requests', id]),
};

/** The present address, with some of its query changed. */
export function withQuery(changes: Query): string {
  const { path, query } = currentRoute();
  return hrefOf(path, { ...query, ...changes });
}

/** For what is typed or toggled, which the browser's Back button should skip. */
export function setQuery(changes: Query): void {
  history.replaceState(null, '', withQuery(changes));
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  return route;
}

function currentRoute(): Route {
  const [, path, search] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash)!;
  return { path: path.split('/').filter(Boolean).map(decode), query: Object.fromEntries(new URLSearchParams(search)) };
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
