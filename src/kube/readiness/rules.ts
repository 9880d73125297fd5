import { isDeepStrictEqual } from 'node:util';
import { httpRoute } from './http-route';
import { knative } from './knative';
import { READY, UNSEEN, Verdict, blocked, explain, failed, isBehind, needs, pending } from './verdict';
import { Kind, ObjectType, groupKindOf, groupOf, isKind } from '../../contract/kinds';
import { LiveObject, at, conditionOf, listAt } from '../objects/object';

/** @param minimum How many replicas the object's autoscaler wants at least. */
type Rule = (object: LiveObject, minimum: number) => Verdict;

const KNATIVE_KINDS = Object.values(Kind).filter(({ apiVersion }) => groupOf(apiVersion).endsWith('.knative.dev'));

const RULES: readonly (readonly [ObjectType, Rule])[] = [
  [Kind.DEPLOYMENT, observed(deployment)],
  [Kind.STATEFUL_SET, observed(statefulSet)],
  [Kind.DAEMON_SET, observed(daemonSet)],
  [
    Kind.REPLICA_SET,
    observed((set) => tally(count(set, 'availableReplicas'), wanted(set), 'replicas are available') ?? READY),
  ],
  [Kind.JOB, job],
  [Kind.POD, pod],
  [Kind.CRD, crd],
  [Kind.HTTP_ROUTE, httpRoute],
  [Kind.SCALED_OBJECT, keda],
  [Kind.SCALED_JOB, keda],
  [Kind.GATEWAY, needs('Programmed')],
  [Kind.API_SERVICE, needs('Available')],
  // A new object of these kinds has no status at all, which the general rule would take for ready (helm/helm#32066).
  ...KNATIVE_KINDS.map((kind): [ObjectType, Rule] => [kind, observed(knative)]),
  // A claim may stay unbound until a pod uses it, and that pod is waited for.
  [Kind.CLAIM, (claim) => (at(claim, 'status', 'phase') === 'Lost' ? failed('its volume is lost') : READY)],
  // Its conditions are about metrics, which a cluster need not have. Its minimum is part of its target's readiness.
  [Kind.HPA, () => READY],
];
const RULE_OF_KIND = new Map(RULES.map(([type, rule]) => [groupKindOf(type), rule]));

export function verdictOn(object: LiveObject, minimum: number = 0): Verdict {
  if (object.metadata.deletionTimestamp) return failed('it is being deleted');
  return (RULE_OF_KIND.get(groupKindOf(object)) ?? general)(object, minimum);
}

/**
 * A Deployment that returns to an earlier template keeps the failed rollout's `ProgressDeadlineExceeded` for a moment
 * after it has observed the new generation. This drops the condition for as long as it is the one from before the write.
 */
export function withoutStaleProgress(object: LiveObject, written: LiveObject): LiveObject {
  const isNewSpec = isKind(written, Kind.DEPLOYMENT) && isBehind(written, count(written, 'observedGeneration'));
  const stale = isNewSpec && conditionOf(written, 'Progressing');
  if (!stale) return object;
  const conditions = listAt(object, 'status', 'conditions').filter((condition) => !isDeepStrictEqual(condition, stale));
  return { ...object, status: { ...at<object>(object, 'status'), conditions } };
}

export function hasOwnRule(object: LiveObject): boolean {
  return RULE_OF_KIND.has(groupKindOf(object));
}

/** The conventions that most controllers follow. */
function general(object: LiveObject): Verdict {
  if (isBehind(object, at(object, 'status', 'observedGeneration'))) return pending(UNSEEN);
  const [stalled, reconciling] = [conditionOf(object, 'Stalled'), conditionOf(object, 'Reconciling')];
  if (stalled?.status === 'True') return failed(explain(stalled));
  if (reconciling?.status === 'True') return pending(explain(reconciling));
  return conditionOf(object, 'Ready') ? needs('Ready')(object) : READY;
}

