import type { Inventory } from './inventory';
import { awaited } from './stages';
import { tryInPods } from './trial-pods';
import { hasUndatedStatus, waitUntilSettled } from './undated-status';
import { waitUntilReady } from './wait';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { mapConcurrently, sleep } from '../../kube/concurrency';
import { LiveObject, at, describe, listAt, refOf } from '../../kube/objects/object';
import { KeyProblems, readKeyProblems, routeSecretsOf } from '../../kube/readiness/route-keys';
import { verdictOn } from '../../kube/readiness/rules';
import type { ReleaseContext } from '../context';
import { replicasOf } from '../plan/autoscalers';
import { Step, objectOf } from '../plan/change-set';
import { observe } from '../plan/observe';
import type { Unproven } from '../types';

const TEMPLATE = /^spec\.(template|jobTemplate|job)\b/;
/** The pauses between looks at an Ingress. A cloud load balancer takes minutes, and is not waited for. */
const ADDRESS_POLLS_MS = [0, 500, 1500];
const MAX_NAMED = 3;

export interface ProofOptions {
  /** An undo returns to what has served before, and must be quick. */
  readonly isUndo: boolean;
  /** The last revision failed, so an object that needs no write has not been proven either. */
  readonly followsFailure: boolean;
}

/** Waits until the objects of these steps serve. Throws if one fails, and returns those for which the cluster cannot tell. */
export async function prove(
  context: ReleaseContext,
  steps: readonly Step[],
  inventory: Inventory,
  { isUndo, followsFailure }: ProofOptions,
): Promise<Unproven[]> {
  await waitUntilReady(context, awaited(steps, inventory));
  if (isUndo) return [];

  const undated = steps.filter((step) => hasUndatedStatus(step.live, inventory.liveOf(step)!));
  const unsettled = await waitUntilSettled(context, awaited(undated, inventory));
  const renewed = steps.filter(
    ({ action, differences }) =>
      followsFailure ||
      action === 'create' ||
      action === 'replace' ||
      differences.some(({ path }) => TEMPLATE.test(path)),
  );
  const podless = await withoutReadyPods(context, renewed, inventory);
  const isTried = ({ desired }: Step): boolean =>
    desired.autoscaler?.atZero === 'wakes' && desired.manifest.object.metadata.labels?.[Label.FUNCTION] !== undefined;
  const because = (reason: string, objects: readonly LiveObject[]): Unproven[] =>
    objects.map((object) => ({ object: refOf(object), reason }));
  const liveOf = (chosen: readonly Step[]): LiveObject[] => chosen.map((step) => inventory.liveOf(step)!);

  return [
    ...(await tryInPods(context, liveOf(podless.filter(isTried)))),
    ...because('no pod has run the new version.', [
      ...liveOf(podless.filter((step) => !isTried(step))),
      ...liveOf(renewed).filter(startsNoPod),
    ]),
    ...because('no Job has run the new version yet.', liveOf(renewed).filter(startsJobsLater)),
    ...because(
      'no controller has confirmed the change.',
      unsettled.map(({ live }) => live),
    ),
    ...because('no ingress controller has published an address yet.', await withoutAddress(context, steps)),
    ...(await withoutRouteKeys(context, liveOf(renewed))),
  ];
}

/** One line for each reason. */
export function describeUnproven(unproven: readonly Unproven[]): string[] {
  const names = new Map<string, string[]>();
  for (const { object, reason } of unproven) {
    (names.get(reason) ?? names.set(reason, []).get(reason)!).push(describe(object));
  }
  return [...names].map(([reason, all]) => {
    const more = all.length > MAX_NAMED ? ` and ${all.length - MAX_NAMED} more` : '';
    return `Unproven: ${all.slice(0, MAX_NAMED).join(', ')}${more}: ${reason}`;
  });
}

/** The workloads that may have counted as ready only because they had no pods. */
async function withoutReadyPods(
  context: ReleaseContext,
  steps: readonly Step[],
  inventory: Inventory,
): Promise<Step[]> {
  const candidates = steps.filter((step) => {
    const live = inventory.liveOf(step)!;
    const mayBeEmpty = replicasOf(live) === 0 || step.desired.autoscaler?.minimum === 0;
    return mayBeEmpty && isKind(live, Kind.DEPLOYMENT, Kind.STATEFUL_SET);
  });
  const current = await observe(
    context,
    candidates.map(({ desired }) => desired.address),
  );
  return candidates.filter(({ desired }) => {
    const live = current.get(desired.key);
    return !live || replicasOf(live) === 0 || verdictOn(live).state !== 'ready';
  });
}

function startsJobsLater(object: LiveObject): boolean {
  return isKind(object, Kind.CRON_JOB, Kind.JOB_SINK, Kind.SCALED_JOB) && !object.metadata.labels?.[Label.ROLLOUT];
}

function startsNoPod(object: LiveObject): boolean {
  if (isKind(object, Kind.DEPLOYMENT)) return at(object, 'spec', 'paused') === true;
  const scale = (name: string): string | undefined =>
    at<string>(object, 'spec', 'template', 'metadata', 'annotations', `autoscaling.knative.dev/${name}-scale`);
  return isKind(object, Kind.KNATIVE_SERVICE) && scale('initial') === '0' && !(Number(scale('min')) > 0);
}

/** The workloads that are ready, and yet have a guarded route that no caller can use. */
async function withoutRouteKeys({ api }: ReleaseContext, objects: readonly LiveObject[]): Promise<Unproven[]> {
  const uses = objects.flatMap((object) => routeSecretsOf(object).map((name) => ({ object, name })));
  const problems = new Map<string, Promise<KeyProblems>>();
  const found = await mapConcurrently(uses, async ({ object, name }) => {
    const namespace = object.metadata.namespace!;
    const key = `${namespace}/${name}`;
    if (!problems.has(key)) problems.set(key, readKeyProblems(api, namespace, name));
    const { lack } = await problems.get(key)!;
    return lack ? [{ object: refOf(object), reason: `a guarded route answers 503, because ${lack}` }] : [];
  });
  return found.flat();
}

/** An Ingress has no conditions. Its address is the only sign that a controller serves it. */
async function withoutAddress(context: ReleaseContext, steps: readonly Step[]): Promise<LiveObject[]> {
  const ingresses = steps.filter((step) => isKind(objectOf(step), Kind.INGRESS)).map(({ desired }) => desired);
  let unserved: LiveObject[] = [];
  for (const pauseMs of ingresses.length > 0 ? ADDRESS_POLLS_MS : []) {
    await sleep(pauseMs, context.api.signal);
    const current = await observe(
      context,
      ingresses.map(({ address }) => address),
    );
    unserved = ingresses
      .flatMap(({ key }) => current.get(key) ?? [])
      .filter((ingress) => listAt(ingress, 'status', 'loadBalancer', 'ingress').length === 0);
    if (unserved.length === 0) break;
  }
  return unserved;
}
