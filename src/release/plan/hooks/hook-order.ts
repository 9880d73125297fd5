import { Desired, HookRun, StaleObject, Step, objectOf } from '../change-set';
import type { DueHook } from './hook-choice';
import { hookIdOf } from './hook-copies';
import { helmMarkOf, rolloutMarkOf } from './hook-marks';
import { Kind, isConfiguration, isKind } from '../../../contract/kinds';
import { inStages } from '../../../kube/objects/kinds';
import { at, keyOf } from '../../../kube/objects/object';

export interface HookSurroundings {
  readonly steps: readonly Step[];
  readonly staleObjects: readonly StaleObject[];
  /** What the server said of each due hook, by `hookIdOf`. */
  readonly assessed: ReadonlyMap<string, Step>;
}

/** Puts the hooks in the order of running, each with what must be written and ready before it. */
export function orderHooks(due: readonly DueHook[], { steps, staleObjects, assessed }: HookSurroundings): HookRun[] {
  if (due.length === 0) return [];
  const dependencies = new Dependencies([...steps, ...assessed.values()].map(({ desired }) => desired));
  const blocked = new Set(staleObjects.flatMap(({ blocks }) => blocks));
  const configuration = steps.filter((step) => canPrecedeRollout(step) && !blocked.has(step.desired.key));
  /** What is in place by the time of the next hook. */
  const settled = new Set(
    [...inStages(steps, objectOf)[0], ...steps.filter(({ action }) => action === 'unchanged')].map(
      ({ desired }) => desired.key,
    ),
  );
  const configurationKeys = new Set(configuration.map(({ desired }) => desired.key));
  const seen = new Set<DueHook>();
  const runs: HookRun[] = [];

  /** @param inherited What a later hook needs, which includes the chart of this one. */
  const runEarly = (hook: DueHook, inherited: ReadonlySet<string> = new Set()): void => {
    if (seen.has(hook)) return;
    seen.add(hook);
    const { desired } = hook;
    const own = dependencies.closureOf(desired);
    const earlier = due.filter((other) => own.has(other.desired.key) && other.desired !== desired);
    for (const other of earlier.filter(({ phase }) => phase === 'before')) runEarly(other);
    // A Helm chart is not ready for those who need it until its post-install hooks have run.
    for (const other of earlier.filter(isHelmPostHook)) runEarly(other, own);

    const needed = new Set([...own, ...inherited]);
    needed.forEach((key) => settled.add(key));
    const unhindered = configuration.filter((step) =>
      [...dependencies.closureOf(step.desired)].every((key) => settled.has(key) || configurationKeys.has(key)),
    );
    const needs = steps.filter((step) => needed.has(step.desired.key));
    runs.push({ step: assessed.get(hookIdOf(desired))!, phase: 'before', needs, writes: [...needs, ...unhindered] });
    settled.add(desired.key);
  };
  for (const hook of due.filter(({ phase }) => phase === 'before')) runEarly(hook);

  const late = due.filter((hook) => !seen.has(hook));
  return [
    ...runs,
    ...late.map(({ desired }): HookRun => ({
      step: assessed.get(hookIdOf(desired))!,
      phase: 'after',
      needs: [],
      writes: [],
    })),
  ];
}

function isHelmPostHook({ phase, desired }: DueHook): boolean {
  return phase === 'after' && helmMarkOf(desired.manifest.object) !== undefined;
}

/** A Service that selects pods changes together with them. A migration may run for long, and the old pods serve meanwhile. */
function canPrecedeRollout(step: Step): boolean {
  const redirects = isKind(objectOf(step), Kind.SERVICE) && at(step.live, 'spec', 'selector') !== undefined;
  return isConfiguration(objectOf(step)) && !redirects && step.outgoing === undefined;
}

/** What `addDependency` puts before each object. */
class Dependencies {
  private readonly byKey: ReadonlyMap<string, Desired>;
  private readonly byPath = new Map<string, Desired[]>();

  public constructor(all: readonly Desired[]) {
    this.byKey = new Map(all.map((desired) => [desired.key, desired]));
  }

  /** The keys of all that an object depends on, directly or not. */
  public closureOf(object: Desired): Set<string> {
    const found = new Set(this.of(object));
    // The loop also visits what is added while it runs.
    for (const desired of found) this.of(desired).forEach((other) => found.add(other));
    return new Set([...found].map(({ key }) => key));
  }

  private of({ manifest, address }: Desired): Desired[] {
    const named = (rolloutMarkOf(manifest.object)?.needs ?? []).flatMap((need) =>
      [need.namespace ?? address.namespace, undefined].flatMap(
        (namespace) => this.byKey.get(keyOf({ ...need, namespace })) ?? [],
      ),
    );
    return [...named, ...(manifest.dependsOn ?? []).flatMap((path) => this.below(path))];
  }

  private below(path: string): Desired[] {
    if (!this.byPath.has(path)) {
      const inside = [...this.byKey.values()].filter(({ manifest }) => `${manifest.path}/`.startsWith(`${path}/`));
      this.byPath.set(path, inside);
    }
    return this.byPath.get(path)!;
  }
}
