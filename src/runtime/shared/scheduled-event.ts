import { jsonEnv, requiredEnv } from './environment';
import { RuntimeEnv, type ScheduledEvent } from '../../contract/runtime-config';

/** A CronJob ends the name of each Job with the minute for which it is scheduled, counted from 1970. */
const SCHEDULED_MINUTE = /-(2[89]\d{6}|[3-9]\d{7})$/;
/** Allows for a node's clock. A later time comes from a name that somebody chose. */
const MAX_AHEAD_MS = 86_400_000;

/** The event of a schedule's run. Its time is the scheduled one, however late the run starts, and the same on each retry. */
export function scheduledEvent(): ScheduledEvent & { readonly id: string; readonly time: string } {
  const id = requiredEnv(RuntimeEnv.EVENT_ID);
  const scheduled = Number(SCHEDULED_MINUTE.exec(id)?.[1]) * 60_000;
  const time = new Date(scheduled < Date.now() + MAX_AHEAD_MS ? scheduled : Date.now()).toISOString();
  return { time, ...jsonEnv<ScheduledEvent>(RuntimeEnv.EVENT), id };
}
