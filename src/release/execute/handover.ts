import type { Inventory } from './inventory';
import { waitUntilReady } from './wait';
import { write } from './write';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { podTemplateOf } from '../../contract/pod-template';
import { SETTLE_MS, WAKER_MANAGER } from '../../contract/waker';
import { mapConcurrently, sleep } from '../../kube/concurrency';
import { RunnerError } from '../../kube/errors';
import { LiveObject, at, describe, keyOf, listAt, withSpec } from '../../kube/objects/object';
import type { Container } from '../../kube/pods/containers';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';
import { assess } from '../plan/assess';
import { replicasOf } from '../plan/autoscalers';
import { Desired, Step, objectOf } from '../plan/change-set';

interface Move {
  readonly service: Step;
  readonly workload: Step;
}

/**
 * Moves functions to and from `Scaling.onDemand` without dropping a request.
 *
 * Under a waker, a Service selects another label and names other ports. So neither the old Service nor the new one
 * reaches both the old pods and the new. During the rollout it is a bridge, which selects what all the pods have in
 * common and gives their ports by number.
 */
export class Handover {
  private readonly moves: readonly Move[];

  public constructor(
    private readonly context: ReleaseContext,
    steps: readonly Step[],
    private readonly inventory: Inventory,
  ) {
    const services = steps.filter(isMovingService);
    const byKey = new Map(services.length > 0 ? steps.map((step) => [step.desired.key, step]) : []);
    this.moves = services.flatMap((service) => {
      const workload = byKey.get(keyOf({ ...objectOf(service), ...Kind.DEPLOYMENT }));
      return workload?.live ? [{ service, workload }] : [];
    });
  }

  /** Comes before all other writes, as the new policies and Role shut a former waker out. */
  public async begin(): Promise<void> {
    const leaving = this.moves.filter(({ service }) => isWoken(service.live!) && !isBridge(service.live!));
    await this.wake(leaving);
    await mapConcurrently(this.moves, async (move) => {
      const { service } = move;
      this.inventory.attempted.set(service.desired.key, service);
      // Recorded under another digest, so that an interrupted apply is not taken for a finished one.
      const desired = { ...service.desired, digest: 'handover' };
      const live = isBridge(service.live!)
        ? service.live!
        : await this.put({ ...desired, manifest: { ...desired.manifest, object: bridgeOf(move) } });
      this.inventory.confirm({ ...service, desired }, live);
    });
    if (leaving.length === 0) return;
    // The waker may have removed the last pod just before it saw the bridge.
    await this.wake(leaving);
    await sleep(SETTLE_MS, this.context.api.signal);
  }

  /** Writes each Service as it should be, once the old pods have gone. */
  public async finish(): Promise<void> {
    const { inventory, moves } = this;
    await waitUntilReady(
      this.context,
      moves.map(({ workload }) => ({ address: workload.desired.address, live: inventory.liveOf(workload)! })),
    );
    await mapConcurrently(moves, async ({ service }) => inventory.confirm(service, await this.put(service.desired)));
  }

  private async put(desired: Desired): Promise<LiveObject> {
    const { context } = this;
    return write(context, await assess(context, desired, await context.api.get(desired.address), {}));
  }

  /** Nothing holds a request once the waker is out of the Service. */
  private async wake(moves: readonly Move[]): Promise<void> {
    const { api, report } = this.context;
    const workloads = moves.map(({ workload }) => workload).filter((step) => replicasOf(objectOf(step)) !== 0);
    await mapConcurrently(workloads, async ({ desired: { address } }) => {
      let live = await api.get(address);
      if (live === undefined) return;
      if (replicasOf(live) === 0) {
        report({ type: 'info', message: `Waking ${describe(live)}, as its new scaling holds no request.` });
        live = await api.mergePatch(address, { spec: { replicas: 1 } }, { manager: WAKER_MANAGER });
      }
      // The new version may be the very thing that mends it.
      await waitUntilReady(this.context, [{ address, live }]).catch((error: unknown) => {
        if (!(error instanceof RunnerError) || error.code !== 'not-ready') throw error;
        report({ type: 'warning', message: `Calls fail until the new version is ready. ${error.message}` });
      });
    });
  }
}

function isMovingService(step: Step): boolean {
  const { action, live } = step;
  if (action !== 'update' || !isKind(objectOf(step), Kind.SERVICE)) return false;
  return isBridge(live!) || isWoken(live!) !== isWoken(objectOf(step));
}

function isWoken({ metadata }: KubeObject): boolean {
  return metadata.labels?.[Label.WOKEN_BY] !== undefined;
}

function isBridge({ metadata }: KubeObject): boolean {
  return metadata.labels?.[Label.HANDOVER] !== undefined;
}

/** It is the version with no waker, with numbers for its ports. A former waker still sees its pods, for late requests. */
function bridgeOf({ service, workload }: Move): KubeObject {
  const wanted = objectOf(service);
  const [plain, deployment] = isWoken(wanted) ? [service.live!, workload.live!] : [wanted, objectOf(workload)];
  const named = listAt<Container>(podTemplateOf(deployment), 'spec', 'containers').flatMap(({ ports = [] }) => ports);
  const ports = listAt<{ targetPort?: unknown }>(plain, 'spec', 'ports').map((port) => ({
    ...port,
    targetPort: named.find(({ name }) => name === port.targetPort)?.containerPort ?? port.targetPort,
  }));
  const { [Label.WOKEN_BY]: _, ...others } = wanted.metadata.labels ?? {};
  const waker = service.live!.metadata.labels?.[Label.WOKEN_BY];
  const labels = { ...others, ...(waker && { [Label.WOKEN_BY]: waker }), [Label.HANDOVER]: 'true' };
  const selector = at(plain, 'spec', 'selector');
  return withSpec({ ...wanted, metadata: { ...wanted.metadata, labels } }, { selector, ports });
}
