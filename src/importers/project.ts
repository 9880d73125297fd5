import { Field } from './input/field';
import { dropResource, Resource } from './input/resource';
import { Tree } from './input/tree';
import { Environment } from './input/variables';
import { FunctionModel, Gateway, namespaceOf, TriggerModel } from './model';
import { readAnnotations, readLabels } from './settings/metadata';
import { toName, unusedName } from './settings/names';
import { CodeFolders } from './source/code-folders';

/** One of the formats that can be imported. */
export interface Format {
  readonly platform: string;
  /** Matches the text of any file in this format, so that other files of a folder need not even be valid YAML. */
  readonly signature: RegExp;
  recognises(document: Field): boolean;
  read(documents: readonly Field[], project: Project): Promise<void>;
}

/** The app that the importers fill in. */
export class Project {
  public readonly functions: FunctionModel[] = [];
  public triggers: TriggerModel[] = [];
  public readonly folders = new CodeFolders();
  public readonly servingFeatures = new Set<string>();
  /** What serves the routes, if an Ingress does not. */
  public gateway?: Gateway;

  public constructor(
    public readonly tree: Tree,
    public readonly environment: Environment,
  ) {}

  /** Adds a function with no settings, under a name that is valid and free. */
  public addFunction(given: string, origin: Field, namespace: string | undefined, input: Field): FunctionModel {
    const rivals = this.functions.filter((fn) => (fn.namespace ?? namespace) === (namespace ?? fn.namespace));
    const valid = toName(given, 'function');
    // The constructs refuse "default", which is the name of the namespace's own ServiceAccount.
    const name = unusedName(valid, ['default', ...rivals.map((fn) => fn.name)]);
    if (given === '') {
      origin.guess(`This function has no name, so it is "${name}".`);
    } else if (name !== given) {
      const cause = valid === name ? 'cannot be the name of a function' : 'is taken';
      origin.guess(`${JSON.stringify(given)} ${cause}, so this one is "${name}". Its address changes with it.`);
    }
    const fn: FunctionModel = {
      name,
      namespace,
      origin,
      inputs: [input],
      code: { kind: 'unported' },
      env: new Map(),
      envFrom: [],
      mounts: new Map(),
      probes: {},
      labels: new Map(),
      annotations: new Map(),
      podAnnotations: new Map(),
      nodeSelector: new Map(),
      tolerations: [],
      pullSecrets: new Set(),
      podFields: new Map(),
    };
    this.functions.push(fn);
    return fn;
  }

  /** Adds the function that a Kubernetes object defines, with its labels and annotations, unless it has been added. */
  public addFunctionFor(resource: Resource): FunctionModel | undefined {
    const { name, namespace, root, metadata } = resource;
    const twin = this.functions.find((fn) => fn.origin.peek() === name.peek() && fn.namespace === namespace);
    if (twin !== undefined) {
      const { file, line } = twin.origin.place;
      dropResource(resource, `is also at ${file.name}:${line}, so this one was left out.`);
      return undefined;
    }
    const fn = this.addFunction(name.peek() ?? '', name, namespace, root);
    readLabels(metadata.get('labels').entries(), fn.labels);
    readAnnotations(metadata.get('annotations').entries(), fn.annotations);
    return fn;
  }

  /** A trigger's name is no address, so it is made valid and free without a word. */
  public addTrigger(trigger: TriggerModel): void {
    const namespace = namespaceOf(trigger.target);
    const functions = this.functions.filter((fn) => fn.namespace === namespace).map((fn) => fn.name);
    const { kind } = trigger.source;
    const valid = toName(trigger.name, kind);
    const name = unusedName(functions.includes(valid) ? toName(`${valid}-${kind}`, kind) : valid, [
      ...functions,
      ...this.triggers.filter(({ target }) => namespaceOf(target) === namespace).map((other) => other.name),
    ]);
    // No platform repeated a scheduled call that failed, so its handler may not be safe to repeat.
    this.triggers.push({ ...trigger, name, ...(kind === 'schedule' && { retries: 0 }) });
  }
}
