import type { Cluster } from '../cluster/connect';
import type { DiffOptions } from '../options';
import { planWork } from '../plan/planner';
import { inSession } from '../session';
import type { Plan } from '../types';

/** What `apply` would do with the same options. It takes no lock and changes nothing. */
export function diff(cluster: Cluster, options: DiffOptions): Promise<Plan> {
  return inSession(cluster, options, async (session) => (await planWork(session, options)).plan);
}
