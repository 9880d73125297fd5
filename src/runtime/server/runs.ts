import { addressOf } from './aliases';
import type { Invoker } from './invoke';
import type { Sends } from './sends';
import { MAX_ANSWER_BYTES } from '../../contract/runtime-config';
import { MAX_GET_WAIT_MS, type RunApi } from '../../contract/workflow-api';
import type { GetOptions, Run, WorkflowClient, WorkflowError } from '../shared/handler';
import { randomId } from '../shared/ids';
import { JSON_TYPE } from '../shared/payload';
import { excerptOf, exchange, isSuccess } from '../shared/post';
import { toRunValue } from '../shared/run-value';
import { traceHeaders } from '../shared/trace';

const TIMEOUT_MS = 10_000;

const urls = new Map<string, URL>();

/** What `context.workflow` gives. Throws for an alias that no grant has given. */
export function workflowClient({ config, trace }: Invoker, alias: string, sends: Sends): WorkflowClient {
  const address = addressOf(config, 'workflows', alias).href.replace(/\/$/, '');

  async function post<Path extends keyof RunApi>(
    path: Path,
    request: RunApi[Path]['request'],
    waitMs = 0,
  ): Promise<RunApi[Path]['answer']> {
    const url = urls.get(address + path) ?? urls.set(address + path, new URL(address + path)).get(address + path)!;
    const failure = (reason: string, status?: number): WorkflowError =>
      Object.assign(new Error(`Cannot ${path.slice(1)} the run "${request.id}" of "${alias}": ${reason}`), {
        name: 'WorkflowError' as const,
        status,
      });
    const reply = await exchange(url, {
      headers: traceHeaders(trace),
      payload: { contentType: JSON_TYPE, body: JSON.stringify(request) },
      timeoutMs: TIMEOUT_MS + waitMs,
      maxBytes: MAX_ANSWER_BYTES,
      isRepeatable: true,
    }).catch((cause: Error) => Promise.reject(failure(`${cause.message}.`)));
    if (isSuccess(reply)) return JSON.parse(reply.body.toString());
    throw failure(reasonIn(reply.body), reply.status);
  }

  async function get(id: string, options: GetOptions | undefined): Promise<Run<never> | undefined> {
    const { waitSeconds = 0 } = only('get', options, ['waitSeconds']);
    if (typeof waitSeconds !== 'number' || !(waitSeconds >= 0)) {
      throw new TypeError('"waitSeconds" must be a number, 0 or more.');
    }
    const dueAt = performance.now() + waitSeconds * 1000;
    for (;;) {
      const leftMs = Math.max(0, Math.ceil(dueAt - performance.now()));
      const waitMs = Math.min(leftMs, MAX_GET_WAIT_MS);
      const { run } = await post('/get', { id: text('id', id), waitMs }, waitMs);
      if (!run) return undefined;
      const { status, result, error } = run;
      if (waitMs < leftMs && (status === 'running' || status === 'waiting')) continue;
      return { id, status, ...(result && { result: JSON.parse(result) }), ...(error && { error: error.message }) };
    }
  }

  const sent = <T>(send: () => Promise<T>): Promise<T> => sends.track(send());
  return {
    start: (options) =>
      sent(async () => {
        const { id = randomId(), data } = only('start', options, ['id', 'data']);
        return (await post('/start', { id: text('id', id), data: toRunValue(data) })).id;
      }),
    signal: (id, name, data) =>
      sent(async () => {
        const request = { id: text('id', id), name: text('signal', name), data: toRunValue(data), key: randomId() };
        await post('/signal', request);
      }),
    get: (id, options) => sent(() => get(id, options)),
    cancel: (id) => sent(async () => void (await post('/cancel', { id: text('id', id) }))),
  };
}

function only<T extends object>(method: string, options: T | undefined, names: readonly string[]): Partial<T> {
  const isValid = typeof options === 'object' && Object.keys(options ?? 0).every((name) => names.includes(name));
  if (options === undefined || isValid) return options ?? {};
  throw new TypeError(`${method} takes an object with only these options: ${names.join(', ')}.`);
}

function text(what: string, value: unknown): string {
  if (typeof value === 'string' && value !== '') return value;
  throw new TypeError(`A run's ${what} must be a string that is not empty.`);
}

function reasonIn(body: Buffer): string {
  try {
    return JSON.parse(body.toString()).error ?? excerptOf(body);
  } catch {
    return excerptOf(body);
  }
}
