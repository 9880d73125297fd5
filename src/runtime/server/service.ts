import type { Adapter } from './adapter';
import type { Admission } from './admission';
import type { Deadlines } from './deadlines';
import type { Metrics } from './metrics';
import type { RuntimeConfig } from '../../contract/runtime-config';
import type { Handler } from '../shared/handler';

/** What the calls of one function share. */
export interface Service {
  readonly config: RuntimeConfig;
  readonly handler: Handler | Adapter;
  readonly admission: Admission;
  readonly deadlines: Deadlines;
  readonly metrics: Metrics;
}
