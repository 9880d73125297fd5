import { Label } from '../../../contract/labels';
import { RunnerError } from '../../../kube/errors';
import { synthesize } from '../../../kube/manifests/synthesize';
import type { KubeObject, Manifest } from '../../../kube/types';
import type { ReleaseContext } from '../../context';
import type { Permissions, ReleaseOptions } from '../../options';
import { Kinship, Project, kinshipOf, projectAt } from '../../origin';
import type { Origin } from '../../store/format';
import { describeRelease } from '../../store/membership';
import type { ReleaseRecord } from '../../store/release-record';
import type { Refusal } from '../../types';

// Two projects with one package name have one release name. Git tells them apart where it can. Where it cannot,
// the sign of another project is that it lacks much of what the release has.

/** Who asks for a change. */
export type Claimant = Pick<ReleaseOptions, 'manifests' | 'project'> & Pick<Permissions, 'sameProject' | 'allowEmpty'>;

const MAX_NAMED = 5;

/** Keeps a project from changing another project's release. */
export class ProjectGuard {
  public static async of(context: ReleaseContext, record: ReleaseRecord, claimant: Claimant): Promise<ProjectGuard> {
    const directory = claimant.project ?? claimant.manifests?.[0]?.project;
    const project = directory === undefined ? undefined : await projectAt(directory);
    return new ProjectGuard(context, record, claimant, project);
  }

  private readonly kinship: Kinship;

  private constructor(
    private readonly context: ReleaseContext,
    private readonly record: ReleaseRecord,
    private readonly claimant: Claimant,
    private readonly project: Project | undefined,
  ) {
    this.kinship = project ? kinshipOf(project, record.origin) : 'unknown';
  }

  /**
   * What an apply records.
   * @param isWhole Whether it reaches all of the release. One chart does not show whose the others are.
   */
  public originToRecord(isWhole: boolean): Origin | undefined {
    const origin = this.project?.origin;
    if (origin === undefined) return undefined;
    // A shallow clone does not know the first commit.
    if (this.kinship === 'same') return { ...origin, root: origin.root ?? this.record.origin?.root };
    return isWhole || this.claimant.sameProject ? origin : undefined;
  }

  /** @param held The release's objects that the operation reaches. */
  public async refusals(held: readonly KubeObject[]): Promise<Refusal[]> {
    if (this.record.members.length === 0 || this.kinship === 'same' || this.claimant.sameProject) return [];
    const evidence =
      this.kinship === 'other'
        ? 'it was applied from another git repository, or from another folder of this one'
        : await this.whatIsLacking(held);
    if (evidence === undefined) return [];
    const message =
      `The ${describeRelease(this.context.release)} may belong to another project of the same name: ${evidence}. ` +
      'Give this project a release of its own, with another "name" in package.json or with --release NAME. ' +
      "If the release is this project's, pass --same-project.";
    return [{ option: 'sameProject', message }];
  }

  private async whatIsLacking(held: readonly KubeObject[]): Promise<string | undefined> {
    const manifests = this.claimant.allowEmpty || held.length === 0 ? undefined : await this.manifests();
    if (manifests === undefined) return undefined;
    if (manifests.length === 0) return 'this project does not synthesize, so it cannot be compared';
    const hasFunctions = held.some(functionOf);
    // Plain manifests come with a release name that somebody chose for them.
    if (!hasFunctions && !this.project) return undefined;
    const namesOf = (objects: readonly KubeObject[]): Set<string> =>
      new Set(objects.flatMap((object) => (hasFunctions ? functionOf(object) : object.metadata.name) ?? []));
    const [names, own] = [namesOf(held), namesOf(manifests.map(({ object }) => object))];
    const lacking = [...names].filter((name) => !own.has(name)).sort();
    const limit = !this.project ? names.size : this.kinship === 'doubtful' ? 1 : names.size / 2;
    if (lacking.length < limit) return undefined;
    const named = [...lacking.slice(0, MAX_NAMED), ...(lacking.length > MAX_NAMED ? ['...'] : [])].join(', ');
    return `this project lacks ${lacking.length} of its ${names.size} ${hasFunctions ? 'functions' : 'objects'} (${named})`;
  }

  /** `rollback` and `destroy` may have come without. A project that does not synthesize can show nothing. */
  private async manifests(): Promise<readonly Manifest[] | undefined> {
    const { claimant, project, context } = this;
    if (claimant.manifests?.length) return claimant.manifests;
    if (!project) return undefined;
    return synthesize({ directory: project.directory, signal: context.api.signal }).catch((error: unknown) => {
      if (error instanceof RunnerError && error.code === 'input') return [];
      throw error;
    });
  }
}

/** The function or job function that an object is part of. Old code that is kept is part of none. */
export function functionOf({ metadata }: KubeObject): string | undefined {
  const labels = metadata?.labels ?? {};
  return labels[Label.CONTENT] === undefined ? (labels[Label.FUNCTION] ?? labels[Label.JOB]) : undefined;
}
