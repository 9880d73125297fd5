import { Rejection, assess, isProvenUnchanged } from './assess';
import { withAutoscalers, withWaking } from './autoscalers';
import { Desired, StaleObject, Step, ChangeSet, isDeleted } from './change-set';
import { keepCodeInUse } from './code-in-use';
import { resolveDesired } from './desired';
import { ReleaseContext } from '../context';
import type { DiffOptions } from '../options';
import { notesOn } from './display/notes';
import { present } from './display/present';
import { keepHolders } from './guards/holders';
import { Claimant, ProjectGuard } from './guards/project-guard';
import { emptyingRefusals, stepRefusals } from './guards/refusals';
import { routeConflicts, sharedRoute } from './guards/routes';
import { joiningRefusals } from './guards/stage-guard';
import { wakerChanges } from './guards/wakers';
import { dueHooks } from './hooks/due-hooks';
import { hookIdOf, withoutEarlyCopies } from './hooks/hook-copies';
import { isHook, reasonToSkip } from './hooks/hook-marks';
import { orderHooks } from './hooks/hook-order';
import { skippedAmong, withHooks } from './hooks/present-hooks';
import { locateMembers, observe } from './observe';
import { successorFinder } from './predecessors';
import { Prerequisites } from './prerequisites';
import { Selection } from './selection';
import { sourceTextsFor } from './sources/texts';
import { staleObjectsOf } from './stale';
import { Kind, isKind } from '../../contract/kinds';
import { tolerate } from '../../kube/client/api-error';
import { Builtin } from '../../kube/client/resources';
import { mapConcurrently } from '../../kube/concurrency';
import { progressOf } from '../../kube/context';
import { RunnerError, errorOf } from '../../kube/errors';
import { inStages } from '../../kube/objects/kinds';
import { LiveObject, describe, keyOf, refOf } from '../../kube/objects/object';
import { withClaims } from '../queues/claims';
import { editsOf } from '../queues/edits';
import { assertEventsFit, findHarm, refusalsOf } from '../queues/guard';
import type { Member } from '../store/format';
import { ReleaseRecord, isGood } from '../store/release-record';

export interface PlanRequest extends Omit<DiffOptions, 'release'> {
  /** Whether the manifests are those of an earlier revision, whose jobs have had their turn. */
  readonly restores?: boolean;
  /** Whether it undoes a failed apply. Stranded events do not stop that, as the app is broken. */
  readonly isUndo?: boolean;
  /** Who asks, if the manifests are not their own. */
  readonly claimant?: Claimant;
}

interface Findings {
  readonly members: ReadonlyMap<string, Member>;
  readonly observed: ReadonlyMap<string, LiveObject>;
  readonly staleObjects: readonly StaleObject[];
  readonly prerequisites: Prerequisites;
}

/** Works out what an apply would do, and writes nothing. */
export async function planChanges(
  context: ReleaseContext,
  request: PlanRequest,
  known?: ReleaseRecord,
): Promise<ChangeSet> {
  const selection = new Selection(request.manifests, request.charts);
  const applied = selection.manifests.filter(({ object }) => reasonToSkip(object) === undefined);
  const [record, { resolved, copies }] = await Promise.all([
    known ?? ReleaseRecord.load(context),
    resolveDesired(context, applied).then(withoutEarlyCopies),
  ]);
  selection.assertChartsExist(record.members);
  assertInputFits(request, resolved);

  const hooks = resolved.filter(({ manifest }) => isHook(manifest.object));
  const ordinary = resolved.filter(({ manifest }) => !isHook(manifest.object));
  const { unwanted, unselected } = selection.partition(context, record.members, resolved);
  const unwantedAt = await locateMembers(context, unwanted);
  const addresses = [
    ...resolved.flatMap(({ address, awaitsCrd }) => (awaitsCrd ? [] : address)),
    ...unwantedAt.values(),
  ];
  const [desired, observed, createsNamespace, guard] = await Promise.all([
    withAutoscalers(context, ordinary, unwanted),
    observe(context, addresses),
    request.createNamespace === true && !record.exists && isNamespaceMissing(context, resolved),
    ProjectGuard.of(context, record, request.claimant ?? request),
  ]);

  const successorsOf = successorFinder(desired);
  const fates = staleObjectsOf(unwantedAt, observed, {
    ...request,
    recordNamespace: context.release.namespace,
    sparesRunningHooks: true,
  });
  const wanted = [...resolved.map(({ manifest }) => refOf(manifest.object)), ...unselected];
  const candidates = (await keepHolders(context, fates, wanted)).map((staleObject) =>
    isDeleted(staleObject) ? { ...staleObject, blocks: successorsOf(staleObject.live) } : staleObject,
  );
  const members = new Map(record.members.map((member) => [keyOf(member), member]));
  const prerequisites = new Prerequisites();
  if (createsNamespace) prerequisites.addNamespace(context.release.namespace);
  const findings = { members, observed, staleObjects: candidates, prerequisites };
  const steps = await mapConcurrently(await assessAll(context, desired, findings), (step) => withClaims(context, step));
  const queueEdits = editsOf(steps, candidates);
  const [harm] = await Promise.all([
    findHarm(context, queueEdits),
    request.isUndo || assertEventsFit(context, queueEdits),
  ]);
  const deletesHeldStores = request.deleteProtected === true;
  const mayStrand = deletesHeldStores || request.isUndo === true;

  const [staleObjects, conflicts, snapshot, notes, sourceTexts] = await Promise.all([
    keepCodeInUse(
      context,
      candidates,
      steps.flatMap((step) => step.expected ?? step.live ?? []),
    ),
    routeConflicts(context, steps),
    selection.snapshot(context, record, [...desired, ...hooks], unselected),
    notesOn(context, steps, candidates, { harm, isUndo: request.isUndo }),
    sourceTextsFor(context, record, steps, candidates),
  ]);
  const obstacles = [...conflicts, ...(request.isUndo ? [] : wakerChanges(steps))];
  if (obstacles.length > 0) throw errorOf('refused', obstacles);

  const { latest } = record;
  const objects = present(context, { steps, staleObjects, members, createsNamespace, notes, sourceTexts });
  const makesRevision = objects.hasChanges || !latest || !isGood(latest) || latest.digest !== snapshot.snapshotDigest;
  const restores = request.restores === true;
  const { due, skipped } = await dueHooks(context, { record, steps, hooks, makesRevision, restores });
  const hookSteps = await assessAll(context, [...new Set(due.map((hook) => hook.desired))], findings);
  const assessed = new Map(hookSteps.map((step) => [hookIdOf(step.desired), step]));
  const hookRuns = orderHooks(due, { steps, staleObjects, assessed });

  const held = record.members.flatMap((member) => observed.get(keyOf(member)) ?? []);
  const refusals = [
    ...(makesRevision ? await guard.refusals(held) : []),
    ...(request.allStages ? [] : joiningRefusals(context, request.manifests, selection.manifests, record.members)),
    ...steps.flatMap((step) => stepRefusals(step, context.release, request)),
    ...hookSteps.flatMap((step) => stepRefusals(step, context.release, { ...request, replace: true })),
    ...(mayStrand ? [] : refusalsOf(harm)),
    ...(request.allowEmpty ? [] : emptyingRefusals(steps, staleObjects, unselected)),
  ];
  const unapplied = [...skipped, ...copies, ...skippedAmong(selection.manifests)];
  const plan = withHooks({ ...objects, refusals }, hookRuns, unapplied);
  return {
    plan,
    record,
    steps,
    hooks,
    hookRuns,
    makesRevision,
    staleObjects,
    unselected,
    createsNamespace,
    queueEdits,
    mayStrand,
    deletesHeldStores,
    origin: restores ? undefined : guard.originToRecord(unselected.length === 0),
    ...snapshot,
  };
}

