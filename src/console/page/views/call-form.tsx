import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Invocation, InvocationResult, Ref } from '../../model';
import type { AppIndex } from '../app-index';
import { ask } from '../client';
import { useSurroundings } from '../context';
import { count, duration, isJson } from '../format';
import { Action, Badge, Banner, Code, StatusCode } from '../parts/marks';
import { to } from '../route';

type Target = Ref & Pick<Invocation, 'kind'>;

interface Draft {
  readonly isEvent: boolean;
  readonly trigger: string;
  readonly method: string;
  readonly path: string;
  readonly type: string;
  readonly source: string;
  readonly headers: string;
  readonly body: string;
}

type TextField = Exclude<keyof Draft, 'isEvent'>;

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'];

/** The form of `cdk8s-fn invoke`. What is typed stays in this page's memory, as a header may be a credential. */
export function CallForm({ target }: { target: Target }): JSX.Element {
  const { app, session } = useSurroundings();
  const isFunction = target.kind === 'function';
  const routes = isFunction ? routesOf(app, target) : [];
  const [draft, setDraft] = useState<Draft>({
    ...{ trigger: '', method: 'POST', path: '/', type: '', source: '', headers: '', body: '' },
    ...routes[0],
    isEvent: !isFunction || (routes.length === 0 && app.edgesTo(target).some(({ trigger }) => trigger)),
  });
  const [outcome, setOutcome] = useState<{ result?: InvocationResult; error?: string; isWaiting?: boolean }>({});
  const edit = (changes: Partial<Draft>): void => setDraft((last) => ({ ...last, ...changes }));
  const bound = (field: TextField): { value: string; spellcheck: boolean; onInput: (event: Event) => void } => ({
    value: draft[field],
    spellcheck: false,
    onInput: ({ currentTarget }) => edit({ [field]: (currentTarget as HTMLInputElement).value }),
  });
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    setOutcome({ isWaiting: true });
    try {
      setOutcome({ result: await ask('invoke', invocationOf(target, draft)) });
    } catch (error) {
      setOutcome({ error: (error as Error).message });
    }
  };

  return (
    <form class="form" onSubmit={submit}>
      {isFunction && (
        <div class="segments" role="group" aria-label="What to send">
          {[false, true].map((isEvent) => (
            <button type="button" aria-pressed={draft.isEvent === isEvent} onClick={() => edit({ isEvent })}>
              {isEvent ? 'Event' : 'HTTP request'}
            </button>
          ))}
        </div>
      )}
      {draft.isEvent ? (
        <div class="fields">
          <label>
            Type
            <input {...bound('type')} required={target.kind !== 'job'} placeholder="order.placed" />
          </label>
          <label>
            Source
            <input {...bound('source')} placeholder="/cdk8s-fn/invoke" />
          </label>
        </div>
      ) : (
        <div class="fields">
          {routes.length > 0 && (
            <label class="narrow">
              Route
              <select
                value={draft.trigger}
                onChange={({ currentTarget: { value } }) =>
                  edit(routes.find((one) => one.trigger === value) ?? { trigger: '' })
                }
              >
                {routes.map(({ trigger }) => (
                  <option>{trigger}</option>
                ))}
                <option value="">None, as a function calls it</option>
              </select>
            </label>
          )}
          <label class="narrow">
            Method
            <select {...bound('method')}>
              {[...new Set([...METHODS, draft.method])].map((method) => (
                <option>{method}</option>
              ))}
            </select>
          </label>
          <label>
            Path
            <input {...bound('path')} />
          </label>
        </div>
      )}
      <label>
        {draft.isEvent ? 'Data' : 'Body'}
        <textarea {...bound('body')} rows={6} placeholder='{ "id": 42 }' />
      </label>
      <details>
        <summary>Headers</summary>
        <textarea {...bound('headers')} rows={3} aria-label="Headers" placeholder="Name: value" />
      </details>
      <footer>
        <Action look="primary" disabled={outcome.isWaiting}>
          {target.kind === 'job' ? 'Run now' : 'Send'}
        </Action>
        <small>
          {outcome.isWaiting
            ? 'Waiting for the answer…'
            : (session.readOnly ??
              (session.mode === 'cluster' && `This is a real call, on the context ${session.name}.`))}
        </small>
      </footer>
      {outcome.error && <Banner tone="bad">{outcome.error}</Banner>}
      {outcome.result && <Answer result={outcome.result} />}
    </form>
  );
}

function Answer({ result }: { result: InvocationResult }): JSX.Element {
  const { ok, status, durationMs, headers = {}, text, bytes = 0, isCut, job, eventId, journey } = result;
  const lines = Object.entries(headers).flatMap(([name, values]) =>
    [values].flat().map((value) => `${name}: ${value}`),
  );
  return (
    <section class="answer" aria-label="Answer">
      <header>
        {job ? <Badge tone={ok ? 'busy' : 'bad'} word={`Started the Job ${job}`} /> : <StatusCode status={status} />}
        <small>{[duration(durationMs), eventId && `event ${eventId}`].filter(Boolean).join(' · ')}</small>
        {journey && <a href={to.journey(journey)}>Follow it through the app</a>}
      </header>
      {text && <Code text={text} />}
      {text === undefined && bytes > 0 && <p>The body is {count(bytes)} bytes that are not text.</p>}
      {isCut && <p>The answer went on. These are its first {count(bytes)} bytes.</p>}
      {lines.length > 0 && (
        <details>
          <summary>Headers of the answer</summary>
          <Code text={lines.join('\n')} />
        </details>
      )}
    </section>
  );
}

/** A trigger's `source` is its methods, if it has any, and its URL. */
function routesOf(app: AppIndex, target: Target): Pick<Draft, 'trigger' | 'method' | 'path'>[] {
  return app.edgesTo(target).flatMap((edge) => {
    const trigger = app.trigger(edge.trigger);
    if (trigger?.kind !== 'http' || app.function(target)?.runtime === 'image') return [];
    const [, method = 'GET', path = '/'] = /^(?:([A-Z]+)\S* )?https?:\/\/[^/]*(.*)$/.exec(trigger.source) ?? [];
    return { trigger: trigger.name, method, path };
  });
}

function invocationOf({ kind, name, namespace }: Target, draft: Draft): Invocation {
  const { isEvent, type, source, trigger, method, path, body } = draft;
  const headers = headersOf(draft.headers);
  if (/^\s*[[{]/.test(body) && !isJson(body) && !headers['content-type']) {
    throw new Error('The body looks like JSON, but is not valid. To send it as it is, add a Content-Type header.');
  }
  if (!isEvent && /\{\w+\}/.test(path)) throw new Error(`Fill in the parameters of the path ${path}.`);
  const how = isEvent
    ? { event: type ? { type, source: source || undefined } : undefined }
    : { method, path, trigger: trigger || undefined };
  return { kind, name, namespace, body, headers, ...how };
}

function headersOf(text: string): Record<string, string[]> {
  const headers = new Map<string, string[]>();
  for (const line of text.split('\n').filter((one) => one.trim())) {
    const [, name, value] = /^([^:]+):(.*)$/.exec(line) ?? [];
    if (name === undefined) throw new Error('Give each header on a line of its own, as "Name: value".');
    const key = name.trim().toLowerCase();
    headers.set(key, [...(headers.get(key) ?? []), value.trim()]);
  }
  return Object.fromEntries(headers);
}
