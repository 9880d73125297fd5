import { Field } from '../input/field';
import { FunctionModel, Source } from '../model';
import { Project } from '../project';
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
  add('http', { kind: 'http', host, path: `/function/${/^\w[\w.-]{0,252}$/.test(oldName) ? oldName : fn.name}` });

  const [topic, schedule] = [annotations.get('topic'), annotations.get('schedule')];
  const topics = commaSeparated(topic);
  for (const name of topics.filter((candidate) => candidate !== CRON_TOPIC).map((text) => toName(text, 'topic'))) {
    topic.supply(
      `No connector feeds the channel "${name}". Publish the topic's messages to it, or read them with Source.kafka().`,
      'source',
    );
    add(`on-${name}`, { kind: 'channel', channel: { name } }, topic);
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
