import { readQueue } from './queues';
import { readRoutes } from './route';
import { Field } from '../input/field';
import { dropResource, Resource, ResourceIndex } from '../input/resource';
import { FunctionModel, namespaceOf, Source, StringMap, Target } from '../model';
import { Project } from '../project';
import { parseEquality } from '../settings/metadata';
import { readNamespace } from '../settings/names';
import { readSchedule } from '../settings/schedule';

export interface FissionFunction extends Resource {
  readonly fn: FunctionModel;
}

const MAX_SPLIT = 16;
const RANDOM_NAME = /^[\da-f]{8}-[\da-f-]{27}$/;
const WATCHED_KINDS = new Map([
  ['pod', ['v1', 'Pod']],
  ['service', ['v1', 'Service']],
  ['replicationcontroller', ['v1', 'ReplicationController']],
  ['job', ['batch/v1', 'Job']],
]);

export function readTrigger(project: Project, resource: Resource, functions: ResourceIndex<FissionFunction>): void {
  const { kind, name, spec, root, metadata } = resource;
  const type = kind.toLowerCase().replace(/trigger$/, '');
  if (!['http', 'time', 'messagequeue', 'kuberneteswatch'].includes(type)) {
    return dropResource(resource, 'has no equivalent, and was left out.');
  }
  const target = readTarget(resource, functions);
  if (target === undefined || (target.kind === 'split' && type !== 'http')) {
    return dropResource(resource, 'was left out, as its function is not in the input, or it splits what is no route.');
  }
  metadata.get('annotations').ignore('kubectl.kubernetes.io/last-applied-configuration', 'fission-name', 'fission-uid');

  const sources = {
    http: () => readRoutes(project, spec, target),
    time: () => readTimer(spec, name),
    messagequeue: () => [readQueue(resource)],
    kuberneteswatch: () => readWatch(resource, namespaceOf(target)),
  }[type]!();
  for (const source of sources) {
    const given = name.peek() ?? '';
    project.addTrigger({
      name: RANDOM_NAME.test(given) && target.kind === 'function' ? target.fn.name : given,
      origin: name,
      inputs: [root],
      source,
      target,
      retries: type === 'messagequeue' ? (spec.get('maxRetries').integer(0, 1000) ?? 0) : undefined,
    });
  }
}

function readTarget({ spec, namespace }: Resource, functions: ResourceIndex<FissionFunction>): Target | undefined {
  const reference = spec.get('functionref');
  const weights = reference.get('functionweights');
  if (reference.get('type').text() === 'name' || !weights.isSet) {
    const found = functions.find(reference.get('name'), namespace);
    return found && { kind: 'function', fn: found.fn };
  }
  const parts = weights.entries().flatMap((entry) => {
    const found = functions.find(Field.of(entry, entry.key), namespace);
    return found === undefined ? [] : [{ fn: found.fn, weight: entry.integer(0, 1_000_000) ?? 0 }];
  });
  const isUsable =
    parts.length === weights.entries().length &&
    parts.length <= MAX_SPLIT &&
    parts.some(({ weight }) => weight > 0) &&
    parts.every(({ fn }) => fn.namespace === parts[0].fn.namespace);
  return isUsable ? { kind: 'split', parts } : undefined;
}

function readTimer(spec: Field, name: Field): Source[] {
  spec.get('method').differsFrom('post');
  spec.get('subpath').differsFrom('/');
  const schedule = readSchedule(spec.get('cron'), name);
  return schedule === undefined ? [] : [schedule];
}

function readWatch(resource: Resource, home: string | undefined): Source[] {
  const { spec } = resource;
  const [apiVersion, objectKind] = WATCHED_KINDS.get(spec.get('type').text()?.toLowerCase() ?? 'pod') ?? [];
  const selector = spec.get('labelselector');
  const terms =
    selector.shape === 'map'
      ? selector.entries().map((entry) => `${entry.key}=${entry.text() ?? ''}`)
      : (selector.text()?.split(',') ?? []);
  const equalities = terms.map(parseEquality).filter((pair) => pair !== undefined);
  if (objectKind === undefined || equalities.length < terms.length) {
    dropResource(resource, 'has a type or a selector with no equivalent. Add it with Source.kubernetes().');
    return [];
  }
  const labels: StringMap = new Map(equalities);
  const namespace = readNamespace(spec.get('namespace'));
  if (home === undefined && namespace !== undefined && namespace !== 'default') {
    spec
      .get('namespace')
      .drop(
        "was left out, so the chart's own is watched. Give the chart a `namespace`, and set `namespaces`.",
        'source',
      );
  }
  const isElsewhere = home !== undefined && namespace !== home;
  return [{ kind: 'kubernetes', apiVersion, objectKind, labels, namespace: isElsewhere ? namespace : undefined }];
}
