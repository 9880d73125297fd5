import { KubernetesSettings, WatchedCollection, watchEventType } from '../../../contract/inputs/kubernetes';
import { Checker } from '../../core/checks/checker';
import { namespaceOf } from '../../core/objects/references';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { createWatcherAccount } from '../../core/watches/account';
import { KubernetesSourceOptions, resolveWatch, Watch } from '../../core/watches/watch';
import { addInput } from '../add-input';

export class KubernetesSource implements ISource {
  constructor(private readonly options: KubernetesSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const check = new Checker(context.scope);
    const watch = resolveWatch(check, this.options, namespaceOf(context.scope));
    const { resources, wholeObjects } = watch;
    const settings: KubernetesSettings = { collections: collectionsOf(check, watch), wholeObjects };
    const [first] = resources;
    return addInput(context, {
      factory: 'Source.kubernetes',
      kind: 'kubernetes',
      label: [...new Set(resources.map(({ kind }) => kind))].join(', '),
      // The state is kept for each collection, so that adding one makes no gap in the others.
      identity: [],
      selection: settings.collections,
      settings,
      serviceAccount: createWatcherAccount(context, watch, ['list', 'watch']),
      usesKubernetes: true,
      isExclusive: true,
      orderBy: 'subject',
      sample: {
        type: watchEventType('add', wholeObjects),
        source: 'https://kubernetes.default.svc',
        ...(first && { apiversion: first.apiVersion, kind: first.kind }),
      },
    }).config;
  }
}

function collectionsOf(check: Checker, { resources, namespaces }: Watch): WatchedCollection[] {
  const collections = resources.flatMap(({ apiVersion, kind, resourceType: plural, clusterScoped, labels = {} }) => {
    const terms = Object.entries(labels).map(
      ([key, value]) => `${key}=${check.knownNow(`resources.labels.${key}`, value)}`,
    );
    const collection = { apiVersion, kind, plural, labelSelector: terms.sort().join() || undefined };
    return clusterScoped
      ? [{ ...collection, clusterScoped }]
      : (namespaces ?? [undefined]).map((namespace): WatchedCollection => ({ ...collection, namespace }));
  });
  return [...new Map(collections.map((collection) => [JSON.stringify(collection), collection])).values()];
}
