import { AUTH_DIR, keyIn, MIN_KEY_LENGTH } from '../../contract/auth';
import type { Api } from '../client/api';
import { tolerate } from '../client/api-error';
import { Builtin } from '../client/resources';
import { at, listAt } from '../objects/object';
import type { KubeObject } from '../types';

/** What is wrong with the Secret of some routes. Each text ends in the command that mends it. */
export interface KeyProblems {
  /** Why the routes answer 503. */
  readonly lack?: string;
  /** The keys that let nobody in, although they have a value. */
  readonly short?: string;
}

/** The names of the Secrets that guard a workload's routes. Its pods are ready without them, and refuse every caller. */
export function routeSecretsOf(workload: KubeObject): string[] {
  return listAt(workload, 'spec', 'template', 'spec', 'containers')
    .flatMap((container) => listAt<{ mountPath: string }>(container, 'volumeMounts'))
    .filter(({ mountPath }) => mountPath.startsWith(`${AUTH_DIR}/`))
    .map(({ mountPath }) => mountPath.slice(AUTH_DIR.length + 1));
}

/** The keys of a Secret that can let a caller in. */
export function usableKeysOf(secret: KubeObject | undefined): string[] {
  return keyLengthsOf(secret).flatMap(([key, length]) => (length >= MIN_KEY_LENGTH ? key : []));
}

/** The keys of a Secret that are too short to let a caller in. A blank one was never meant to. */
export function shortKeysOf(secret: KubeObject | undefined): string[] {
  return keyLengthsOf(secret).flatMap(([key, length]) => (length > 0 && length < MIN_KEY_LENGTH ? key : []));
}

/** None if the user may not read the Secret. */
export async function readKeyProblems(api: Api, namespace: string, name: string): Promise<KeyProblems> {
  const found = await api
    .get({ resource: Builtin.SECRET, namespace, name })
    .then((secret) => ({ secret }), tolerate(403));
  return found ? keyProblemsOf(found.secret, namespace, name) : {};
}

export function keyProblemsOf(secret: KubeObject | undefined, namespace: string, name: string): KeyProblems {
  const command = (verb: string, key: string): string => `"cdk8s-fn secret ${verb} ${name} ${key} -n ${namespace}"`;
  const short = shortKeysOf(secret);
  const state = !secret ? 'does not exist' : `has no value of ${MIN_KEY_LENGTH} characters or more`;
  return {
    lack:
      usableKeysOf(secret).length > 0 ? undefined : `the Secret "${name}" ${state}. Run ${command('set', 'CALLER')}.`,
    short:
      short.length === 0
        ? undefined
        : `A key under ${MIN_KEY_LENGTH} characters lets nobody in, and the Secret "${name}" has such a value for ${short.join(', ')}. ` +
          `Set a longer one with ${command('set', short[0])}, or run ${command('delete', short[0])}.`,
  };
}

function keyLengthsOf(secret: KubeObject | undefined): [string, number][] {
  const lengthsIn = (field: string, encoding: BufferEncoding): [string, number][] =>
    Object.entries(at<Record<string, string>>(secret, field) ?? {}).map(([key, value]) => [
      key,
      keyIn(Buffer.from(String(value), encoding)).length,
    ]);
  return [...new Map([...lengthsIn('data', 'base64'), ...lengthsIn('stringData', 'utf8')])];
}
