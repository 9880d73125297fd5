import { Chart } from 'cdk8s';
import { IConstruct } from 'constructs';
import { checkObjectName } from './names';
import { DATA_KEY } from '../../../rules/names';
import { Checker, show } from '../checks/checker';

/** A cdk8s-plus resource of any version. Imported ones have no metadata. */
interface Named {
  readonly name: string;
  readonly resourceType?: string;
  readonly metadata?: { readonly namespace?: string };
}

/** The name of a Secret, ConfigMap, claim or the like, which Kubernetes only finds in the namespace of its user. */
export function localName(
  check: Checker,
  prop: string,
  resource: Named,
  namespace: string | undefined,
  resourceType: string = 'secrets',
): string {
  const name = check.knownNow(prop, resource?.name);
  if (typeof name !== 'string') {
    check.fail(
      `\`${prop}\` is ${show(resource)}, but must be a cdk8s-plus object, such as Secret.fromSecretName(scope, id, name).`,
    );
    return '';
  }
  checkObjectName(check, prop, name);
  if (resource.resourceType !== undefined && resource.resourceType !== resourceType) {
    check.fail(
      `\`${prop}\` is "${name}", one of the ${resource.resourceType}, but must be one of the ${resourceType}.`,
    );
  }
  const actual = resource.metadata?.namespace;
  if (actual !== undefined && namespace !== undefined && actual !== namespace) {
    check.fail(
      `\`${prop}\` is "${name}" in the namespace "${actual}", but must be in "${namespace}". Create it there.`,
    );
  }
  return name;
}

/** The Secret and the key that a `SecretValue` names, or nothing after reporting that it is none. */
export function secretKeyOf(
  check: Checker,
  prop: string,
  value: { readonly secret: Named; readonly key: string } | undefined,
  namespace: string | undefined,
): { readonly name: string; readonly key: string } | undefined {
  if (typeof value?.key !== 'string') {
    // The value is not shown, as it may be the password itself.
    check.fail(`\`${prop}\` must name a key of a Secret, as in { secret, key: "password" }.`);
    return undefined;
  }
  checkDataKey(check, `${prop}.key`, value.key);
  return { name: localName(check, `${prop}.secret`, value.secret, namespace), key: value.key };
}

export function checkDataKey(check: Checker, prop: string, key: string): void {
  check.matches(prop, key, DATA_KEY, 'a key of letters, digits, "-", "_" and "."');
}

/** A chart with no namespace lands wherever it is applied, so only other such charts know where its objects are. */
export function checkReachable(
  check: Checker,
  from: string | undefined,
  to: string | undefined,
  description: string,
): void {
  if (from !== undefined && to === undefined) {
    check.fail(
      `The ${description} is in a chart with no namespace, so it cannot be found from "${from}". Give that chart a \`namespace\`.`,
    );
  }
}

export function namespaceOf(construct: IConstruct): string | undefined {
  return Chart.of(construct).namespace;
}
