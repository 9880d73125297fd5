import { serverNameOf } from './version';
import { Kind } from '../../contract/kinds';
import { ApiError, tolerate } from '../../kube/client/api-error';
import { denialOf, explainDenial } from '../../kube/client/denial';
import { Address, served } from '../../kube/client/resources';
import { mapConcurrently, sleep } from '../../kube/concurrency';
import { RunnerError } from '../../kube/errors';
import { Condition, LiveObject, at, conditionOf, describe, listAt, withSpec } from '../../kube/objects/object';
import { bytesOf } from '../../kube/objects/quantity';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';
import { assess } from '../plan/assess';
import { type Growth, type Step, objectOf } from '../plan/change-set';

// Kubernetes lets nobody edit a StatefulSet's claim template, and applies a new one only to claims that do not exist yet.

const POLL_MS = 500;
const STORAGE = ['spec', 'resources', 'requests', 'storage'] as const;

/** What the claims of a JetStream's servers are named after. */
export function claimNameOf(statefulSet: KubeObject): string | undefined {
  return templatesOf(statefulSet)[0]?.metadata.name;
}

/** Makes the step for a JetStream's servers grow their claims, and keep their pods if only the size changes. */
export async function withClaims(context: ReleaseContext, step: Step): Promise<Step> {
  const object = objectOf(step);
  const storage = at<string>(templatesOf(object)[0], ...STORAGE);
  if (!serverNameOf(object) || !storage || (step.action !== 'create' && step.action !== 'replace')) return step;
  const keepsPods = step.action === 'replace' && (await isOnlyResized(context, step));
  const addresses = Array.from({ length: at<number>(object, 'spec', 'replicas') ?? 1 }, (_, index) => ({
    resource: served(Kind.CLAIM),
    namespace: object.metadata.namespace,
    name: `${claimNameOf(object)}-${object.metadata.name}-${index}`,
  }));
  // A first apply needs no permission on claims.
  const read = (address: Address): Promise<LiveObject | undefined> =>
    context.api.get(address).catch(step.live ? explainDenial : tolerate(403));
  const growths = await mapConcurrently(addresses, async (address): Promise<Growth[]> => {
    const claim = await read(address);
    if (!claim || claim.metadata.deletionTimestamp || sizeOf(claim) >= bytesOf(storage)) return [];
    await grow(context, { address, storage }, claim, { dryRun: true });
    return [{ address, storage }];
  });
  return { ...step, keepsPods, growths: growths.flat() };
}

/** Resolves when the volumes have grown, so that no server is told of room that it lacks. */
export async function growClaims(context: ReleaseContext, steps: readonly Step[]): Promise<void> {
  const { api, timeoutMs, report } = context;
  const deadline = performance.now() + timeoutMs;
  await mapConcurrently(
    steps.flatMap(({ growths = [] }) => growths),
    async (growth) => {
      let claim = await api.get(growth.address);
      if (!claim) return;
      report({ type: 'info', message: `Growing ${describe(claim)} to ${growth.storage}.` });
      await grow(context, growth, claim);
      while ((claim = await api.get(growth.address)) && !hasGrown(claim, growth)) {
        if (performance.now() >= deadline) throw notGrown(claim, growth, timeoutMs);
        await sleep(POLL_MS, api.signal);
      }
    },
  );
}

/** Asks the API server whether it would take the update with the old size. */
async function isOnlyResized(context: ReleaseContext, { desired, live }: Step): Promise<boolean> {
  const [[template, ...others], [old]] = [templatesOf(desired.manifest.object), templatesOf(live!)];
  if (old === undefined) return false;
  const asBefore = withSpec(template, { resources: at(old, 'spec', 'resources') });
  const object = withSpec(desired.manifest.object, { volumeClaimTemplates: [asBefore, ...others] });
  const { action } = await assess(context, { ...desired, manifest: { ...desired.manifest, object } }, live, {});
  return action !== 'replace';
}

async function grow(
  { api }: ReleaseContext,
  { address, storage }: Growth,
  claim: LiveObject,
  { dryRun = false } = {},
): Promise<void> {
  if (bytesOf(at<string>(claim, ...STORAGE)!) >= bytesOf(storage)) return;
  await api
    .mergePatch(address, { spec: { resources: { requests: { storage } } } }, { dryRun })
    .catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.isTransient || denialOf(error)) return explainDenial(error);
      const storageClass = at<string>(claim, 'spec', 'storageClassName');
      const fix =
        at(claim, 'status', 'phase') === 'Bound'
          ? `If its driver can grow volumes, set allowVolumeExpansion on the StorageClass "${storageClass}". Otherwise keep the \`size\`, ` +
            'or give the JetStream another `name` for new claims, and carry its events over with "cdk8s-fn queues export" and "import".'
          : `It has no volume yet, and so no events. Delete it, with "kubectl delete pvc -n ${address.namespace} ${address.name}", and its pod.`;
      throw new RunnerError(
        'refused',
        `${describe(claim)} cannot grow to the JetStream's \`size\`, ${storage}: ${error.message}\n${fix}`,
      );
    });
}

/** A volume may be larger than its claim asked for. */
function sizeOf(claim: LiveObject): number {
  return bytesOf(at<string>(claim, 'status', 'capacity', 'storage') ?? at<string>(claim, ...STORAGE)!);
}

/** A file system that waits is grown when the volume is next mounted, which is before a server with the new size starts. */
function hasGrown(claim: LiveObject, { storage }: Growth): boolean {
  const allocated = at<string>(claim, 'status', 'allocatedResources', 'storage') ?? storage;
  const awaitsMount = conditionOf(claim, 'FileSystemResizePending')?.status === 'True';
  return (awaitsMount ? bytesOf(allocated) : sizeOf(claim)) >= bytesOf(storage);
}

function notGrown(claim: LiveObject, { storage }: Growth, timeoutMs: number): RunnerError {
  const messages = listAt<Condition>(claim, 'status', 'conditions').flatMap(({ message }) => message ?? []);
  return new RunnerError(
    'not-ready',
    [
      `${describe(claim)} had not grown to ${storage} after ${timeoutMs / 1000} s, so the JetStream keeps its \`size\`.`,
      ...messages,
      `"kubectl describe pvc -n ${claim.metadata.namespace} ${claim.metadata.name}" tells why. Apply again when it has grown.`,
    ].join(' '),
  );
}

function templatesOf(statefulSet: KubeObject): KubeObject[] {
  return listAt<KubeObject>(statefulSet, 'spec', 'volumeClaimTemplates');
}
