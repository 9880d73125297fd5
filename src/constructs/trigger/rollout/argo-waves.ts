import { ApiObject } from 'cdk8s';
import { Kind, isConfiguration, isKind } from '../../../contract/kinds';
import { Label } from '../../../contract/labels';
import { StringMap } from '../../core/objects/metadata';

// Argo CD runs a PreSync hook before any ordinary object exists, so a job could not even mount its code. A job that runs
// before the rollout is therefore a Sync hook in a wave below 0, and what it needs is in the wave before that
// (argoproj/gitops-engine, pkg/sync/sync_context.go).

const HOOK = 'argocd.argoproj.io/hook';
const DELETE_POLICY = 'argocd.argoproj.io/hook-delete-policy';
const WAVE = 'argocd.argoproj.io/sync-wave';
const OPTIONS = 'argocd.argoproj.io/sync-options';
/** Without it, old code is pruned in its early wave, while the old pods still need it. */
const PRUNE_LAST = 'PruneLast=true';
const OPENER_DELETION = 'BeforeHookCreation,HookSucceeded';

interface EarlyJob {
  readonly job: ApiObject;
  readonly needs: readonly ApiObject[];
  readonly gates: readonly { readonly opener: ApiObject; readonly configuration: readonly ApiObject[] }[];
}

/** Gives Argo CD the order that `apply` keeps. */
export class ArgoWaves {
  /** The objects whose wave is ours, and not the user's. */
  private readonly moved = new Set<ApiObject>();

  public assign(before: readonly EarlyJob[], after: readonly ApiObject[], lateOpeners: readonly ApiObject[]): void {
    lateOpeners.forEach((opener) => makeHook(opener, 'PostSync', -1, OPENER_DELETION));
    after.forEach((job, index) => makeHook(job, 'PostSync', index));
    const placed = new Set(before.map(({ job }) => job));
    before.forEach(({ job, needs, gates }, index) => {
      const wave = 2 * (index - before.length);
      makeHook(job, 'Sync', wave + 1);
      const namespaces = new Set([job, ...needs].map(({ metadata }) => metadata.namespace));
      const neighbours = job.node.root.node
        .findAll()
        .filter(ApiObject.isApiObject)
        .filter((object) => namespaces.has(object.metadata.namespace) && isConfiguration(object));
      const place = (objects: readonly ApiObject[], at: number): void => {
        for (const object of objects.filter((other) => !placed.has(other))) {
          placed.add(object);
          this.move(object, at);
        }
      };
      for (const { opener, configuration } of gates) {
        // It waits on after a failure, and so would keep the job's own wave from ending.
        makeHook(opener, 'Sync', wave + 2, OPENER_DELETION);
        place(configuration, wave);
      }
      // A claim may stay unbound, and so hold its wave up, until a pod uses it.
      const claims = [...neighbours, ...needs].filter(isClaim);
      place(claimsUsedBy(needs, claims), wave);
      place(claimsUsedBy([job], claims), wave + 1);
      place(
        [...needs, ...neighbours.filter((object) => !servesFunction(object))].filter((object) => !isClaim(object)),
        wave,
      );
    });
  }

  private move(object: ApiObject, wave: number): void {
    const annotations: StringMap = object.metadata.toJson()?.annotations ?? {};
    if (!this.moved.has(object) && [WAVE, HOOK, 'helm.sh/hook'].some((key) => key in annotations)) return;
    this.moved.add(object);
    object.metadata.addAnnotation(WAVE, String(wave));
    const options = new Set([...(annotations[OPTIONS]?.split(',') ?? []), PRUNE_LAST]);
    object.metadata.addAnnotation(OPTIONS, [...options].join());
  }
}

export function hasEarlyWave({ metadata }: ApiObject): boolean {
  return Number(metadata.toJson()?.annotations?.[WAVE]) < 0;
}

function makeHook(
  { metadata }: ApiObject,
  hook: 'Sync' | 'PostSync',
  wave: number,
  deletePolicy: string = 'BeforeHookCreation',
): void {
  metadata.addAnnotation(HOOK, hook);
  metadata.addAnnotation(DELETE_POLICY, deletePolicy);
  metadata.addAnnotation(WAVE, String(wave));
}

function isClaim(object: ApiObject): boolean {
  return isKind(object, Kind.CLAIM);
}

function claimsUsedBy(users: readonly ApiObject[], claims: readonly ApiObject[]): ApiObject[] {
  const text = claims.length > 0 ? JSON.stringify(users.map((user) => user.toJson())) : '';
  return claims.filter((claim) => text.includes(`"claimName":${JSON.stringify(claim.toJson().metadata.name)}`));
}

/** Such a Service changes together with the pods behind it. */
function servesFunction(object: ApiObject): boolean {
  return isKind(object, Kind.SERVICE) && object.metadata.getLabel(Label.FUNCTION) !== undefined;
}
