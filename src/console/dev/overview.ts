import type { CallCounter } from './call-counter';
import type { AdminApi } from '../../contract/dispatcher';
import type { LocalApp } from '../../local';
import { byName } from '../../operate/order';
import { sourceOf, targetsOf as namedTargetsOf } from '../../operate/status/trigger-text';
import { addTo } from '../../rules/grouping';
import type { TriggerStatus, WorkflowStatus } from '../../runner';
import {
  type FunctionNode,
  type HttpTrigger,
  type TriggerNode,
  type WorkflowNode,
  flowOf,
  keyOf,
  targetsOf,
} from '../../topology';
import type { FunctionView, Overview } from '../model';

const HEALTHY = { ready: true, problems: [] };

/** What `status` would say, if the processes of `dev` were pods. */
export async function overviewOf(
  app: LocalApp,
  port: number,
  calls: CallCounter,
): Promise<Omit<Overview, 'queues' | 'warnings'>> {
  const { directory, routes } = app;
  const { topology } = directory;
  const urlOf = (trigger: HttpTrigger): string => `http://${routes.localHostOf(trigger)}:${port}${trigger.path}`;
  const triggersByTarget = new Map<string, TriggerNode[]>();
  for (const trigger of topology.triggers) {
    for (const target of targetsOf(trigger)) addTo(triggersByTarget, keyOf(target), trigger);
  }

  const functionOf = ({ kind, name, namespace = '', runtime, endpoint, workflow }: FunctionNode): FunctionView => {
    const { hasStarted, problem } = app.conditionOf(endpoint);
    const triggers = triggersByTarget.get(keyOf(workflow?.endpoint ?? endpoint)) ?? [];
    const ownUrl = `http://localhost:${port}/${workflow?.kind ?? 'function'}/${directory.nameOf(endpoint)}`;
    return {
      ...{ kind, name, namespace, runtime },
      ready: problem === undefined,
      problems: problem === undefined ? [] : [problem],
      asleep: kind === 'function' ? !hasStarted : undefined,
      urls: [...triggers.filter((trigger) => trigger.kind === 'http').map(urlOf), ownUrl],
      triggers: triggers.map((trigger) => trigger.name),
      // A workflow's turns are not reported.
      traffic: workflow ? undefined : calls.of(kind, directory.nameOf(endpoint)),
    };
  };
  const triggerOf = (trigger: TriggerNode): TriggerStatus => ({
    ...HEALTHY,
    kind: trigger.kind,
    name: trigger.name,
    namespace: trigger.namespace ?? '',
    source: trigger.kind === 'http' ? `${trigger.methods?.join() ?? ''} ${urlOf(trigger)}`.trim() : sourceOf(trigger),
    targets: namedTargetsOf(trigger),
  });
  const { workflows = [] } = (await app.jetStreams.administer('/queues', {})) as AdminApi['/queues']['answer'];
  const workflowOf = ({ name, namespace = '', storedAs }: WorkflowNode): WorkflowStatus => ({
    ...HEALTHY,
    ...{ name, namespace },
    runs: workflows.find((one) => one.name === storedAs)?.counts,
  });
  return {
    workflows: topology.workflows.map(workflowOf).sort(byName),
    flow: flowOf(topology),
    functions: topology.functions.map(functionOf).sort(byName),
    hubs: topology.hubs.map(({ kind, name, namespace = '' }) => ({ ...HEALTHY, kind, name, namespace })).sort(byName),
    triggers: topology.triggers.map(triggerOf).sort(byName),
  };
}
