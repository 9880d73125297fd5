import type { Operations } from '../backend';
import type { LogQuery, LogRow } from '../model';

export type Operation = keyof Operations;
export type RequestOf<Name extends Operation> =
  Parameters<Operations[Name]> extends [infer Request, ...unknown[]] ? Request : object;
export type ResultOf<Name extends Operation> = Awaited<ReturnType<Operations[Name]>>;

/** A change that has not been confirmed gives its question. */
export type Answer<Name extends Operation> =
  { readonly result: ResultOf<Name>; readonly question?: undefined } | { readonly question: string };

const TOKEN_KEY = 'token';

/** Moves the token out of the address, so that an address can be shared. Other tabs of this origin find it too. */
export function takeToken(): boolean {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (token === undefined) return false;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, '', '#/');
  return true;
}

export async function send<Name extends Operation>(
  name: Name,
  request: RequestOf<Name>,
  { signal, isConfirmed }: { signal?: AbortSignal; isConfirmed?: boolean } = {},
): Promise<Answer<Name>> {
  return (await post(name + (isConfirmed ? '?confirmed' : ''), request, signal)).json();
}

/** For an operation that needs no confirmation. */
export async function ask<Name extends Operation>(
  name: Name,
  request: RequestOf<Name>,
  signal?: AbortSignal,
): Promise<ResultOf<Name>> {
  return ((await send(name, request, { signal })) as { result: ResultOf<Name> }).result;
}

/** Resolves when the log ends. `onRows` is first called when the log has been opened. */
export async function readLogs(query: LogQuery, signal: AbortSignal, onRows: (rows: LogRow[]) => void): Promise<void> {
  const reader = (await post('logs', query, signal)).body!.pipeThrough(new TextDecoderStream()).getReader();
  onRows([]);
  for (let rest = ''; ;) {
    const { done, value } = await reader.read().catch(() => Promise.reject(unreachable()));
    if (done) return;
    const lines = (rest + value).split('\n');
    rest = lines.pop()!;
    const items = lines.map((line): LogRow | { error: string } => JSON.parse(line));
    onRows(items.filter((item): item is LogRow => !('error' in item)));
    for (const item of items) if ('error' in item) throw new Error(item.error);
  }
}

async function post(target: string, request: unknown, signal: AbortSignal | undefined): Promise<Response> {
  const token = localStorage.getItem(TOKEN_KEY);
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  const body = JSON.stringify(request);
  const response = await fetch(`api/${target}`, { method: 'POST', headers, body, signal }).catch(() =>
    Promise.reject(unreachable()),
  );
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `The console answered ${response.status}.` }));
  throw new Error(error);
}

function unreachable(): Error {
  return new Error('The console does not answer. Check that its command is still running.');
}
