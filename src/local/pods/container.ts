import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { Data, DataKind, DataStore } from './data-store';
import { AUTH_DIR } from '../../contract/auth';
import { Label } from '../../contract/labels';
import { isGateVariable } from '../../contract/rollout-gate';
import { type DataRef, type EnvVar, expandVariables, type FunctionNode, type Volume } from '../../topology';

/** What the kubelet would give a function's container, with the pod's own paths. */
export interface ContainerPlan {
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly mountPaths: readonly string[];
  /** By absolute path. */
  readonly files: Data;
  /** Files and folders of this machine, by their absolute path in the pod. */
  readonly links?: ReadonlyMap<string, string>;
  /** Changes when what is linked does. */
  readonly linksDigest?: string;
  /** What it cannot start without, each as the name under which the user can give it. */
  readonly missing: readonly string[];
}

export function planContainer(node: FunctionNode, store: DataStore): ContainerPlan {
  return new Planner(node, store).plan();
}

/** Equal for two plans that run the same. */
export function digestOf({ command, env, mountPaths, files, missing, linksDigest }: ContainerPlan): string {
  const hash = createHash('sha256').update(JSON.stringify([command, env, mountPaths, missing, linksDigest]));
  for (const path of [...files.keys()].sort()) {
    hash.update(`${path} ${files.get(path)!.length}\n`).update(files.get(path)!);
  }
  return hash.digest('hex');
}

class Planner {
  private readonly missingKeys = new Set<string>();
  private readonly missingObjects = new Set<string>();

  constructor(
    private readonly node: FunctionNode,
    private readonly store: DataStore,
  ) {}

  public plan(): ContainerPlan {
    const { containers, volumes = [] } = this.node.pod;
    const { command = [], env: variables = [], envFrom = [], volumeMounts = [] } = containers[0];
    const env: Record<string, string> = {};
    for (const { prefix = '', secretRef, configMapRef } of envFrom) {
      const data = secretRef ? this.whole('Secret', secretRef) : this.whole('ConfigMap', configMapRef!);
      for (const [key, value] of data) env[prefix + key] = value.toString();
    }
    // Nothing rolls out here, so no pod waits for a job.
    for (const variable of variables.filter((other) => !isGateVariable(other))) {
      const value = variable.valueFrom ? this.lookUp(variable) : expandVariables(variable.value ?? '', env);
      if (value !== undefined) env[variable.name] = value;
    }

    const files = new Map<string, Buffer>();
    for (const { name, mountPath, subPath = '' } of volumeMounts) {
      const volume = volumes.find((candidate) => candidate.name === name);
      for (const [path, content] of posix.dirname(mountPath) === AUTH_DIR
        ? this.credentials(mountPath)
        : this.filesOf(volume)) {
        const below = posix.relative(`/${subPath}`, `/${path}`);
        if (!below.startsWith('../')) files.set(posix.join(mountPath, below), content);
      }
    }
    const mountPaths = volumeMounts.map(({ mountPath }) => mountPath);
    const words = command.map((word) => expandVariables(word, env));
    // Any one key makes an object exist.
    const keys = [...this.missingKeys];
    const objects = [...this.missingObjects].filter((name) => !keys.some((key) => key.startsWith(`${name}.`)));
    return { command: words, env, mountPaths, files, missing: [...keys, ...objects.map((name) => `${name}.KEY`)] };
  }

  private lookUp({ name, valueFrom = {} }: EnvVar): string | undefined {
    const { secretKeyRef, configMapKeyRef, fieldRef } = valueFrom;
    const ref = secretKeyRef ?? configMapKeyRef;
    if (ref === undefined) return fieldRef && this.field(fieldRef.fieldPath);
    return this.key(secretKeyRef ? 'Secret' : 'ConfigMap', ref, ref.key, name)?.toString();
  }

  private field(path: string): string {
    const { name, namespace = 'default', pod } = this.node;
    const fields: Readonly<Record<string, string | undefined>> = {
      'metadata.name': name,
      'metadata.namespace': namespace,
      [`metadata.labels['${Label.FUNCTION}']`]: name,
      'spec.nodeName': 'localhost',
      'spec.serviceAccountName': pod.serviceAccountName,
    };
    return fields[path] ?? (/^status\.\w+IPs?$/.test(path) ? '127.0.0.1' : '');
  }

  /** Every value lets a caller in, so the bare keys that were given for other uses do not count. */
  private credentials(mountPath: string): Data {
    return this.store.named('Secret', this.node.namespace, posix.basename(mountPath)) ?? new Map();
  }

  private filesOf(volume: Volume | undefined): [string, Buffer][] {
    const secret = volume?.secret && { ...volume.secret, name: volume.secret.secretName };
    const sources = volume?.projected?.sources ?? [{ configMap: volume?.configMap, secret }];
    return sources.flatMap((source) => {
      const [kind, ref] = source.secret
        ? (['Secret', source.secret] as const)
        : (['ConfigMap', source.configMap] as const);
      if (ref === undefined) return [];
      if (ref.items === undefined) return [...this.whole(kind, ref)];
      return ref.items.flatMap(({ key, path }): [string, Buffer][] => {
        const content = this.key(kind, ref, key);
        return content === undefined ? [] : [[path, content]];
      });
    });
  }

  private whole(kind: DataKind, { name, optional }: DataRef): Data {
    const data = this.store.whole(kind, this.node.namespace, name);
    if (data === undefined && !optional) this.missingObjects.add(name);
    return data ?? new Map();
  }

  private key(kind: DataKind, { name, optional }: DataRef, key: string, variable?: string): Buffer | undefined {
    const value = this.store.key(kind, this.node.namespace, { name, key }, variable);
    if (value === undefined && !optional) this.missingKeys.add(`${name}.${key}`);
    return value;
  }
}
