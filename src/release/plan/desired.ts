import { Desired, located } from './change-set';
import { mayShareName } from './hooks/hook-copies';
import { Kind, groupKindOf, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import type { Resource } from '../../kube/client/resources';
import { errorOf } from '../../kube/errors';
import { shapeProblem } from '../../kube/manifests/shape';
import { digestOf } from '../../kube/objects/digest';
import { alternativeTo, providerOf } from '../../kube/objects/kinds';
import { at, contentOf, describe, keyOf, listAt, omit } from '../../kube/objects/object';
import type { KubeObject, Manifest } from '../../kube/types';
import type { ReleaseContext } from '../context';
import { ApplySet, idOf, setOf, withoutMembership } from '../store/membership';

interface Served {
  readonly resource: Resource;
  readonly awaitsCrd: boolean;
}

/** Settles where each manifest goes. It reports every kind that the cluster lacks and every object that appears twice. */
export async function resolveDesired(context: ReleaseContext, manifests: readonly Manifest[]): Promise<Desired[]> {
  const problems = manifests.flatMap((manifest) => {
    const problem = shapeProblem(manifest.object) ?? membershipProblem(context, manifest.object);
    return problem ? located(manifest, problem) : [];
  });
  if (problems.length > 0) throw errorOf('input', problems);

  const served = await findKinds(context, manifests);
  const byKey = new Map<string, Desired[]>();
  for (const input of manifests) {
    const { resource, awaitsCrd } = served.get(typeOf(input.object))!;
    // cdk8s gives a chart's namespace to its cluster-scoped objects too.
    const namespace = resource.namespaced ? input.object.metadata.namespace || context.release.namespace : undefined;
    const object = normalize(input.object, namespace);
    const key = keyOf(object);
    const namesakes = byKey.get(key) ?? [];
    const twin = namesakes.find(({ manifest }) => !mayShareName(manifest.object, object))?.manifest;
    if (twin) {
      problems.push(
        located(
          input,
          `${describe(object)} appears twice${twin.source ? `, first at ${twin.source}` : ''}. Remove one.`,
        ),
      );
    }
    context.redactor.learn(object);
    const address = { resource, namespace, name: object.metadata.name };
    namesakes.push({ key, address, manifest: { ...input, object }, digest: digestOf(object), awaitsCrd });
    byKey.set(key, namesakes);
  }
  if (problems.length > 0) throw errorOf('input', problems);
  return [...byKey.values()].flat();
}

function membershipProblem(context: ReleaseContext, object: KubeObject): string | undefined {
  const set = setOf(object);
  if (set === undefined || set === idOf(context.release)) return undefined;
  return `${describe(object)} has the label ${ApplySet.PART_OF}, which says that it belongs to another release. Remove the label.`;
}

function typeOf({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>): string {
  return `${kind} (${apiVersion})`;
}

async function findKinds({ discovery }: ReleaseContext, manifests: readonly Manifest[]): Promise<Map<string, Served>> {
  const defined = new Map(
    manifests.flatMap(({ object }) => resourcesDefinedBy(object)).map((resource) => [typeOf(resource), resource]),
  );
  const examples = new Map(manifests.toReversed().map((manifest) => [typeOf(manifest.object), manifest]));
  const served = new Map<string, Served>();
  const problems = await Promise.all(
    [...examples].reverse().map(async ([type, manifest]) => {
      const { apiVersion, kind } = manifest.object;
      const existing = await discovery.find(apiVersion, kind);
      const resource = existing ?? defined.get(type);
      if (resource) {
        served.set(type, { resource, awaitsCrd: !existing });
        return [];
      }
      const alike =
        (await discovery.findInGroup(apiVersion, kind)) ??
        (await discovery.resourcesOf(apiVersion)).find((other) => other.kind.toLowerCase() === kind.toLowerCase());
      const provider = providerOf(manifest.object);
      const fix = alike
        ? `It has ${typeOf(alike)}.`
        : provider
          ? `Install ${provider}.${alternativeTo(manifest.object)}`
          : `Check the kind and apiVersion, or install the CRD that defines ${groupKindOf(manifest.object)}.`;
      return located(manifest, `the cluster has no ${type}, which "${manifest.object.metadata.name}" needs. ${fix}`);
    }),
  );
  if (problems.flat().length > 0) throw errorOf('input', problems.flat());
  return served;
}

export function resourcesDefinedBy(crd: KubeObject): Resource[] {
  if (!isKind(crd, Kind.CRD)) return [];
  return listAt<{ name: string; served?: boolean }>(crd, 'spec', 'versions')
    .filter(({ served }) => served)
    .map(({ name }) => ({
      apiVersion: `${at(crd, 'spec', 'group')}/${name}`,
      kind: String(at(crd, 'spec', 'names', 'kind')),
      plural: String(at(crd, 'spec', 'names', 'plural')),
      namespaced: at(crd, 'spec', 'scope') === 'Namespaced',
    }));
}

function normalize(input: KubeObject, namespace: string | undefined): KubeObject {
  const content = contentOf(withoutMembership(input));
  const object = {
    ...content,
    metadata: { ...omit(content.metadata, ['namespace']), ...(namespace && { namespace }) },
  };
  if (isKind(object, Kind.SCALED_OBJECT)) return withSpecDigest(object);
  return isKind(object, Kind.SECRET) ? withoutStringData(object) : object;
}

function withSpecDigest(object: KubeObject): KubeObject {
  const digest = Buffer.from(digestOf(object.spec), 'base64url').toString('hex', 0, 6);
  const labels = { ...object.metadata.labels, [Label.SPEC_DIGEST]: digest };
  return { ...object, metadata: { ...object.metadata, labels } };
}

/** The server moves `stringData` into `data` without tracking it, so a removed key would stay (kubernetes/kubernetes#108008). */
function withoutStringData({ stringData, ...secret }: KubeObject): KubeObject {
  if (stringData == null) return secret as KubeObject;
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(text ?? '').toString('base64')]);
  return { ...(secret as KubeObject), data: { ...at<object>(secret, 'data'), ...Object.fromEntries(encoded) } };
}
