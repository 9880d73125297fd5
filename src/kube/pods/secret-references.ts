import { AUTH_DIR } from '../../contract/auth';
import { at, listAt } from '../objects/object';

export interface SecretReference {
  readonly secret: string;
  /** Not set if it takes all. */
  readonly keys?: readonly string[];
  /** It guards routes, which accept any of its keys and need no particular one. */
  readonly isGuard?: boolean;
}

/** The Secrets that the containers of a pod's spec read, as variables or as files. */
export function secretsReadBy(spec: unknown): SecretReference[] {
  const containers = [...listAt(spec, 'initContainers'), ...listAt(spec, 'containers')];
  const inContainers = <T>(field: string): T[] => containers.flatMap((container) => listAt<T>(container, field));
  const guardVolumes = inContainers<{ name: string; mountPath: string }>('volumeMounts')
    .filter(({ mountPath }) => mountPath.startsWith(`${AUTH_DIR}/`))
    .map(({ name }) => name);
  const references = [
    ...inContainers('env')
      .flatMap((variable) => at<{ name: string; key: string }>(variable, 'valueFrom', 'secretKeyRef') ?? [])
      .map(({ name, key }) => ({ secret: name, keys: [key] })),
    ...inContainers('envFrom').map((source) => ({ secret: at<string>(source, 'secretRef', 'name') })),
    ...listAt<{ name: string }>(spec, 'volumes').flatMap((volume) => [
      { ...filesOf(volume, 'secretName'), isGuard: guardVolumes.includes(volume.name) },
      ...listAt(volume, 'projected', 'sources').map((source) => filesOf(source, 'name')),
    ]),
  ];
  return references.filter((reference): reference is SecretReference => reference.secret !== undefined);
}

function filesOf(source: unknown, nameField: string): Partial<SecretReference> {
  const items = at<{ key: string }[]>(source, 'secret', 'items');
  return { secret: at<string>(source, 'secret', nameField), keys: items?.map(({ key }) => key) };
}
