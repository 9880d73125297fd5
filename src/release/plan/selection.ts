import type { Desired } from './change-set';
import { RunnerError } from '../../kube/errors';
import { chartOfId, unknownChartProblem } from '../../kube/manifests/charts';
import { digestOf } from '../../kube/objects/digest';
import { keyOf } from '../../kube/objects/object';
import type { Manifest } from '../../kube/types';
import type { ReleaseContext } from '../context';
import type { Member, Snapshot } from '../store/format';
import type { ReleaseRecord } from '../store/release-record';

/** The part of a release that an operation acts on: some charts, or all of it. */
export class Selection {
  public readonly manifests: readonly Manifest[];

  private readonly charts?: ReadonlySet<string | undefined>;
  private readonly others: readonly Manifest[];

  public constructor(
    all: readonly Manifest[],
    private readonly chartIds: readonly string[] | undefined,
  ) {
    this.charts = chartIds && new Set(chartIds.flatMap((id) => [id, chartOfId(id)]));
    this.manifests = all.filter((manifest) => this.holds(manifest));
    this.others = this.charts ? all.filter((manifest) => !this.holds(manifest)) : [];
  }

  public assertChartsExist(members: readonly Member[]): void {
    const charts = [...this.manifests, ...this.others, ...members].map(({ chart }) => chart);
    const problem = unknownChartProblem(this.chartIds, charts);
    if (problem !== undefined) throw new RunnerError('input', problem);
  }

  /** Splits the members that are not desired into those to prune and those of other charts. */
  public partition(
    context: ReleaseContext,
    members: readonly Member[],
    desired: readonly Desired[],
  ): { unwanted: Member[]; unselected: Member[] } {
    const desiredKeys = new Set(desired.map(({ key }) => key));
    // An object that has moved to another chart is that chart's. Its scope is not known here, so either may match.
    const elsewhere = new Set(
      this.others.flatMap(
        ({
          object: {
            apiVersion,
            kind,
            metadata: { name, namespace },
          },
        }) => {
          return [undefined, namespace || context.release.namespace].map((scope) =>
            keyOf({ apiVersion, kind, name, namespace: scope }),
          );
        },
      ),
    );
    const rest = members.filter((member) => !desiredKeys.has(keyOf(member)));
    const isUnwanted = (member: Member): boolean => this.holds(member) && !elsewhere.has(keyOf(member));
    return { unwanted: rest.filter(isUnwanted), unselected: rest.filter((member) => !isUnwanted(member)) };
  }

  /** The whole release after this operation, so that a rollback to it prunes no other chart. */
  public async snapshot(
    context: ReleaseContext,
    record: ReleaseRecord,
    desired: readonly Desired[],
    unselected: readonly Member[],
  ): Promise<{ snapshot: Snapshot; snapshotDigest: string }> {
    const staying = new Set(unselected.map(keyOf));
    const previous = staying.size > 0 && record.lastGood ? await record.snapshotOf(context, record.lastGood) : [];
    const carried = previous.filter(({ object }) => staying.has(keyOf(object)));
    return {
      snapshot: [
        ...desired.map(({ manifest: { object, chart, path, dependsOn, sourceTexts } }) => {
          return { object, chart, path, dependsOn, sourceTexts };
        }),
        ...carried,
      ],
      snapshotDigest: digestOf(
        [...desired.map(({ digest }) => digest), ...carried.map(({ object }) => digestOf(object))].sort(),
      ),
    };
  }

  public holds({ chart }: { readonly chart?: string }): boolean {
    return this.charts?.has(chart) ?? true;
  }
}
