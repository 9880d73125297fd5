import type { JetStreamPlan } from './plan';
import type { JobAddress, UrlAddress } from '../../contract/dispatcher';
import type { Result } from '../../engine/delivery-rules';
import { requestOf } from '../../engine/outgoing';
import { BrokenCall, type Leg, type Transport, Unreachable } from '../../engine/ports';
import type { Directory } from '../directory';
import type { Receive } from '../events/receivers';
import type { Tries } from '../events/tries';
import type { Jobs } from '../jobs';

export interface TransportOptions {
  readonly directory: () => Directory;
  readonly receive: Receive;
  readonly tries: Tries;
  readonly jobs: Jobs;
}

/** Takes the engine's events to this machine's processes. What is under way at a reload runs to its end. */
export class LocalTransport implements Transport {
  constructor(
    private readonly courses: JetStreamPlan['courses'],
    private readonly app: TransportOptions,
  ) {}

  public async send(leg: Leg<UrlAddress | JobAddress>): Promise<Result> {
    const { queue, role, to, event } = leg;
    const { receive, tries, jobs } = this.app;
    const directory = this.app.directory();
    const receiver = this.courses[queue.name].receivers[role]!;
    const name = directory.nameOf(receiver);
    const node = directory.functionAt(receiver);
    if (node?.job) {
      const bucket = role === 'event' ? this.courses[queue.name].bucket : undefined;
      const batch = leg.batch?.map((one) => one.event);
      return { ...(await jobs.run(node, { from: name, to: name, event, batch }, undefined, bucket)), isFinal: true };
    }

    const { code, ...result } = await tries.make({
      to: name,
      timeoutMs: queue.delivery.timeoutMs ?? (to.kind === 'url' ? to.timeoutMs : undefined),
      work: (signal) => receive(receiver, { event, request: () => requestOf(leg) }, signal),
    });
    if (code === 'ECONNREFUSED') throw new Unreachable(result.problem);
    if (code === 'ECONNRESET' || code === 'EPIPE') throw new BrokenCall(result.problem);
    return result;
  }
}
