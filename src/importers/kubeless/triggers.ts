import { DNS_LABEL } from '../../rules/names';
import { isCredential } from '../input/credentials';
import { Field, Json } from '../input/field';
import { dropResource, mayShareNamespace, Resource, ResourceIndex } from '../input/resource';
import { FunctionModel, functionsOf, Route, Source, StringMap, Target } from '../model';
import { Project } from '../project';
import { readKafka } from '../settings/kafka';
import { readObjectName, toName } from '../settings/names';
import { readNatsSubject } from '../settings/queues';
import { readHost, readIngressAnnotations, readPath } from '../settings/route';
import { readSchedule } from '../settings/schedule';

export interface KubelessFunction extends Resource {
  readonly fn: FunctionModel;
  /** As Kubeless had them, with its own. */
  readonly labels: StringMap;
}

const SERVICE_PORT = 8080;
const MAX_PAYLOAD_BYTES = 100 * 1024;

/** Reads a trigger, or the one that an early Function has in its own spec. */
export function readTrigger(
  project: Project,
  resource: Resource | KubelessFunction,
  functions: ResourceIndex<KubelessFunction>,
): void {
  const { kind, name, spec, metadata, root } = resource;
  const own = 'fn' in resource ? resource : undefined;
  const add = (source: Source | ((target: Target) => Source) | undefined, targets: readonly Target[]): void => {
    if (source === undefined) return;
    for (const target of targets) {
      const suffix = targets.length > 1 && target.kind === 'function' ? `-${target.fn.name}` : '';
      project.addTrigger({
        name: `${name.peek()}${suffix}`,
        origin: name,
        inputs: own ? [] : [root],
        source: typeof source === 'function' ? source(target) : source,
        target,
      });
    }
  };
  const topic = spec.get('topic');
  const kafka = (target: Target): Source =>
    readKafka(name, { servers: spec.get('brokers'), topic, group: own ? undefined : groupOf(resource, target) });

  if (own !== undefined) {
    const type = spec.get('type').text()?.toLowerCase();
    const target: Target = { kind: 'function', fn: own.fn };
    if (type === 'scheduled') add(readSchedule(spec.get('schedule'), name), [target]);
    if (type === 'pubsub') add(kafka, [target]);
    return;
  }
  // Kubeless finds its own objects by these.
  metadata.get('labels').ignore('created-by', 'function');
  metadata.get('annotations').ignore('kubectl.kubernetes.io/last-applied-configuration');
  switch (kind.toLowerCase()) {
    case 'httptrigger':
      return add(readRoute(resource), namedTarget(resource, functions));
    case 'cronjobtrigger': {
      const schedule = readSchedule(spec.get('schedule'), name);
      return add(
        schedule && { ...schedule, payload: readPayload(spec.get('payload')) },
        namedTarget(resource, functions),
      );
    }
    case 'kafkatrigger':
      return add(kafka, selectedTargets(resource, functions));
    case 'natstrigger':
      return add(() => readNatsSubject(name, name.withText(''), topic), selectedTargets(resource, functions));
    case 'kinesistrigger': {
      const channel = { name: toName(spec.get('stream').text() ?? name.peek() ?? '', 'topic') };
      name.supply(
        `No source here reads what a ${kind} did. Publish its messages to the channel "${channel.name}".`,
        'source',
      );
      return add({ kind: 'channel', channel }, namedTarget(resource, functions));
    }
    default:
      return dropResource(resource, 'has no equivalent, and was left out.');
  }
}

/** The consumer group in which Kubeless kept a function's offsets. Its name starts with the namespace. */
function groupOf({ name, namespace, spec }: Resource, target: Target): Field | undefined {
  const [fn] = functionsOf(target);
  const parts = [namespace ?? fn.namespace, name.peek(), fn.origin.peek(), spec.get('topic').peek()];
  return parts.includes(undefined) ? undefined : name.withText(parts.join('_'));
}

