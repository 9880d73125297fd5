import { Subscription } from './topics';
import { Field } from '../input/field';
import { FunctionModel, Source } from '../model';
import { Project } from '../project';
import { envText } from '../settings/env';
import { commaSeparated } from '../settings/kafka';
import { readSchedule } from '../settings/schedule';

const CRON_TOPIC = 'cron-function';

/** The gateway serves every function, whether or not anybody was meant to call it there. */
function whyPrivate(host: string | undefined, topics: readonly string[]): string | undefined {
  if (topics.length > 0) return 'A connector calls this function';
  return host === undefined ? 'The input names no public gateway' : undefined;
}

/**
 * Adds the route and the schedules. Gives the other topics, whose triggers depend on who else names them.
 *
 * @param host That of the gateway, if it is public.
 */
export function readTriggers(
  project: Project,
  fn: FunctionModel,
  annotations: Field,
  host: string | undefined,
): Subscription[] {
  const add = (suffix: string, source: Source, field?: Field): void =>
    project.addTrigger({
      name: `${fn.name}-${suffix}`,
      origin: field ?? fn.origin,
      inputs: field === undefined ? [] : [field],
      source,
      target: { kind: 'function', fn },
    });
  const [topic, schedule] = [annotations.get('topic'), annotations.get('schedule')];
  const topics = commaSeparated(topic);
  // Callers know the function by its old name, even if that had to change.
  const oldName = fn.origin.peek() ?? fn.origin.key;
  if (/^(|false|0)$/i.test(envText(fn, 'jwt_auth'))) {
    const path = `/function/${/^\w[\w.-]{0,252}$/.test(oldName) ? oldName : fn.name}`;
    add('http', { kind: 'http', host, path, privateBecause: whyPrivate(host, topics) });
  } else {
    fn.origin.supply(
      "OpenFaaS asked callers for a token (`jwt_auth`), so this has no route yet. Add one with your ingress controller's annotations for that.",
    );
  }

  const subscriptions = topics.filter((name) => name !== CRON_TOPIC).map((name) => ({ fn, topic: name, field: topic }));
  if (!topics.includes(CRON_TOPIC)) {
    schedule.drop(
      `never ran without \`topic: ${CRON_TOPIC}\`, so it has no trigger. To run it, add one with Source.schedule().`,
    );
    return subscriptions;
  }
  for (const expression of (schedule.text() ?? '').split(';')) {
    const source = readSchedule(schedule, topic, expression);
    if (source !== undefined) add('schedule', source, schedule);
  }
  return subscriptions;
}
