import { posix } from 'node:path';
import { Size } from 'cdk8s';
import { IConfigMap, IPersistentVolumeClaim, ISecret } from 'cdk8s-plus-27';
import { toQuantity } from './resources';
import { CODE_DIR } from '../../../contract/pod-layout';
import { kebabCase } from '../../../rules/names';
import { compareText } from '../../../rules/text';
import { Checker, show } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { fitName, hashOf } from '../../core/objects/names';
import { checkDataKey, localName } from '../../core/objects/references';

/**
 * Options for `Mount.secret` and `Mount.configMap`.
 */
export interface FilesMountOptions {
  /**
   * The keys to mount, each as a file of that name.
   *
   * @default - all
   */
  readonly keys?: string[];

  /**
   * A single key to mount as a file at the mount's path. Cannot be combined with `keys`.
   *
   * A running pod does not see later changes to such a file.
   *
   * @default - the path is a folder
   */
  readonly file?: string;

  /**
   * Whether pods start even if the Secret, the ConfigMap or a key does not exist.
   *
   * @default false
   */
  readonly optional?: boolean;
}

/**
 * Options for `Mount.emptyDir`.
 */
export interface EmptyDirMountOptions {
  /**
   * How much the folder may hold before the pod is evicted.
   *
   * @default - no limit
   */
  readonly sizeLimit?: Size;

  /**
   * Whether to keep the folder in memory, where it counts towards the memory limit.
   *
   * @default false
   */
  readonly inMemory?: boolean;
}

/**
 * Options for `Mount.claim`.
 */
export interface ClaimMountOptions {
  /**
   * Whether to mount the volume read-only.
   *
   * @default false
   */
  readonly readOnly?: boolean;

  /**
   * The folder of the volume to mount.
   *
   * @default - its root
   */
  readonly subPath?: string;

  /**
   * Whether several nodes can mount the claim at once.
   *
   * @default - what its access modes say; false for an imported claim
   */
  readonly shared?: boolean;
}

interface BoundMount {
  readonly source: object;
  readonly readOnly?: boolean;
  readonly subPath?: string;
  readonly claim?: { readonly name: string; readonly shared: boolean };
}

type Binder = (check: Checker, prop: string, namespace: string | undefined) => BoundMount;

/**
 * A Secret, ConfigMap or volume to mount in a function's pods, for the `mounts` prop.
 *
 * @see /docs/functions.md
 * @example
 * const keys = kplus.Secret.fromSecretName(chart, 'keys', 'signing-keys');
 * new Function(chart, 'sign', { code, runtime, mounts: { '/run/keys': Mount.secret(keys) } });
 */
export class Mount {
  /**
   * Mounts a Secret's keys as read-only files.
   */
  public static secret(secret: ISecret, options: FilesMountOptions = {}): Mount {
    return new Mount((check, prop, namespace) =>
      bindFiles(check, prop, options, 'secret', { secretName: localName(check, prop, secret, namespace) }),
    );
  }

  /**
   * Mounts a ConfigMap's keys as read-only files.
   */
  public static configMap(configMap: IConfigMap, options: FilesMountOptions = {}): Mount {
    return new Mount((check, prop, namespace) =>
      bindFiles(check, prop, options, 'configMap', {
        name: localName(check, prop, configMap, namespace, 'configmaps'),
      }),
    );
  }

  /**
   * Mounts an empty, writable folder that lasts as long as the pod.
   */
  public static emptyDir(options: EmptyDirMountOptions = {}): Mount {
    return new Mount((check, prop) => {
      checkOptions(check, 'EmptyDirMountOptions', options);
      const sizeLimit = toQuantity(check.bytes(`${prop}.sizeLimit`, options.sizeLimit));
      return { source: { emptyDir: { medium: options.inMemory ? 'Memory' : undefined, sizeLimit } } };
    });
  }

