import { Kind } from '../../../contract/kinds';
import { Checker, show } from '../../core/checks/checker';
import { bindDestination } from '../../core/destination';
import { namespaceOf } from '../../core/objects/references';
import { createTriggerObject } from '../../core/objects/trigger-object';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { createWatcherAccount } from '../../core/watches/account';
import { KubernetesSourceOptions, resolveWatch, Watch } from '../../core/watches/watch';
import { checkHandOver } from '../failures';

const DESCRIPTION = 'Source.kubernetes';

export class KnativeKubernetesSource implements ISource {
  constructor(private readonly options: KubernetesSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const { scope, name } = context;
    const check = new Checker(scope);
    const namespace = namespaceOf(scope);
    const watch = resolveWatch(check, this.options, namespace);
    const { resources, namespaces } = watch;
    resources.forEach((resource) => checkPlural(check, resource));

    const account = createWatcherAccount(context, watch, ['get', 'list', 'watch']);
    // Knative runs this source's pod in the source's own namespace.
    const pods = { namespace, labels: { 'eventing.knative.dev/sourceName': name } };
    const target = bindDestination({ scope, namespace, pods }, 'target', context.target);
    checkHandOver(context, DESCRIPTION, target, 'Target a channel, and put the function on a trigger of that channel');
    createTriggerObject(context, {
      ...Kind.API_SERVER_SOURCE,
      spec: {
        mode: watch.wholeObjects ? 'Resource' : 'Reference',
        serviceAccountName: account.name,
        namespaceSelector: namespaces && {
          matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }],
        },
        resources: resources.map(({ apiVersion, kind, labels }) => ({
          apiVersion,
          kind,
          selector: labels && { matchLabels: { ...labels } },
        })),
        sink: target?.spec,
      },
    });
    return { description: DESCRIPTION, supportsDelivery: true };
  }
}

/** Knative asks the cluster nothing: it guesses the plural. */
function checkPlural(check: Checker, { kind, resourceType }: Watch['resources'][number]): void {
  if (resourceType === '') return;
  const singular = kind.toLowerCase();
  const guess = singular.endsWith('endpoints') ? singular : `${singular.replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
  if (guess === resourceType) return;
  check.fail(
    `Knative cannot watch ${show(kind)}, as it would look for "${guess}". If that is the kind's plural, set \`plural\` to it. ` +
      'Otherwise choose Eventing.jetStream().',
  );
}
