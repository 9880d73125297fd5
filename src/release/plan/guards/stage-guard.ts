import { functionOf } from './project-guard';
import { keyOf } from '../../../kube/objects/object';
import type { Manifest } from '../../../kube/types';
import type { ReleaseContext } from '../../context';
import type { Member } from '../../store/format';
import { describeRelease } from '../../store/membership';
import type { Refusal } from '../../types';

// Namespaces that have mostly the same functions are stages of one app, such as staging and production.
// In one release, a failure of one would roll the other back, and `destroy` would delete both.

type Placed = Pick<Manifest, 'object' | 'chart'>;

interface Stage {
  readonly namespace: string;
  readonly chart?: string;
  readonly functions: Set<string>;
}

/**
 * Refuses to bring a second stage into a release.
 * @param all The manifests of every chart.
 * @param selected Those that are applied.
 */
export function joiningRefusals(
  { release }: ReleaseContext,
  all: readonly Manifest[],
  selected: readonly Manifest[],
  members: readonly Member[],
): Refusal[] {
  const keys = new Set(members.map(keyOf));
  const held = all.filter(({ object }) =>
    keys.has(
      keyOf({ ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace || release.namespace } }),
    ),
  );
  const stages = twinsAmong([...held, ...selected], release.namespace);
  if (!stages || twinsAmong(held, release.namespace)) return [];
  const ways = stages.map(
    ({ chart, namespace }) => `${chart ? `--chart ${chart}` : 'its own files and'} -n ${namespace}`,
  );
  const message =
    `This would put two stages into the ${describeRelease(release)}, as ${describeTwins(stages)}. ` +
    `A rollback or a destroy of one would then hit the other. Apply each by itself: with ${ways.join(', or with ')}. ` +
    'If they belong in one release, pass --all-stages.';
  return [{ option: 'allStages', message }];
}

/** Refuses to delete two stages at once. */
export function stagesDeletionRefusals({ release }: ReleaseContext, deleted: readonly Placed[]): Refusal[] {
  const stages = twinsAmong(deleted, release.namespace);
  if (!stages) return [];
  const { chart, namespace } = stages.find((stage) => stage.namespace !== release.namespace)!;
  const message =
    `The ${describeRelease(release)} holds two stages, as ${describeTwins(stages)}. To keep one, first give it a release ` +
    `of its own, as with "cdk8s-fn apply ${chart ? `--chart ${chart}` : '-f FILE --release NAME'} -n ${namespace} --adopt". ` +
    'To delete both, pass --all-stages.';
  return [{ option: 'allStages', message }];
}

function describeTwins([first, second]: readonly Stage[]): string {
  return `the namespaces "${first.namespace}" and "${second.namespace}" have the same functions`;
}

function twinsAmong(objects: readonly Placed[], home: string): [Stage, Stage] | undefined {
  const stagesByFunction = new Map<string, Stage[]>();
  for (const stage of stagesOf(objects, home)) {
    const shared = new Map<Stage, number>();
    for (const name of stage.functions) {
      const others = stagesByFunction.get(name) ?? [];
      for (const other of others) shared.set(other, (shared.get(other) ?? 0) + 1);
      stagesByFunction.set(name, [...others, stage]);
    }
    for (const [other, count] of shared) {
      if (count > Math.min(stage.functions.size, other.functions.size) / 2) return [other, stage];
    }
  }
  return undefined;
}

function stagesOf(objects: readonly Placed[], home: string): Stage[] {
  const stages = new Map<string, Stage>();
  for (const { object, chart } of objects) {
    const name = functionOf(object);
    if (typeof name !== 'string') continue;
    const namespace = object.metadata.namespace || home;
    if (!stages.has(namespace)) stages.set(namespace, { namespace, chart, functions: new Set() });
    // `prices-staging` is the twin of `prices-production`.
    stages.get(namespace)!.functions.add(name.replace(`-${chart}`, '').replace(`${chart}-`, ''));
  }
  return [...stages.values()];
}
