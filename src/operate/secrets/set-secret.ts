import { refuseShortKeys } from './short-keys';
import { assertStandalone, dataOf, secretAddress } from './standalone';
import { findSecretUsers } from './users';
import { Kind } from '../../contract/kinds';
import type { Api } from '../../kube/client/api';
import { ApiError, tolerate } from '../../kube/client/api-error';
import type { Cluster } from '../../kube/client/connect';
import { denialOf } from '../../kube/client/denial';
import { Address, Builtin } from '../../kube/client/resources';
import { RunnerError } from '../../kube/errors';
import type { KubeObject } from '../../kube/types';
import { namespaceFor } from '../../release/store/created-namespace';
import { DATA_KEY } from '../../rules/names';
import { inNamespaces } from '../context';
import type { SetSecretOptions } from '../options';
import type { SecretResult } from '../types';

const MAX_BYTES = 1024 * 1024;

/** Creates a Secret that belongs to no release, or sets some keys of one. */
export function setSecret(cluster: Cluster, options: SetSecretOptions): Promise<SecretResult> {
  return inNamespaces(cluster, { ...options, release: undefined }, async (context) => {
    const address = secretAddress(context, options.name);
    const { name, namespace } = address;
    const data = encode(options.values);
    const existing = await context.api.get(address);
    if (existing) assertStandalone(existing);
    const before = dataOf(existing);
    const changed = Object.keys(data).filter((key) => data[key] !== before[key]);
    const usersOf = await findSecretUsers(context);
    const concerned = changed.length > 0 ? changed : Object.keys(data);
    const usedBy = [...new Set(concerned.flatMap((key) => usersOf(address, key)))].sort();
    const result = (status: SecretResult['status'], after: object): SecretResult => ({
      status,
      name,
      namespace,
      keys: Object.keys(after).sort(),
      usedBy,
    });

    const secret = { ...Kind.SECRET, metadata: { name, namespace }, data };
    await refuseShortKeys(context, secret);
    if (changed.length === 0) return result('unchanged', before);
    const verb = changed.some((key) => Object.hasOwn(before, key)) ? 'Overwrite' : 'Set';
    const change = `${verb} ${changed.join(', ')} of the Secret "${name}" in the namespace "${namespace}"`;
    if (!((await options.confirm?.(change)) ?? true)) return result('declined', before);

    const write = existing ? context.api.mergePatch(address, { data }) : create(context.api, address, secret, options);
    await write.catch((error: unknown) => {
      if (!(error instanceof ApiError) || denialOf(error)) throw error;
      // An admission rule may quote what it refuses.
      context.redactor.keep(`Secret "${name}"`);
      context.redactor.learn(secret);
      throw new RunnerError('cluster', `The Secret "${name}" was refused: ${error.message}`);
    });
    return result('changed', { ...before, ...data });
  });
}

function encode(values: SetSecretOptions['values']): Record<string, string> {
  const entries = Object.entries(values ?? {}).map(([key, value]) => {
    if (!DATA_KEY.test(key)) {
      throw new RunnerError(
        'input',
        'A key is up to 253 letters, digits, "-", "_" and ".", and does not start with "..".',
      );
    }
    if (typeof value !== 'string' && !ArrayBuffer.isView(value)) {
      throw new RunnerError('input', `The value of "${key}" must be a string or bytes.`);
    }
    return [key, Buffer.from(value)] as const;
  });
  if (entries.length === 0) throw new RunnerError('input', 'There is no value to set. Give at least one key.');
  if (entries.reduce((bytes, [, value]) => bytes + value.length, 0) > MAX_BYTES) {
    throw new RunnerError('input', 'The values are larger than the 1 MiB that a Secret holds. Use several Secrets.');
  }
  return Object.fromEntries(entries.map(([key, value]) => [key, value.toString('base64')]));
}

/** A Secret is often needed before the first apply, and so before its namespace exists. */
async function create(
  api: Api,
  address: Address,
  secret: KubeObject,
  { createNamespace, release }: SetSecretOptions,
): Promise<void> {
  try {
    await api.create(address, secret);
  } catch (error) {
    const name = error instanceof ApiError && error.missingNamespace;
    if (!name) throw error;
    if (!createNamespace) {
      throw new RunnerError('input', `The namespace "${name}" does not exist. Check -n, or pass --create-namespace.`);
    }
    await api.create({ resource: Builtin.NAMESPACE }, namespaceFor(release, name)).catch(tolerate(409));
    await api.create(address, secret);
  }
}
