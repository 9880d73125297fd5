import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { manifestsOf, namespace } from './objects';
import { Api } from '../../../src/kube/client/api';
import type { Connection } from '../../../src/kube/client/connect';
import { Discovery } from '../../../src/kube/client/discovery';
import { Address, pathOf } from '../../../src/kube/client/resources';
import * as runner from '../../../src/runner';

type Options = Partial<runner.ApplyOptions & runner.RollbackOptions & runner.DestroyOptions> & {
  readonly cluster?: runner.Cluster;
};

export const uniqueName = (prefix: string) => `${prefix}-${randomBytes(4).toString('hex')}`;

/** A namespace of one test's own on a real cluster: the operations on a release in it, and an administrator's hands. */
export class Sandbox {
  public static async create(kubeconfig: string, defaults: Options = {}): Promise<Sandbox> {
    const sandbox = new Sandbox(await runner.connect({ kubeconfig }), defaults);
    await sandbox.create(namespace(sandbox.namespace));
    return sandbox;
  }

  public readonly namespace = uniqueName('runner');
  public readonly events: runner.RunnerEvent[] = [];
  public readonly api: Api;

  private constructor(
    public readonly cluster: runner.Cluster,
    private readonly defaults: Options,
  ) {
    this.api = new Api((cluster as Connection).transport());
  }

  public diff(objects: readonly runner.KubeObject[], options: Options = {}) {
    return runner.diff(...this.argumentsOf(objects, options));
  }

  public apply(objects: readonly runner.KubeObject[], options: Options = {}) {
    return runner.apply(...this.argumentsOf(objects, options));
  }

  public destroy(options: Options = {}) {
    return runner.destroy(...this.argumentsOf([], options));
  }

  public rollback(options: Options = {}) {
    return runner.rollback(...this.argumentsOf([], options));
  }

  public history(options: Options = {}) {
    return runner.history(...this.argumentsOf([], options));
  }

  /** The live object of a manifest's kind and name. */
  public async get(like: runner.KubeObject): Promise<any> {
    return this.api.get(await this.addressOf(like));
  }

  public async list(like: runner.KubeObject): Promise<any[]> {
    const { name, ...collection } = await this.addressOf(like);
    return (await this.api.list(collection)).items;
  }

  public async names(like: runner.KubeObject): Promise<string[]> {
    return (await this.list(like)).map((item) => item.metadata.name);
  }

  public async create(body: runner.KubeObject, fieldManager = 'someone'): Promise<any> {
    const path = pathOf({ ...(await this.addressOf(body)), name: undefined });
    return this.api.request({ method: 'POST', path, body, query: { fieldManager } });
  }

  /** A merge patch, or with a list a JSON patch. */
  public async edit(
    like: runner.KubeObject,
    body: object,
    { fieldManager = 'kubectl-edit', subresource = '' } = {},
  ): Promise<any> {
    const path = pathOf(await this.addressOf(like)) + (subresource && `/${subresource}`);
    const contentType = `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json`;
    return this.api.request({ method: 'PATCH', path, body, query: { fieldManager }, contentType });
  }

  /** Plays an object's controller, once the object exists. */
  public async setStatus(like: runner.KubeObject, status: object): Promise<void> {
    const { generation } = (await eventually(() => this.get(like))).metadata;
    await this.edit(
      like,
      { status: { observedGeneration: generation, ...status } },
      { fieldManager: 'controller', subresource: 'status' },
    );
  }

  public async scale(like: runner.KubeObject, replicas: number): Promise<void> {
    await this.edit(like, { spec: { replicas } }, { fieldManager: 'kube-controller-manager', subresource: 'scale' });
  }

  public async delete(like: runner.KubeObject): Promise<void> {
    await this.api.delete(await this.addressOf(like), { uid: (await this.get(like)).metadata.uid });
  }

  private async addressOf({ apiVersion, kind, metadata }: runner.KubeObject): Promise<Address> {
    const resource = (await new Discovery(this.api).find(apiVersion, kind))!;
    return {
      resource,
      name: metadata.name,
      namespace: resource.namespaced ? (metadata.namespace ?? this.namespace) : undefined,
    };
  }

  private argumentsOf(objects: readonly runner.KubeObject[], options: Options): [runner.Cluster, runner.ApplyOptions] {
    const base = { release: 'app', namespace: this.namespace, manifests: manifestsOf(objects), ...this.defaults };
    return [options.cluster ?? this.cluster, { ...base, onEvent: (event) => this.events.push(event), ...options }];
  }
}

/** A plan's changes, each as `action Kind name`. */
export function actionsOf(plan: runner.Plan): string[] {
  return plan.changes
    .filter(({ action }) => action !== 'unchanged')
    .map(({ action, object }) => `${action} ${object.kind} ${object.name}`);
}

/** Polls until there is a truthy value. */
export async function eventually<T>(probe: () => T | Promise<T>, timeoutMs = 40_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(50)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Still not so: ${probe}`);
}

/** The error that an operation must end in. */
export function failureOf(operation: Promise<unknown>): Promise<runner.RunnerError> {
  return operation.then(
    () => Promise.reject(new Error('It succeeded.')),
    (error) => (error instanceof runner.RunnerError ? error : Promise.reject(error)),
  );
}
