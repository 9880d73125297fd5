import { Autoscaler, HPAS, SCALED_OBJECTS, autoscalerOf } from './autoscaler';
import { NamespacesContext, inNamespaces } from './context';
import { Target, findFunction } from './find';
import type { ScaleOptions } from './options';
import { listMatching } from './query';
import { awaitRollout } from './rollout';
import type { ScaleResult } from './types';
import { Kind, isKind } from '../contract/kinds';
import type { Cluster } from '../kube/client/connect';
import { RunnerError } from '../kube/errors';
import { describe } from '../kube/objects/object';
import { replicasOf } from '../release/plan/autoscalers';

/** The next plan names it as the editor of the count. */
const MANAGER = 'cdk8s-fn-scale';

const FACTORIES: Readonly<Record<Autoscaler['kind'], string>> = {
  hpa: 'Scaling.autoscaled()',
  keda: 'Scaling.keda()',
  knative: 'Scaling.knative()',
  'on-demand': 'Scaling.onDemand()',
};

/** Those that are no object of their own. */
const OWNERS: Readonly<Partial<Record<Autoscaler['kind'], string>>> = {
  knative: 'Knative Serving',
  'on-demand': 'Its waker',
};

/** Sets how many pods a function has, until the next apply. It refuses if an autoscaler would undo that. */
export function scale(cluster: Cluster, options: ScaleOptions): Promise<ScaleResult> {
  return inNamespaces(cluster, options, async (context) => {
    const { replicas } = options;
    if (!Number.isSafeInteger(replicas) || replicas < 0) {
      throw new RunnerError('input', `\`replicas\` is ${replicas}, but must be a whole number, from 0 up.`);
    }
    const target = await findFunction(context, options.name);
    const { name, namespace, address, object } = target;
    const before = replicasOf(object) ?? 1;
    const autoscaler = await findAutoscaler(context, target);
    // An HPA does nothing at zero, so this is how it is set going again. A waker takes it for a wake.
    const isRevival = (autoscaler?.kind === 'hpa' || autoscaler?.kind === 'on-demand') && before === 0 && replicas > 0;
    if (autoscaler && !isRevival) throw refusal(name, autoscaler);

    const result = { name, namespace, before, replicas };
    if (before === replicas) return { status: 'unchanged', ...result };
    const change = `Scale the function "${name}" in the namespace "${namespace}" from ${before} to ${replicas}`;
    if (!((await options.confirm?.(change)) ?? true)) return { status: 'declined', ...result };

    await context.api.mergePatch(address, { spec: { replicas } }, { manager: MANAGER, subresource: 'scale' });
    context.report({
      type: 'info',
      message: isRevival
        ? 'Its autoscaler takes over from here.'
        : `The next apply restores the count in the source. To keep this one, write Scaling.fixed(${replicas}) there.`,
    });
    const live = (await context.api.get(address)) ?? object;
    await awaitRollout(context, target, live, `The count is now ${replicas}.`);
    return { status: 'changed', ...result };
  });
}

async function findAutoscaler(
  context: NamespacesContext,
  { namespace, object }: Target,
): Promise<Autoscaler | undefined> {
  const queries = isKind(object, Kind.DEPLOYMENT) ? [{ ...HPAS, isRequired: true }, SCALED_OBJECTS] : [];
  const candidates = await listMatching({ ...context, namespaces: [namespace] }, queries, 'KEDA may undo this.');
  return autoscalerOf(object, candidates);
}

function refusal(name: string, { kind, min, max, object }: Autoscaler): RunnerError {
  const owner = OWNERS[kind] ?? describe(object);
  const range = max === undefined ? `at ${min} or more` : `between ${min} and ${max}`;
  return new RunnerError(
    'refused',
    `${owner} decides how many pods "${name}" has, and keeps that ${range}, so it would undo this. ` +
      `Change \`min\` or \`max\` of its ${FACTORIES[kind]}, or use Scaling.fixed(), and apply.`,
  );
}
