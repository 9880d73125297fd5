import { AUTH_DIR } from '../../contract/auth';
import { isGateVariable } from '../../contract/rollout-gate';
import { at, listAt } from '../objects/object';

/** A pod's use of a Secret or a ConfigMap. */
export interface Reference {
  readonly kind: 'Secret' | 'ConfigMap';
  readonly name: string;
  /** Not set if it takes all. */
  readonly keys?: readonly string[];
  /** Whether the pod starts without it. */
  readonly isOptional: boolean;
  /** A guard accepts any key of its Secret. A gate's key comes when a job has succeeded. No container sees a pull Secret. */
  readonly role?: 'guard' | 'gate' | 'pull';
}

interface Selector {
  readonly name?: string;
  readonly secretName?: string;
  readonly key?: string;
  readonly items?: readonly { readonly key: string }[];
  readonly optional?: boolean;
}

export function referencesOf(podSpec: unknown): Reference[] {
  const containers = [...listAt(podSpec, 'containers'), ...listAt(podSpec, 'initContainers')];
  const ofContainers = <T>(field: string): T[] => containers.flatMap((container) => listAt<T>(container, field));
  const guardVolumes = ofContainers<{ name: string; mountPath: string }>('volumeMounts')
    .filter(({ mountPath }) => mountPath.startsWith(`${AUTH_DIR}/`))
    .map(({ name }) => name);
  return [
    ...ofContainers<{ name: string }>('env').flatMap((variable) =>
      selectedIn(at(variable, 'valueFrom'), 'KeyRef', isGateVariable(variable) ? 'gate' : undefined),
    ),
    ...ofContainers('envFrom').flatMap((source) => selectedIn(source, 'Ref')),
    ...listAt<{ name: string }>(podSpec, 'volumes').flatMap((volume) =>
      [volume, ...listAt(volume, 'projected', 'sources')].flatMap((source) =>
        selectedIn(source, '', guardVolumes.includes(volume.name) ? 'guard' : undefined),
      ),
    ),
    // The node may have the image, or a login of its own.
    ...listAt<Selector>(podSpec, 'imagePullSecrets').flatMap((secret) =>
      referenceTo('Secret', { ...secret, optional: true }, 'pull'),
    ),
  ];
}

/** @param suffix What follows `secret` and `configMap` in the names of the fields. */
function selectedIn(holder: unknown, suffix: string, role?: Reference['role']): Reference[] {
  return [
    ...referenceTo('Secret', at(holder, `secret${suffix}`), role),
    ...referenceTo('ConfigMap', at(holder, `configMap${suffix}`), role),
  ];
}

function referenceTo(kind: Reference['kind'], selector: Selector | undefined, role?: Reference['role']): Reference[] {
  const name = selector?.secretName ?? selector?.name;
  if (!selector || name === undefined) return [];
  const keys = selector.key === undefined ? selector.items?.map(({ key }) => key) : [selector.key];
  return [{ kind, name, keys, isOptional: selector.optional === true, role }];
}
