import { version } from '../../../../package.json';
import { tolerate } from '../../cluster/api-error';
import { denialOf } from '../../cluster/denial';
import type { Resource } from '../../cluster/resources';
import { groupOf } from '../../kube/object';
import { Addon, KindRef, resourceOf } from '../kinds';
import type { Scope } from '../scope';
import type { Versions } from '../types';

const CRD: Resource = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
};
const UNKNOWN = 'unknown';

/** Knative and KEDA label their CRDs, which are in the same place however they were installed. */
export async function versionsOf({ api, discovery, report }: Scope): Promise<Versions> {
  let denial: string | undefined;
  const ofAddon = async (kind: KindRef): Promise<string | undefined> => {
    const resource = await resourceOf(discovery, kind);
    if (!resource) return undefined;
    const name = `${resource.plural}.${groupOf(resource.apiVersion)}`;
    const crd = await api.get({ resource: CRD, name }).catch((error: unknown) => {
      denial = denialOf(error);
      return tolerate(403)(error);
    });
    return crd?.metadata.labels?.['app.kubernetes.io/version'] ?? UNKNOWN;
  };
  const [server, knativeServing, knativeEventing, keda] = await Promise.all([
    api.request<{ gitVersion?: string }>({ method: 'GET', path: '/version' }).catch(tolerate(403)),
    ofAddon(Addon.KNATIVE_SERVICE),
    ofAddon(Addon.BROKER),
    ofAddon(Addon.SCALED_OBJECT),
  ]);
  if (denial) report({ type: 'info', message: `The versions of Knative and KEDA are not known. ${denial}` });
  return { cdk8sFn: version, kubernetes: server?.gitVersion ?? UNKNOWN, knativeServing, knativeEventing, keda };
}
