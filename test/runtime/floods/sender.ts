import { setTimeout as sleep } from 'node:timers/promises';
import { flood, type FloodName } from './floods';
import type { Handler } from '../../../src/runtime/shared/handler';

/** Floods a function from inside the cluster, where no proxy reshapes the requests. */
export const handler: Handler<{ name: FloodName; service: string }> = async ({ data: { name, service } }) => {
  // kube-proxy learns of a ready pod a little after `apply` does.
  while (!(await fetch(`http://${service}/`).catch(() => false))) await sleep(100);
  return {
    statuses: await flood(name, service, 80),
    peakBytes: await (await fetch(`http://${service}/`)).json(),
  };
};
