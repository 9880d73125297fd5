import type { JetStreams } from './jetstream-status';
import { Observation, healthOf, verdictsOn } from './observation';
import { sourceOf, targetsOf } from './trigger-text';
import { isKind, Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { denialOf } from '../../kube/client/denial';
import type { Context } from '../../kube/context';
import { FeedTrigger, TriggerNode, isFeed } from '../../topology';
import type { TriggerStatus } from '../types';

export async function triggerStatusOf(
  context: Context,
  observation: Observation,
  jetStreams: JetStreams,
  trigger: TriggerNode,
  ofSecrets: readonly string[],
): Promise<TriggerStatus> {
  const ofSource = isFeed(trigger) ? await problemsOfSource(context, trigger) : [];
  const queue = trigger.kind === 'http' ? undefined : trigger.delivery.queue;
  // A trigger that has switched to JetStream leaves a paused KafkaSource.
  const objects = observation
    .labelled(Label.TRIGGER, trigger)
    .filter((one) => !queue || !isKind(one, Kind.KAFKA_SOURCE));
  const verdicts = verdictsOn(objects);
  const connectors = objects.filter(({ metadata }) => metadata.labels?.[Label.CONNECTOR]);
  const { lastRun, problems } = observation.lastRunOf(objects);
  return {
    kind: trigger.kind,
    name: trigger.name,
    namespace: trigger.namespace!,
    source: sourceOf(trigger),
    targets: targetsOf(trigger),
    lastRun,
    ...jetStreams.statusOf(queue ? [queue] : []),
    ...healthOf([
      ...verdicts,
      ...(verdicts.length > 0 ? observation.symptomsOf(connectors) : []),
      ...ofSource,
      ...ofSecrets,
      ...jetStreams.problemsOf(queue?.dispatcher),
      ...jetStreams.sourceProblemsOf(queue ? [queue] : []),
      ...problems,
    ]),
  };
}

/** The objects of a user's own source may be of any kind, so each is read by its name. */
async function problemsOfSource({ api, discovery, report }: Context, trigger: FeedTrigger): Promise<string[]> {
  const problems: string[] = [];
  for (const { name, namespace = trigger.namespace, ...type } of trigger.objects ?? []) {
    try {
      const resource = await discovery.resourceOf(type);
      const live =
        resource && (await api.get({ resource, name, namespace: resource.namespaced ? namespace : undefined }));
      problems.push(...(live ? verdictsOn([live]) : [`${type.kind} ${name} does not exist.`]));
    } catch (error) {
      const denial = denialOf(error);
      if (!denial) throw error;
      report({ type: 'warning', message: `This status may be incomplete.\n  ${denial}` });
    }
  }
  return problems;
}