function assertInputFits({ manifests, namespace, charts, allowEmpty }: PlanRequest, desired: readonly Desired[]): void {
  if (desired.length === 0 && !allowEmpty) {
    throw new RunnerError(
      'refused',
      'The input holds no objects, so everything would be pruned. Pass --allow-empty, or use destroy.',
    );
  }
  // The other charts count too: a release has one namespace, whichever of its charts is applied.
  const named = charts
    ? manifests.map(({ object }) => object.metadata.namespace || namespace)
    : desired.map(({ address }) => address.namespace);
  const namespaces = [...new Set(named.filter(Boolean))];
  if (namespace !== undefined && namespaces.length > 0 && !namespaces.includes(namespace)) {
    throw new RunnerError(
      'refused',
      `None of the objects is in namespace "${namespace}": they name ${namespaces.join(', ')}. ` +
        'The namespace option does not move them. Leave it out, or change the manifests.',
    );
  }
}

async function isNamespaceMissing({ api, release }: ReleaseContext, desired: readonly Desired[]): Promise<boolean> {
  if (desired.some(({ address }) => isKind(address.resource, Kind.NAMESPACE) && address.name === release.namespace)) {
    return false;
  }
  // A user who may not read the namespace could not create it either.
  const exists = await api.get({ resource: Builtin.NAMESPACE, name: release.namespace }).then(Boolean, tolerate(403));
  return exists === false;
}

/** Dry-runs only what may differ, stage by stage, and reports everything that the server refuses. */
async function assessAll(context: ReleaseContext, desired: readonly Desired[], findings: Findings): Promise<Step[]> {
  const { members, observed, staleObjects, prerequisites } = findings;
  const steps = new Map<Desired, Step>();
  for (const item of desired) {
    const live = observed.get(item.key);
    if (live && isProvenUnchanged(item, live, members.get(item.key))) {
      steps.set(item, { desired: item, action: 'unchanged', live, differences: [] });
    }
  }

  const blockers = staleObjects.filter(({ blocks }) => blocks.length > 0);
  const stages = inStages(desired, ({ address }) => address.resource);
  const advance = progressOf(context, 'validate', desired.length - steps.size);
  const problems = new Map<Desired, string>();
  for (const stage of stages.map((items) => items.filter((item) => !steps.has(item)))) {
    await mapConcurrently(stage, async (item) => {
      const predecessors = blockers.filter(({ blocks }) => blocks.includes(item.key));
      try {
        steps.set(
          item,
          await assess(context, item, observed.get(item.key), {
            member: members.get(item.key),
            prerequisites,
            predecessors,
          }),
        );
      } catch (error) {
        if (!(error instanceof Rejection)) throw error;
        problems.set(item, error.message + collisionHint(item, staleObjects));
      }
      advance();
    });
    stage.flatMap((item) => steps.get(item) ?? []).forEach((step) => prerequisites.add(step));
  }
  if (problems.size > 0) {
    throw errorOf(
      'input',
      desired.flatMap((item) => problems.get(item) ?? []),
    );
  }
  return stages.flat().map((item) => withWaking(steps.get(item)!));
}

/** Some ingress controllers refuse a renamed Ingress while its predecessor has the same route. */
function collisionHint({ manifest }: Desired, staleObjects: readonly StaleObject[]): string {
  const rival = staleObjects.find(({ live }) => sharedRoute(manifest.object, live));
  if (!rival) return '';
  return (
    `\n${describe(rival.live)} routes ${sharedRoute(manifest.object, rival.live)} too, and is deleted only after its successor is ready. ` +
    'If that is the cause, keep the old name, or remove it in an apply of its own.'
  );
}