/** A function that is not in the input may still be running under Kubeless. */
function namedTarget(resource: Resource, functions: ResourceIndex<KubelessFunction>): Target[] {
  const { spec, namespace } = resource;
  const field = spec.get('function-name');
  const found = functions.find(field, namespace);
  if (found !== undefined) return [{ kind: 'function', fn: found.fn }];
  const name = field.peek() ?? '';
  if (!DNS_LABEL.test(name)) {
    dropResource(resource, 'names no function, so it was left out.');
    return [];
  }
  field.supply(
    `The function "${name}" is not in the input, so this calls the Service that Kubeless made for it. Change the target.`,
    'target',
  );
  return [{ kind: 'service', name, port: SERVICE_PORT, namespace }];
}

function selectedTargets(resource: Resource, functions: ResourceIndex<KubelessFunction>): Target[] {
  const selector = resource.spec.get('functionSelector');
  const tests = [
    ...selector
      .get('matchLabels')
      .entries()
      .map((entry) => ({ key: entry.key, operator: 'In', values: [entry.text() ?? ''] })),
    ...selector
      .get('matchExpressions')
      .items()
      .map((item) => ({
        key: item.get('key').text() ?? '',
        operator: item.get('operator').text() ?? 'In',
        values: item
          .get('values')
          .items()
          .map((value) => value.text()),
      })),
  ];
  const selected = functions.all.filter(
    ({ namespace, labels }) =>
      mayShareNamespace(namespace, resource.namespace) &&
      tests.every(({ key, operator, values }) => {
        const holds = labels.has(key) && (operator.includes('Exist') || values.includes(labels.get(key)));
        return holds !== operator.includes('Not');
      }),
  );
  if (selected.length === 0) dropResource(resource, 'selects no function of the input, so it was left out.');
  return selected.map(({ fn }) => ({ kind: 'function', fn }));
}

function readRoute(resource: Resource): Route | undefined {
  const { spec, name, metadata } = resource;
  const gateway = readObjectName(spec.get('gateway'));
  const { annotations, ingressClass = gateway } = readIngressAnnotations(metadata.get('annotations'));
  if (spec.get('basic-auth-secret').isSet) {
    const secret = readObjectName(spec.get('basic-auth-secret'));
    if (secret === undefined || (gateway ?? 'nginx') !== 'nginx') {
      dropResource(
        resource,
        "asks for a password, so it was left out rather than opened to all. Add it with your ingress controller's own annotations.",
      );
      return undefined;
    }
    annotations
      ?.set('nginx.ingress.kubernetes.io/auth-type', 'basic')
      .set('nginx.ingress.kubernetes.io/auth-secret', secret);
    spec
      .get('basic-auth-secret')
      .guess('Only ingress-nginx asks for this password. Under any other controller the route is open.', 'source');
  }
  let tlsSecret = readObjectName(spec.get('tls-secret'));
  if (spec.get('tls').flag() && tlsSecret === undefined) {
    // Kubeless left the certificate to kube-lego or cert-manager.
    annotations?.set('kubernetes.io/tls-acme', 'true');
    tlsSecret = `${toName(name.peek() ?? '', 'http')}-tls`;
  }
  const path = readPath(spec.get('path'), false);
  if (gateway === 'nginx' && path.path !== '/') {
    spec
      .get('path')
      .note('dropped', 'Kubeless had nginx rewrite this path to /. The handler now gets it as it was sent.', 'source');
  }
  return {
    kind: 'http',
    host: readHost(spec.get('host-name')),
    ...path,
    cors: spec.get('cors-enable').flag() ? { origins: ['*'] } : undefined,
    tlsSecret,
    ingressClass: ingressClass ?? (spec.get('basic-auth-secret').isSet ? 'nginx' : undefined),
    annotations,
  };
}

function readPayload(field: Field): Json | undefined {
  if (field.descendants().some((part) => isCredential(part.key, part.peek() ?? ''))) {
    return field.drop(
      'seems to hold a credential, so it was not copied. Have the handler read that from a Secret.',
      'source',
    );
  }
  const payload = field.isSet ? field.json() : undefined;
  const isTooLarge = Buffer.byteLength(JSON.stringify(payload ?? '')) > MAX_PAYLOAD_BYTES;
  return isTooLarge ? field.drop('is too large for a schedule. Ship it with the code.', 'source') : payload;
}
