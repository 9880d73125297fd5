import { differencesOf, responseOf } from './compare';
import { devOrigin, sendToDev } from './local';
import { bytesOf, parseSaved } from './parse';
import { readRecordings } from './read';
import { Rebuilt, rebuild } from './request';
import type { Recording, ReplayOptions, ReplayOutcome, ReplayPlan } from './types';
import { Label } from '../../contract/labels';
import { REDACTED } from '../../contract/recording';
import type { Cluster } from '../../kube/client/connect';
import type { PodResponse } from '../../kube/client/pod-request';
import { timeoutOf } from '../../kube/context';
import { RunnerError } from '../../kube/errors';
import { parseJson } from '../../kube/objects/object';
import { suggest } from '../../rules/suggestions';
import { call } from '../call';
import { NamespacesContext, describeScope, inNamespaces } from '../context';
import { findFunction } from '../find';
import { listPods } from '../pods';
import { runtimeConfigOf } from '../runtime-config';

const SHORTEST_ID = 4;

type Send = (plan: ReplayPlan, request: Rebuilt['request'], isPublic: boolean) => Promise<PodResponse>;

/**
 * Sends a recorded request again, once, and compares the answer with the recorded one. The handler runs, side effects and all.
 * @param cluster Not needed to send what is `saved` to a `url`.
 */
export async function replay(cluster: Cluster | undefined, options: ReplayOptions): Promise<ReplayOutcome> {
  const { id, saved, to, signal } = options;
  const timeoutMs = timeoutOf(options);
  if (id.length < SHORTEST_ID) {
    throw new RunnerError('input', `Give at least ${SHORTEST_ID} characters of an id from "cdk8s-fn records".`);
  }
  const url = options.url === undefined ? undefined : devOrigin(options.url);
  const toDev = (recording: Recording): Promise<ReplayOutcome> => {
    if (to !== undefined && recording.port === 'public') {
      throw new RunnerError(
        'input',
        'In dev, its trigger decides which function gets an HTTP request. Leave out --to.',
      );
    }
    const send: Send = (plan, request, isPublic) => sendToDev(plan, request, { isPublic, timeoutMs, signal });
    return exchange({ recording, function: to ?? recording.function, url }, send, options);
  };
  const known = saved === undefined ? undefined : findSaved(saved, id);
  if (known && url) return toDev(known);
  if (!cluster) throw new RunnerError('input', 'A replay needs a cluster, unless it has both `saved` and `url`.');

  return inNamespaces(cluster, options, async (context) => {
    const [recording, namespaces] = known ? [known, context.namespaces] : await findLogged(context, id);
    if (url) return toDev(recording);
    const target = await findFunction(to ? context : { ...context, namespaces }, to ?? recording.function);
    const send: Send = (_, request, isPublic) => call(context.api, target, { ...request, isPublic, timeoutMs });
    return exchange({ recording, function: target.name, namespace: target.namespace }, send, options);
  });
}

async function exchange(
  route: Pick<ReplayPlan, 'recording' | 'function' | 'namespace' | 'url'>,
  send: Send,
  options: ReplayOptions,
): Promise<ReplayOutcome> {
  const { recording } = route;
  const { request, isPublic, ...gaps } = rebuild(recording, options);
  const plan = { ...route, ...gaps };
  for (const message of caveatsOf(plan, isPublic)) options.onEvent?.({ type: 'warning', message });
  if ((await options.confirm?.(plan)) === false) return { status: 'declined', plan, differences: [] };

  const startedAt = performance.now();
  const answer = await send(plan, request, isPublic);
  const response = responseOf(answer, recording, Math.round(performance.now() - startedAt));
  const differences = differencesOf(recording, response);
  return { status: differences.length > 0 ? 'different' : 'same', plan, response, differences };
}

function caveatsOf(
  { recording, missingHeaders, missingQuery, truncated, redacted }: ReplayPlan,
  isPublic: boolean,
): string[] {
  const { request, response, passedAuth } = recording;
  return [
    passedAuth &&
      !isPublic &&
      'With no credential, the request goes to the internal port, where `auth` does not apply and the handler gets no caller.',
    ...missingHeaders.map(
      (name) => `The header "${name}" was redacted, and is left out. Give it with -H "NAME: VALUE".`,
    ),
    ...missingQuery.map(
      (name) => `The query parameter "${name}" was redacted, and is left out. Give it with --query NAME=VALUE.`,
    ),
    ...redacted.map((part) => `The ${part} is sent with ${REDACTED} in the place of a credential.`),
    response.body?.redactedFields &&
      'The recorded answer was redacted, so its credentials and its size are not compared.',
    truncated &&
      `The request was truncated, so only ${bytesOf(request.body).length} of its ${request.body!.size} bytes are sent.`,
    response.body?.truncated &&
      `The recorded answer was truncated, so only its size and its first ${bytesOf(response.body).length} bytes are compared.`,
    response.incomplete && 'The recorded answer broke off before its end.',
  ].filter((caveat) => typeof caveat === 'string');
}

function findSaved(saved: string, id: string): Recording {
  const recordings = parseSaved(saved);
  const ids = recordings.map((recording) => recording.id);
  const found = only(
    recordings.filter((recording, index) => recording.id.startsWith(id) && ids.indexOf(recording.id) === index),
  );
  if (found) return found;
  if (recordings.length === 0 && /^\s*[[{]\s*\n/.test(saved) && parseJson(saved) === undefined) {
    throw new RunnerError('input', 'The file is not valid JSON. Correct it, or save the recordings again.');
  }
  const hint = suggest(id, ids) ?? 'It holds none. Save some with "cdk8s-fn records NAME -o json".';
  throw new RunnerError('input', `There is no recording "${id}" in the file. ${hint}`);
}

/** Returns the namespace that it was found in too. */
async function findLogged(context: NamespacesContext, id: string): Promise<[Recording, string[]]> {
  const ids: string[] = [];
  const isWanted = (recording: Recording): boolean => ids.push(recording.id) > 0 && recording.id.startsWith(id);
  const found = new Map<Recording, string>();
  for (const namespace of context.namespaces) {
    const pods = await listPods(context.api, { namespace, labelSelector: Label.FUNCTION });
    const recorders = pods.filter((pod) => runtimeConfigOf(pod)?.recording);
    for (const recording of await readRecordings(context, recorders, isWanted)) found.set(recording, namespace);
  }
  const recording = only([...found.keys()]);
  if (recording) return [recording, [found.get(recording)!]];
  const hint = suggest(id, ids);
  throw new RunnerError(
    'input',
    `There is no recording "${id}" ${describeScope(context)}. ` +
      (hint?.startsWith('Did you mean')
        ? hint
        : 'A recording goes with the log of its pod. "cdk8s-fn records NAME" lists what there is, and -f replays one that was saved.'),
  );
}

function only(recordings: readonly Recording[]): Recording | undefined {
  if (recordings.length < 2) return recordings[0];
  throw new RunnerError(
    'input',
    `Several ids start like that: ${recordings.map(({ id }) => id).join(', ')}. Give one.`,
  );
}
