import { NAMESPACE_PLACEHOLDER, RuntimeEnv } from '../../../contract/runtime-config';
import { aliasVariable } from '../../../rules/names';
import { compareText } from '../../../rules/text';
import { Checker, show } from '../../core/checks/checker';
import { StringMap } from '../../core/objects/metadata';
import { checkReachable } from '../../core/objects/references';
import { escapeExpansion } from '../../core/objects/text';
import { EnvVar } from '../../core/pods/container';
import { ObjectReference } from '../../core/target';

/** An address that a function knows by an alias. */
export interface Grant {
  readonly alias: string;
  /** May hold `NAMESPACE_PLACEHOLDER`. Empty for a job, which only a dispatcher starts. */
  readonly url: string;
  readonly ref: ObjectReference;
}

/** The addresses that one kind of grant gave a function, in an order that does not depend on that of the grants. */
export class Aliases<T extends Grant> {
  private readonly byVariable = new Map<string, T>();

  /** @param verb As in `grantPublish` and `CDK8S_FN_PUBLISH_ORDERS`. */
  constructor(
    private readonly check: Checker,
    private readonly namespace: string | undefined,
    private readonly verb: 'Publish' | 'Invoke',
  ) {}

  public get grants(): T[] {
    return this.sorted().map(([, grant]) => grant);
  }

  /**
   * Returns whether the grant is valid.
   *
   * @param merge Joins it with an earlier grant of the same alias and address.
   */
  public add(grant: T, merge: (earlier: T) => T = () => grant): boolean {
    const { check } = this;
    const { alias, ref, url } = grant;
    const method = `grant${this.verb}()`;
    const rule = `ASCII text that starts with a letter or digit. Give ${method} an \`alias\``;
    if (!check.matches('alias', alias, /^[A-Za-z0-9][ -~]*$/, rule)) return false;
    if (url.includes(NAMESPACE_PLACEHOLDER)) {
      checkReachable(check, this.namespace, undefined, `${kindOf(ref).toLowerCase()} "${ref.name}"`);
    }

    const variable = aliasVariable(this.verb, alias);
    const earlier = this.byVariable.get(variable);
    if (earlier !== undefined && (targetOf(earlier) !== targetOf(grant) || earlier.alias !== alias)) {
      check.fail(
        `The alias ${show(alias)} of ${kindOf(ref)} "${ref.name}" clashes with ${show(earlier.alias)} of ` +
          `${kindOf(earlier.ref)} "${earlier.ref.name}". Give one ${method} another \`alias\`.`,
      );
      return false;
    }
    this.byVariable.set(variable, earlier === undefined ? grant : merge(earlier));
    return true;
  }

  /** For our runtimes. With a `kind`, only the addresses of that kind of object. */
  public toAddresses(kind?: string): StringMap | undefined {
    const grants = this.grants.filter(({ ref }) => (kind ?? ref.kind) === ref.kind);
    return grants.length > 0 ? Object.fromEntries(grants.map(({ alias, url }) => [alias, url])) : undefined;
  }

  /** For images and scripts, which have no `context`. The variable with the pod's namespace must come first. */
  public toEnv(): EnvVar[] {
    return this.sorted().map(([name, { url }]) => ({
      name,
      value: escapeExpansion(url).replaceAll(NAMESPACE_PLACEHOLDER, () => `$(${RuntimeEnv.NAMESPACE})`),
    }));
  }

  private sorted(): Array<[string, T]> {
    return [...this.byVariable].sort(([a], [b]) => compareText(a, b));
  }
}

function targetOf({ url, ref }: Grant): string {
  return url || `${ref.name}.${ref.namespace}`;
}

/** The only Services that are granted are those of functions. */
function kindOf({ kind }: ObjectReference): string {
  return { Service: 'Function', JobSink: 'JobFunction' }[kind] ?? kind;
}
