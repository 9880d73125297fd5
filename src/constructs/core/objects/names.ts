import { createHash } from 'node:crypto';
import { Chart } from 'cdk8s';
import { Construct } from 'constructs';
import { DNS_LABEL, kebabCase, MAX_NAME_LENGTH, OBJECT_NAME } from '../../../rules/names';
import { Checker, show } from '../checks/checker';

const DNS_1035 = /^[a-z]([-a-z0-9]*[a-z0-9])?$/;

export function hashOf(content: string, length: number): string {
  return createHash('sha256').update(content).digest('hex').slice(0, length);
}

/** Cuts a long name, and keeps it apart from others with the same beginning. */
export function fitName(name: string, maxLength: number = MAX_NAME_LENGTH): string {
  return name.length <= maxLength ? name : `${name.slice(0, maxLength - 9).replace(/-+$/, '')}-${hashOf(name, 8)}`;
}

/** For what each chart has once. The name depends on the chart alone, so charts in one namespace never share or swap it. */
export function nameInChart(chart: Chart, suffix: string, maxLength: number = MAX_NAME_LENGTH): string {
  const path = kebabCase(chart.node.path);
  return fitName(kebabCase(`${/^[a-z]/.test(path) ? '' : 'chart'}-${path}-${suffix}`), maxLength);
}

/** The `name` prop, or else the construct's ids below its chart. */
export function resolveName(
  construct: Construct,
  name: string | undefined,
  maxLength: number = MAX_NAME_LENGTH,
): string {
  const check = new Checker(construct);
  const chart = Chart.of(construct);
  if (chart.namespace !== undefined) {
    checkNamespace(new Checker(chart), 'namespace', chart.namespace);
  }

  const ids = construct.node.scopes.slice(chart.node.scopes.length).map(({ node }) => node.id);
  const derived = fitName(kebabCase(ids.join('-')), maxLength);
  if (name === undefined) {
    if (DNS_1035.test(derived)) return derived;
    check.fail(
      `The id ${show(ids.join('/'))} gives no Kubernetes name, which must start with a letter from a to z. Set \`name\`.`,
    );
  } else if (
    check.matches('name', name, DNS_1035, 'lower-case letters, digits and inner hyphens, starting with a letter')
  ) {
    if (name.length <= maxLength) return name;
    check.fail(`\`name\` is ${show(name)}, which has ${name.length} characters. Shorten it to ${maxLength}.`);
  }
  // Unique, so that one bad name does not also show up as a clash.
  return `invalid-${hashOf(construct.node.path, 8)}`;
}

export function checkNamespace(check: Checker, prop: string, namespace: string | undefined): void {
  if (namespace !== undefined) {
    check.matches(prop, namespace, DNS_LABEL, 'a namespace: at most 63 lower-case letters, digits and inner hyphens');
  }
}

export function checkObjectName(check: Checker, prop: string, name: string): void {
  check.matches(
    prop,
    name,
    OBJECT_NAME,
    'the name of a Kubernetes object: lower-case letters, digits, hyphens and dots',
  );
}
