import { Kind } from '../../contract/kinds';
import { podTemplateOf } from '../../contract/pod-template';
import { GATE_MANAGER, gateKeysOf, openingPatch } from '../../contract/rollout-gate';
import { tolerate } from '../../kube/client/api-error';
import { Address, served } from '../../kube/client/resources';
import { mapConcurrently } from '../../kube/concurrency';
import { at } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';

/** Lets the pods of these objects start. The jobs that they wait for must have had their turn. */
export async function openGates(context: ReleaseContext, objects: readonly KubeObject[]): Promise<void> {
  await mapConcurrently(await shutGates(context, objects), ({ address, patch }) =>
    context.api.mergePatch(address, patch, { manager: GATE_MANAGER }).catch(tolerate(404)),
  );
}

/** The gates that would hold some of the pods of these objects back, each with the patch that opens it. */
export async function shutGates(
  { api }: ReleaseContext,
  objects: readonly KubeObject[],
): Promise<{ address: Address; patch: object }[]> {
  const gates = new Map<string, { address: Address; keys: string[] }>();
  for (const object of objects) {
    const { namespace } = object.metadata;
    for (const { name, key } of gateKeysOf(podTemplateOf(object)?.spec)) {
      const id = `${namespace}/${name}`;
      if (!gates.has(id)) gates.set(id, { address: { resource: served(Kind.CONFIG_MAP), namespace, name }, keys: [] });
      gates.get(id)!.keys.push(key);
    }
  }
  const shut = await mapConcurrently(gates.values(), async ({ address, keys }) => {
    const patch = openingPatch(at(await api.get(address), 'data'), keys, new Date());
    return patch ? [{ address, patch }] : [];
  });
  return shut.flat();
}
