import { type HttpTrigger, type TriggerNode, nameOf } from '../../topology';
import type { TriggerStatus } from '../types';

export function urlOf({ hasTls, host = '*', path }: HttpTrigger): string {
  return `${hasTls ? 'https' : 'http'}://${host}${path}`;
}

export function sourceOf(trigger: TriggerNode): string {
  switch (trigger.kind) {
    case 'http':
      return [trigger.methods?.join(), urlOf(trigger)].filter(Boolean).join(' ');
    case 'schedule':
    case 'ping':
      return [trigger.cron, trigger.timeZone, trigger.isSuspended && '(suspended)'].filter(Boolean).join(' ');
    case 'rollout':
      return `${trigger.phase} a rollout`;
    case 'channel':
    case 'broker':
      return nameOf(trigger.from);
    default:
      return trigger.subjects.join(', ');
  }
}

export function targetsOf(trigger: TriggerNode): TriggerStatus['targets'] {
  if (trigger.kind !== 'http') return [{ name: nameOf(trigger.target) }];
  const isSplit = trigger.backends.length > 1;
  return trigger.backends.map(({ target, weight }) => ({ name: nameOf(target), ...(isSplit && { weight }) }));
}
