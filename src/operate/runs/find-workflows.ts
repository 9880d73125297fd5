import type { RunsOptions } from './types';
import type { DispatcherRef } from '../../contract/topology';
import type { WorkflowState } from '../../contract/workflow-api';
import type { Cluster } from '../../kube/client/connect';
import { RunnerError } from '../../kube/errors';
import { type Ask, askerOf } from '../../release/dispatcher-client';
import { suggest } from '../../rules/suggestions';
import { type NamespacesContext, describeScope, inNamespaces } from '../context';
import { askerOfDev } from '../dev-client';
import { dispatchersOf } from '../queues/find-queues';

export interface FoundWorkflow extends WorkflowState {
  /** Not set under `dev`. */
  readonly dispatcher?: DispatcherRef;
  readonly ask: Ask;
}

/** The workflows of a cluster's namespaces, or of a local `dev`. */
export interface Workflows {
  readonly all: readonly FoundWorkflow[];
  /** Where they are, for a message. */
  readonly scope: string;
}

export async function withWorkflows<T>(
  cluster: Cluster | undefined,
  options: RunsOptions,
  operation: (workflows: Workflows) => Promise<T>,
): Promise<T> {
  if (options.url !== undefined) {
    return operation({ all: await workflowsAt(askerOfDev(options.url, options.signal)), scope: `at ${options.url}` });
  }
  if (!cluster) throw new RunnerError('input', 'Give a cluster, or the `url` of a local dev.');
  return inNamespaces(cluster, options, async (context) => operation(await findWorkflows(context)));
}

/** With those that have left the app and still have runs. */
export async function findWorkflows(context: NamespacesContext, jetStream?: string): Promise<Workflows> {
  const read = (dispatcher: DispatcherRef): Promise<FoundWorkflow[]> =>
    workflowsAt(askerOf(context.api, dispatcher), dispatcher);
  const all = await Promise.all((await dispatchersOf(context, jetStream)).map(read));
  return { all: all.flat(), scope: describeScope(context) };
}

export function workflowNamed({ all, scope }: Workflows, name: string): FoundWorkflow {
  const found = all.filter((one) => one.name === name);
  if (found.length === 1) return found[0];
  if (found.length > 1) {
    const holders = found.map(({ dispatcher }) => `${dispatcher!.namespace}/${dispatcher!.name}`);
    throw new RunnerError('input', `Several JetStreams have a workflow "${name}": ${holders.join(', ')}. Use -n.`);
  }
  const names = all.map((one) => one.name);
  const hint = suggest(name, names) ?? (names.length > 0 ? `There is: ${names.join(', ')}.` : 'There is none.');
  throw new RunnerError('input', `No workflow ${scope} is named "${name}". ${hint}`);
}

async function workflowsAt(ask: Ask, dispatcher?: DispatcherRef): Promise<FoundWorkflow[]> {
  const { workflows = [] } = await ask('/queues', {});
  return workflows.map((state) => ({ ...state, dispatcher, ask }));
}