function observed(rule: Rule): Rule {
  return (object, minimum) =>
    isBehind(object, count(object, 'observedGeneration')) ? pending(UNSEEN) : rule(object, minimum);
}

function deployment(object: LiveObject, minimum: number): Verdict {
  if (at(object, 'spec', 'paused')) return READY;
  const progressing = conditionOf(object, 'Progressing');
  if (progressing?.reason === 'ProgressDeadlineExceeded') return failed(explain(progressing));
  const refusal = conditionOf(object, 'ReplicaFailure');
  if (refusal?.status === 'True') return pending(explain(refusal));
  const updated = count(object, 'updatedReplicas');
  return (
    belowMinimum(object, minimum) ??
    tally(updated, wanted(object), 'replicas are updated') ??
    (count(object, 'replicas') > updated ? pending('old replicas are still running') : undefined) ??
    tally(count(object, 'availableReplicas'), wanted(object), 'replicas are available') ??
    READY
  );
}

function statefulSet(object: LiveObject, minimum: number): Verdict {
  const isManual = at(object, 'spec', 'updateStrategy', 'type') === 'OnDelete';
  const toUpdate = isManual
    ? 0
    : wanted(object) - (at<number>(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0);
  // While its ordinals move, the ready pods include the old ones.
  const pods = at(object, 'spec', 'ordinals') ? Math.max(wanted(object), count(object, 'replicas')) : wanted(object);
  return (
    belowMinimum(object, minimum) ??
    tally(count(object, 'updatedReplicas'), toUpdate, 'replicas are updated') ??
    tally(count(object, 'readyReplicas'), pods, 'replicas are ready') ??
    READY
  );
}

function daemonSet(object: LiveObject): Verdict {
  const nodes = count(object, 'desiredNumberScheduled');
  const isManual = at(object, 'spec', 'updateStrategy', 'type') === 'OnDelete';
  return (
    tally(count(object, 'updatedNumberScheduled'), isManual ? 0 : nodes, 'pods are updated') ??
    tally(count(object, 'numberAvailable'), nodes, 'pods are available') ??
    READY
  );
}

function job(object: LiveObject): Verdict {
  const failure = conditionOf(object, 'Failed');
  if (failure?.status === 'True') return failed(explain(failure));
  return conditionOf(object, 'Complete')?.status === 'True' || at(object, 'spec', 'suspend')
    ? READY
    : pending('it has not completed');
}

function pod(object: LiveObject): Verdict {
  const phase = at<string>(object, 'status', 'phase');
  if (phase === 'Failed') return failed(at<string>(object, 'status', 'message') ?? 'it has failed');
  return phase === 'Succeeded' || conditionOf(object, 'Ready')?.status === 'True'
    ? READY
    : pending('its containers are not ready');
}

function crd(object: LiveObject): Verdict {
  const names = conditionOf(object, 'NamesAccepted');
  return names?.status === 'False' ? failed(explain(names)) : needs('Established')(object);
}

/** KEDA tries a failed scaler again, which helps only if what it measures is still starting. */
function keda(object: LiveObject): Verdict {
  const ready = conditionOf(object, 'Ready');
  return ready?.status === 'False' || ready?.reason === 'PartialTriggerError'
    ? blocked(explain(ready))
    : needs('Ready')(object);
}

/** It is the autoscaler that fails, if anything does. */
function belowMinimum(object: LiveObject, minimum: number): Verdict | undefined {
  return wanted(object) < minimum ? blocked(`its autoscaler has yet to scale it to ${minimum}`, Infinity) : undefined;
}

function tally(have: number, need: number, what: string): Verdict | undefined {
  return have < need ? pending(`${have} of ${need} ${what}`) : undefined;
}

function wanted(object: LiveObject): number {
  return at<number>(object, 'spec', 'replicas') ?? 1;
}

function count(object: LiveObject, field: string): number {
  return at<number>(object, 'status', field) ?? 0;
}
