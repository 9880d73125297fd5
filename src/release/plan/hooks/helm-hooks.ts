import { Desired, Step } from '../change-set';
import type { DueHook, HookChoice, Occasion } from './hook-choice';
import { HelmMark, helmMarkOf, runsToEnd } from './hook-marks';
import { digestOf } from '../../../kube/objects/digest';
import { keyOf, refOf } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';
import { compareText } from '../../../rules/text';
import type { ReleaseContext } from '../../context';
import type { SkippedObject } from '../../types';

const PHASES = [
  ['pre', 'before'],
  ['post', 'after'],
] as const;

/** The hooks that Helm would run, had each chart been installed or upgraded when its objects change. */
export async function helmHooksOn(context: ReleaseContext, occasion: Occasion): Promise<HookChoice> {
  const { record, steps, restores } = occasion;
  const hooks = occasion.hooks.filter(({ manifest }) => helmMarkOf(manifest.object)).sort(byWeight);
  const [due, skipped] = [new Array<DueHook>(), new Array<SkippedObject>()];
  if (hooks.length === 0) return { due, skipped };
  if (restores) {
    // A chart that comes back needs what its hooks had left behind, such as a Secret.
    const members = new Set(record.members.map(keyOf));
    const missing = hooks.filter((hook) => !members.has(hook.key) && isLasting(hook));
    return { due: missing.map((desired) => ({ desired, phase: 'before' })), skipped };
  }

  const snapshot = record.lastGood ? await record.snapshotOf(context, record.lastGood) : [];
  const lastGood = snapshot.map(({ object }) => object);
  const charts = new Charts(steps, hooks, lastGood);
  for (const desired of hooks.filter((hook) => charts.mayHaveChanged(hook))) {
    const moment = charts.isInstalled(desired) ? 'upgrade' : 'install';
    const { events } = markOf(desired);
    const phases = PHASES.filter(([prefix]) => events.includes(`${prefix}-${moment}`));
    due.push(...phases.map(([, phase]) => ({ desired, phase })));
    if (phases.length > 0) continue;
    const reason = `it is a Helm hook for ${events.join(' and ')}, and this is an ${moment} of its chart`;
    skipped.push({ object: refOf(desired.manifest.object), reason });
  }
  return { due, skipped };
}

/** Tells which objects are of a hook's Helm chart. That is the construct that holds it, where the input has constructs. */
class Charts {
  private readonly areLabelled: boolean;
  /** The objects of the last good revision, by key. Hooks may share one. */
  private readonly applied = new Map<string, KubeObject[]>();

  public constructor(
    private readonly steps: readonly Step[],
    private readonly hooks: readonly Desired[],
    lastGood: readonly KubeObject[],
  ) {
    for (const object of lastGood) {
      const key = keyOf(object);
      this.applied.set(key, [...(this.applied.get(key) ?? []), object]);
    }
    // Otherwise the hooks of one chart could be taken for those of two.
    this.areLabelled = hooks.every(instanceOf);
  }

  public mayHaveChanged(hook: Desired): boolean {
    const inside = this.stepsBeside(hook);
    const objects = [...inside.map(({ desired }) => desired), ...this.hooks.filter((other) => isBeside(other, hook))];
    return (
      inside.length === 0 ||
      inside.some(({ action }) => action !== 'unchanged') ||
      objects.some(({ key, digest }) => !this.applied.get(key)?.some((object) => digestOf(object) === digest))
    );
  }

  /** An object that is being adopted shows that Helm itself, or another tool, has installed the chart. */
  public isInstalled(hook: Desired): boolean {
    const labelled = this.steps.filter(({ desired }) => this.areLabelled && instanceOf(desired) === instanceOf(hook));
    const chart = [this.stepsBeside(hook), labelled].find(({ length }) => length > 0) ?? this.steps;
    return this.applied.has(hook.key) || chart.some(({ owner, desired }) => owner || this.applied.has(desired.key));
  }

  private stepsBeside(hook: Desired): Step[] {
    return this.steps.filter(({ desired }) => isBeside(desired, hook));
  }
}

function isBeside({ manifest }: Desired, hook: Desired): boolean {
  const construct = hook.manifest.path?.replace(/[^/]*$/, '');
  return construct !== undefined && manifest.path?.startsWith(construct) === true;
}

/** The name of the Helm release, by the labels that most charts set. */
function instanceOf({ manifest }: Desired): string | undefined {
  const { labels } = manifest.object.metadata;
  return labels?.['app.kubernetes.io/instance'] ?? labels?.release;
}

/** Within one weight, a Job comes after the objects that it may use. */
function byWeight(a: Desired, b: Desired): number {
  const runs = ({ manifest }: Desired): number => Number(runsToEnd(manifest.object));
  return markOf(a).weight - markOf(b).weight || runs(a) - runs(b) || compareText(a.address.name, b.address.name);
}

function isLasting(hook: Desired): boolean {
  return !runsToEnd(hook.manifest.object) && !markOf(hook).deletePolicies.includes('hook-succeeded');
}

function markOf({ manifest }: Desired): HelmMark {
  return helmMarkOf(manifest.object)!;
}
