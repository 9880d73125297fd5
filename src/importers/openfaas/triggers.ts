import { Field } from '../input/field';
import { FunctionModel, Source } from '../model';
import { Project } from '../project';
import { envText } from '../settings/env';
import { commaSeparated } from '../settings/kafka';
import { toName } from '../settings/names';
import { readSchedule } from '../settings/schedule';

const CRON_TOPIC = 'cron-function';

export function readTriggers(project: Project, fn: FunctionModel, annotations: Field, host: string | undefined): void {
  const add = (suffix: string, source: Source, field?: Field): void =>
    project.addTrigger({
      name: `${fn.name}-${suffix}`,
      origin: field ?? fn.origin,
      inputs: field === undefined ? [] : [field],
      source,
      target: { kind: 'function', fn },
    });
  // Callers know the function by its old name, even if that had to change.
  const oldName = fn.origin.peek() ?? fn.origin.key;
  if (/^(|false|0)$/i.test(envText(fn, 'jwt_auth'))) {
    add('http', { kind: 'http', host, path: `/function/${/^\w[\w.-]{0,252}$/.test(oldName) ? oldName : fn.name}` });
  } else {
    fn.origin.supply(
      "OpenFaaS asked callers for a token (`jwt_auth`), so this has no route yet. Add one with your ingress controller's annotations for that.",
    );
  }

  const [topic, schedule] = [annotations.get('topic'), annotations.get('schedule')];
  const topics = commaSeparated(topic);
  const channels = new Set(topics.filter((name) => name !== CRON_TOPIC).map((name) => toName(name, 'topic')));
  channels.forEach((name) => add(`on-${name}`, { kind: 'channel', channel: { name } }, topic));
  if (channels.size > 0) {
    topic.supply(
      `No connector feeds the channel "${[...channels].join('" or "')}". Publish the topic's messages to it, or read them with Source.kafka().`,
      'source',
    );
  }

  if (!topics.includes(CRON_TOPIC)) {
    schedule.drop(
      `never ran without \`topic: ${CRON_TOPIC}\`, so it has no trigger. To run it, add one with Source.schedule().`,
    );
    return;
  }
  for (const expression of (schedule.text() ?? '').split(';')) {
    const source = readSchedule(schedule, topic, expression);
    if (source !== undefined) add('schedule', source, schedule);
  }
}
