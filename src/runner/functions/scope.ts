import { setMaxListeners } from 'node:events';
import type { NamespaceOptions } from './options';
import { Api } from '../cluster/api';
import { tolerate } from '../cluster/api-error';
import type { Cluster, Connection } from '../cluster/connect';
import { explainDenial } from '../cluster/denial';
import { Discovery } from '../cluster/discovery';
import { Builtin } from '../cluster/resources';
import { RunnerError, interrupted } from '../errors';
import { DNS_LABEL } from '../input/shape';
import { ApplySet, recordName } from '../record/membership';
import type { ReleaseRef, RunnerEvent } from '../types';

const DEFAULT_TIMEOUT_MS = 300_000;

/** What every part of one operation on running functions needs. */
export interface Scope {
  readonly api: Api;
  readonly discovery: Discovery;
  /** Where to look. There is at least one. */
  readonly namespaces: readonly string[];
  /** Set if only its members count. */
  readonly release?: ReleaseRef;
  report(event: RunnerEvent): void;
}

/** Runs an operation. A missing permission leaves it as an error that names the permission. */
export async function inScope<T>(
  cluster: Cluster,
  options: NamespaceOptions,
  operation: (scope: Scope) => Promise<T>,
): Promise<T> {
  const [api, close] = openApi(cluster, options);
  try {
    return await operation(await scopeOf(cluster, api, options));
  } catch (error) {
    return explainDenial(error);
  } finally {
    close();
  }
}

/** Like `inScope`, for an operation that yields its results one by one. */
export async function* streamInScope<T>(
  cluster: Cluster,
  options: NamespaceOptions,
  operation: (scope: Scope) => AsyncIterable<T>,
): AsyncGenerator<T, void> {
  const [api, close] = openApi(cluster, options);
  try {
    yield* operation(await scopeOf(cluster, api, options));
  } catch (error) {
    explainDenial(error);
  } finally {
    close();
  }
}

export function timeoutOf({ timeoutMs = DEFAULT_TIMEOUT_MS }: { readonly timeoutMs?: number }): number {
  // A timer that is set for longer fires at once.
  return Math.min(timeoutMs, 2 ** 31 - 1);
}

/** `in the namespace "shop"`. */
export function describeScope({ namespaces, release }: Pick<Scope, 'namespaces' | 'release'>): string {
  if (release) return `in the release "${release.name}" of the namespace "${release.namespace}"`;
  return `in the namespace${namespaces.length > 1 ? 's' : ''} ${namespaces.map((name) => `"${name}"`).join(', ')}`;
}

/** The returned function ends whatever is still running. */
function openApi(cluster: Cluster, { signal, onEvent }: NamespaceOptions): [Api, () => void] {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const interrupt = (): void => {
    signal?.removeEventListener('abort', interrupt);
    controller.abort(interrupted());
  };
  signal?.addEventListener('abort', interrupt);
  if (signal?.aborted) interrupt();
  const onWarning = (message: string): void => onEvent?.({ type: 'warning', message });
  return [new Api((cluster as Connection).transport(), { signal: controller.signal, onWarning }), interrupt];
}

async function scopeOf(cluster: Cluster, api: Api, options: NamespaceOptions): Promise<Scope> {
  const named = [...new Set((options.manifests ?? []).flatMap(({ object }) => object.metadata?.namespace || []))];
  // As for an apply, which also puts the objects that name no namespace there.
  const home = options.namespace ?? (named.length === 1 ? named[0] : cluster.namespace);
  checkLabel('namespace', home);
  if (options.release !== undefined) checkLabel('release', options.release);
  const release = options.release === undefined ? undefined : { name: options.release, namespace: home };
  const ofApp = options.namespace === undefined && named.length > 0 ? named : [home];
  const ofRelease = release ? [home, ...(await otherNamespacesOf(api, release))] : [];
  return {
    api,
    discovery: new Discovery(api),
    namespaces: [...new Set([...ofApp, ...ofRelease])],
    release,
    report: (event) => options.onEvent?.(event),
  };
}

/** The record is a Secret, which a user who may only look cannot read. That user sees the release's own namespace. */
async function otherNamespacesOf(api: Api, release: ReleaseRef): Promise<string[]> {
  const address = { resource: Builtin.SECRET, namespace: release.namespace, name: recordName(release) };
  const record = await api.get(address).catch(tolerate(403));
  return record?.metadata.annotations?.[ApplySet.NAMESPACES]?.split(',').filter(Boolean) ?? [];
}

function checkLabel(what: string, name: string): void {
  if (typeof name === 'string' && DNS_LABEL.test(name)) return;
  throw new RunnerError(
    'input',
    `"${name}" cannot be the name of a ${what}: use up to 63 lower-case letters, digits and hyphens.`,
  );
}
