import type { LocalApp } from '../../local';
import { type TimerTrigger, isFeed, isTimer, queuesOf, shortName } from '../../topology';
import { formatTable } from '../table';

/** The addresses of a running app, a line for each. */
export function overviewOf({ directory, routes, buckets }: LocalApp, port: number): string {
  const { functions, hubs, triggers } = directory.topology;
  const at = (path: string, host: string = 'localhost'): string => `http://${host}:${port}${path}`;
  const http = triggers.filter((trigger) => trigger.kind === 'http');
  const others = [...triggers.filter(isTimer), ...triggers.filter(isFeed)];
  const rows = [
    ...http.map((trigger) => [
      trigger.methods?.join(',') ?? 'ANY',
      at(trigger.path, routes.localHostOf(trigger)),
      `→ ${trigger.backends.map(({ target }) => directory.nameOf(target)).join(', ')}`,
    ]),
    ...buckets.triggers.map(({ bucket, target }) => [
      'PUT',
      at(`/bucket/${bucket!.name}/${bucket!.prefix}NAME${bucket!.suffix}`),
      `→ ${directory.nameOf(target)}`,
    ]),
    ...others
      .filter((trigger) => trigger.kind !== 'bucket')
      .map((trigger) => [
        'POST',
        at(`/trigger/${shortName(trigger, others)}${isFeed(trigger) && !trigger.sample ? '?type=TYPE' : ''}`),
        `→ ${directory.nameOf(trigger.target)}` + (isTimer(trigger) ? ` now, ${otherTimesOf(trigger)}` : ''),
      ]),
    ...hubs.map(({ kind, endpoint }) => ['POST', at(`/${kind}/${directory.nameOf(endpoint)}?type=TYPE`), '']),
    ...(queuesOf(directory.topology).length > 0 ? [['GET', at('/dead-letters'), '']] : []),
    ...functions.map(({ job, workflow, endpoint }) => [
      job || workflow ? 'POST' : 'ANY',
      at(`/${workflow ? 'workflow' : 'function'}/${directory.nameOf(endpoint)}`),
      '',
    ]),
  ];
  if (rows.length === 0) return '  The app has no functions yet.';
  return formatTable(rows).replace(/^/gm, '  ');
}

function otherTimesOf({ phase, isSuspended, cron }: TimerTrigger): string {
  if (phase) return `as an apply does ${phase} a rollout`;
  return isSuspended ? 'and never by itself' : `and at "${cron}"`;
}
