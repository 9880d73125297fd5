import { ApiObject } from 'cdk8s';
import { IConstruct } from 'constructs';
import { recordOutline } from './outline';
import { perApp } from './per-app';
import { WarningId } from './warning-id';

interface Finding {
  readonly scope: IConstruct;
  readonly message: string;
  readonly warningId?: WarningId;
}

/** Collects an app's errors and warnings, and reports all of them when the app is validated. */
export class Diagnostics {
  public static readonly of = perApp((app) => new Diagnostics(app));

  private findings: Finding[] = [];
  private readonly lateChecks: Array<() => void> = [];
  private readonly acknowledged = new Map<IConstruct, Set<string>>();
  private readonly explainers = new Map<IConstruct, (message: string) => string>();
  private readonly printed = new Set<string>();
  private validations = 0;

  private constructor(private readonly app: IConstruct) {
    app.node.addValidation({ validate: () => this.validate() });
    // This is the one place that every app with a construct of ours passes once.
    recordOutline(app);
  }

  /** Changes whenever the app is validated, which is when anything cached about its tree goes stale. */
  public get generation(): number {
    return this.validations;
  }

  public add(finding: Finding): void {
    this.findings.push(finding);
  }

  /** Runs a check at each synth, when the whole app is known. */
  public atSynth(scope: IConstruct, check: () => void): void {
    this.lateChecks.push(() => isAttached(scope) && check());
  }

  /** Lets `explain` add to each error and warning of this construct. */
  public explainWith(scope: IConstruct, explain: (message: string) => string): void {
    this.explainers.set(scope, explain);
  }

  public acknowledge(scope: IConstruct, id: string): void {
    this.acknowledged.set(scope, (this.acknowledged.get(scope) ?? new Set<string>()).add(id));
  }

  private validate(): string[] {
    this.validations++;
    const findings = this.runLateChecks().filter(({ scope }) => isAttached(scope));
    const errors = new Set<string>();
    for (const { scope, message: found, warningId } of findings) {
      const message = this.explainers.get(scope)?.(found) ?? found;
      if (warningId === undefined) {
        errors.add(`[${scope.node.path}] ${message}`);
      } else if (!scope.node.scopes.some((ancestor) => this.acknowledged.get(ancestor)?.has(warningId))) {
        this.printOnce(`Warning: [${scope.node.path}] ${message} (Acknowledge with the id '${warningId}'.)\n`);
      }
    }
    if (errors.size > 0) {
      this.fail([...errors]);
    }
    return [];
  }

  /** What late checks find holds for this synth only: the app may be changed and synthesized again. */
  private runLateChecks(): Finding[] {
    const lasting = this.findings;
    this.findings = [...lasting];
    try {
      this.lateChecks.forEach((check) => check());
      this.checkNamesAreUnique();
      return this.findings;
    } finally {
      this.findings = lasting;
    }
  }

  private checkNamesAreUnique(): void {
    const seen = new Map<string, ApiObject>();
    for (const construct of this.app.node.findAll()) {
      if (!ApiObject.isApiObject(construct)) continue;
      const object = construct as ApiObject;
      const key = [object.apiGroup, object.kind, object.metadata.namespace, object.name].join('/');
      const first = seen.get(key);
      if (first === undefined) {
        seen.set(key, object);
      } else if (!isHelmHook(first) && !isHelmHook(object)) {
        this.add({
          scope: object,
          message:
            `The ${object.kind} "${object.name}" has the same name and namespace as the one at ${first.node.path}. ` +
            'Give one of the two constructs another `name`.',
        });
      }
    }
  }

  private printOnce(warning: string): void {
    if (!this.printed.has(warning)) {
      this.printed.add(warning);
      process.stderr.write(warning);
    }
  }

  /** Throws rather than returning the errors, as cdk8s would bury them in a stack trace that points at no user's code. */
  private fail(errors: string[]): never {
    const others = this.app.node
      .findAll()
      .slice(1)
      .flatMap(({ node }) => node.validate().map((text) => `[${node.path}] ${text}`));
    const lines = [...errors, ...others].map((text) => `  ${text.replaceAll('\n', '\n    ')}`);
    const error = new Error(`Validation failed with the following errors:\n${lines.join('\n')}\n`);
    error.stack = `Error: ${error.message}`;
    throw error; // node-do-not-add-exception-line
  }
}

/** A Helm chart may give a hook the name of another object. `apply` judges those. */
function isHelmHook({ metadata }: ApiObject): boolean {
  return metadata.toJson().annotations?.['helm.sh/hook'] !== undefined;
}

/** False once a construct, or one above it, was taken out with `tryRemoveChild`. */
export function isAttached({ node }: IConstruct): boolean {
  return node.scope === undefined || (node.scope.node.tryFindChild(node.id)?.node === node && isAttached(node.scope));
}
