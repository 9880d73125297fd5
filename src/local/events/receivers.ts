import { Agent } from 'node:http';
import type { Endpoint } from '../../contract/topology';
import { ACCEPTED, type Result, resultOf } from '../../engine/delivery-rules';
import type { CloudEvent, Message } from '../../runtime/shared/cloud-event';
import type { HubNode, WorkflowNode } from '../../topology';
import type { Directory } from '../directory';
import type { Fleet } from '../fleet';
import { exchange } from '../http/message';
import type { Jobs } from '../jobs';
import type { Witness } from '../witness';

/** An event on its way to one receiver. */
export interface Parcel {
  readonly event: CloudEvent;
  /** The request that carries it, for a receiver that is called over HTTP. */
  readonly request: () => Message;
  /** For how long a hub on JetStream holds it back. */
  readonly delayMs?: number;
}

export type Receive = (target: Endpoint, parcel: Parcel, signal: AbortSignal) => Promise<Result>;

interface ReceiversOptions {
  readonly directory: () => Directory;
  readonly fleet: Fleet;
  readonly jobs: Jobs;
  readonly witness?: Witness;
  readonly enterHub: (hub: HubNode, parcel: Parcel) => Result | Promise<Result>;
  readonly startRun: (workflow: WorkflowNode, parcel: Parcel) => Promise<Result>;
}

/** Less than servers keep an idle connection open, so none closes one just as it is used again. */
const IDLE_MS = 500;

/** Hands an event to what an address stands for: a hub, a workflow, a job function, a function or a stand-in. */
export class Receivers {
  /** To connect takes about as long as the rest of a quick delivery. */
  private readonly agent = new Agent({ keepAlive: true, timeout: IDLE_MS });

  constructor(private readonly options: ReceiversOptions) {}

  public async receive(target: Endpoint, parcel: Parcel, signal: AbortSignal): Promise<Result> {
    const { jobs, enterHub, startRun, witness } = this.options;
    const directory = this.options.directory();
    const hub = directory.hubAt(target);
    if (hub !== undefined) return enterHub(hub, parcel);
    const workflow = directory.workflowAt(target);
    if (workflow !== undefined) return startRun(workflow, parcel);
    const node = directory.functionAt(target);
    if (node?.job === undefined) {
      const post = (message: Message): Promise<Result> => this.post(target, message, signal);
      const message = parcel.request();
      return witness ? witness.delivers(directory.nameOf(target), parcel.event, message, post) : post(message);
    }
    jobs.accept(node, directory.nameOf(target), parcel.event);
    return resultOf(ACCEPTED);
  }

  private async post(target: Endpoint, message: Message, signal: AbortSignal): Promise<Result> {
    const backend = this.options.fleet.backendOf(target);
    const origin = await backend.origin('internal');
    const { pathname, search } = 'url' in target ? new URL(target.url) : { pathname: '/', search: '' };
    const request = { ...message, target: pathname + search === '/' ? '' : pathname + search };
    return exchange(origin, request, signal, origin.protocol === 'http:' && this.agent).then(
      resultOf,
      (error: unknown) => {
        if (!signal.aborted) backend.onBrokenCall?.();
        throw error;
      },
    );
  }
}