  /**
   * Mounts a PersistentVolumeClaim, which the function's user can write to.
   */
  public static claim(claim: IPersistentVolumeClaim, options: ClaimMountOptions = {}): Mount {
    return new Mount((check, prop, namespace) => {
      const name = localName(check, prop, claim, namespace, 'persistentvolumeclaims');
      const { readOnly, subPath } = checkOptions(check, 'ClaimMountOptions', options);
      if (subPath !== undefined) {
        check.matches(`${prop}.subPath`, subPath, /^(?!\/)(?!(.*\/)?\.\.(\/|$)).+$/, 'a relative path with no ".."');
      }
      const modes = (claim as { accessModes?: string[] } | undefined)?.accessModes ?? [];
      const shared =
        options.shared ?? modes.some((mode) => mode === 'ReadWriteMany' || (mode === 'ReadOnlyMany' && readOnly));
      return {
        source: { persistentVolumeClaim: { claimName: name, readOnly } },
        readOnly,
        subPath,
        claim: { name, shared },
      };
    });
  }

  private constructor(private readonly binder: Binder) {}

  /** @internal */
  public _bind(check: Checker, prop: string, namespace: string | undefined): BoundMount {
    return this.binder(check, prop, namespace);
  }
}

function bindFiles(
  check: Checker,
  prop: string,
  options: FilesMountOptions,
  type: string,
  reference: object,
): BoundMount {
  const { keys, file, optional } = checkOptions(check, 'FilesMountOptions', options);
  if (keys !== undefined && file !== undefined) {
    check.fail(`\`${prop}\` has both \`keys\`, for a folder, and \`file\`. Keep one.`);
  }
  const chosen = file === undefined ? keys && check.nonEmpty(`${prop}.keys`, keys, 'key, or be left out') : [file];
  chosen?.forEach((key) => checkDataKey(check, prop, key));
  const items = chosen?.map((key) => ({ key, path: key }));
  return { source: { [type]: { ...reference, items, optional } }, readOnly: true, subPath: file };
}

export interface Volumes {
  readonly volumes: object[];
  readonly volumeMounts: object[];
  readonly claims: ReadonlyArray<{ readonly name: string; readonly shared: boolean }>;
}

const OUR_FOLDER = posix.dirname(CODE_DIR);

/** The given mounts, and a writable /tmp unless one of them is there. */
export function bindMounts(check: Checker, mounts: Record<string, Mount>, namespace: string | undefined): Volumes {
  const byPath = new Map<string, BoundMount>();
  for (const [given, mount] of Object.entries(mounts)) {
    const path = posix.normalize(given).replace(/(?<=.)\/$/, '');
    if (
      !/^\/[^:]+$/.test(path) ||
      /^\/(dev|dev\/log|proc|sys|var)$/.test(path) ||
      `${path}/`.startsWith(`${OUR_FOLDER}/`)
    ) {
      check.fail(
        `\`mounts\` has the path ${show(given)}, but a path must be absolute, have no colon, and leave /, /dev, /proc, /sys ` +
          `and ${OUR_FOLDER} alone. Use one such as "/data".`,
      );
    } else if (byPath.has(path)) {
      check.fail(`\`mounts\` has the path ${show(path)} twice. Remove one.`);
    } else if (check.implements(`mounts.${given}`, mount, '_bind', 'a Mount, such as Mount.secret(secret)')) {
      byPath.set(path, mount._bind(check, `mounts.${given}`, namespace));
    }
  }
  if (!byPath.has('/tmp')) {
    byPath.set('/tmp', { source: { emptyDir: {} } });
  }

  const bound = [...byPath].sort(([a], [b]) => compareText(a, b));
  const volumes = new Map<string, object>();
  const volumeMounts = bound.map(([mountPath, { source, readOnly, subPath, claim }]) => {
    // A pod that lists one claim as two volumes never starts.
    const name = volumeName(claim ? `claim/${claim.name}` : mountPath);
    if (!volumes.has(name) || !readOnly) volumes.set(name, { name, ...source });
    return { name, mountPath, readOnly, subPath };
  });
  return { volumes: [...volumes.values()], volumeMounts, claims: bound.flatMap(([, { claim }]) => claim ?? []) };
}

function volumeName(identity: string): string {
  return identity === '/tmp' ? 'tmp' : fitName(kebabCase(`${identity}-${hashOf(identity, 4)}`));
}
