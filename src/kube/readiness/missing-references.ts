import { Kind } from '../../contract/kinds';
import { podTemplateOf } from '../../contract/pod-template';
import type { Api } from '../client/api';
import { tolerate } from '../client/api-error';
import { Builtin, served } from '../client/resources';
import { mapConcurrently } from '../concurrency';
import { LiveObject, at, keyOf } from '../objects/object';
import { Reference, referencesOf } from '../pods/references';
import type { KubeObject } from '../types';

/** Finds what would keep a workload's next pod from starting. It reads each Secret and ConfigMap once. */
export class MissingReferences {
  /** Nothing if the user may not read the object. */
  private readonly reads = new Map<string, Promise<{ object?: LiveObject } | undefined>>();

  /** @param known Objects that need no reading, by key. One with no value counts as missing. */
  public constructor(
    private readonly api: Api,
    known: Iterable<readonly [string, LiveObject | undefined]> = [],
  ) {
    for (const [key, object] of known) this.reads.set(key, Promise.resolve({ object }));
  }

  /** Each as a cause and its fix. */
  public async of(workload: KubeObject): Promise<string[]> {
    const namespace = workload.metadata.namespace!;
    const required = referencesOf(podTemplateOf(workload)?.spec).filter(({ isOptional }) => !isOptional);
    const lacks = await mapConcurrently(required, async (reference) => {
      const found = await this.read(reference, namespace);
      return found ? lacksOf(reference, namespace, found.object) : [];
    });
    return [...new Set(lacks.flat())];
  }

  private read({ kind, name }: Reference, namespace: string): Promise<{ object?: LiveObject } | undefined> {
    const resource = kind === 'Secret' ? Builtin.SECRET : served(Kind.CONFIG_MAP);
    const key = keyOf({ ...resource, namespace, name });
    if (!this.reads.has(key)) {
      this.reads.set(
        key,
        this.api.get({ resource, namespace, name }).then((object) => ({ object }), tolerate(403)),
      );
    }
    return this.reads.get(key)!;
  }
}

function lacksOf({ kind, name, keys, role }: Reference, namespace: string, object: LiveObject | undefined): string[] {
  const has = (key: string): boolean => (at(object, 'data', key) ?? at(object, 'binaryData', key)) !== undefined;
  const lacking = keys?.filter((key) => !has(key)) ?? (object ? [] : ['KEY']);
  return lacking.map((key) => {
    if (role === 'gate') return `the job before its rollout has not succeeded. Mend that job, and apply again.`;
    const cause = `the ${kind} "${name}" ${object ? `has no key "${key}"` : 'does not exist'}`;
    return kind === 'Secret'
      ? `${cause}. Run "cdk8s-fn secret set ${name} ${key} -n ${namespace}".`
      : `${cause}. Add it to the app, or create it in the namespace "${namespace}".`;
  });
}
