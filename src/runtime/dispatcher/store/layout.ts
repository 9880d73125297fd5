import type { DispatcherConfig } from '../../../contract/dispatcher';
import type { Shelf } from '../../../engine/ports';

// Where events are stored. Every later release must read this format: CONTRIBUTING.md states it.

export const FORMAT = 2;

export const Metadata = {
  OWNER: 'cdk8s-fn/owner',
  /** The oldest format whose dispatchers may use the stream. One that format 1 created keeps 1, for a rollback. */
  FORMAT: 'cdk8s-fn/format',
  /** A `Role`. A stream of format 1 has none until it is migrated. */
  ROLE: 'cdk8s-fn/role',
  /** Of a queue, or of its consumer on someone else's stream: `QueueRoute.purpose`. */
  PURPOSE: 'cdk8s-fn/purpose',
  /** Of a consumer on someone else's stream: the queue that it fills, which may have been renamed. */
  QUEUE: 'cdk8s-fn/queue',
  /** When a queue got that purpose. */
  SINCE: 'cdk8s-fn/since',
  /** The name of a queue's consumer, if that is not `FIRST_CONSUMER`. */
  CONSUMER: 'cdk8s-fn/consumer',
  /** On the dead letters of a server that clusters may share: what tells the cluster that the streams belong to. */
  CLUSTER: 'cdk8s-fn/cluster',
} as const;

export type Role = 'queue' | 'dead' | 'unrouted';

/** The consumer of a queue that format 1 created. */
export const FIRST_CONSUMER = 'dispatcher';

/** A stream, and the subject or wildcard in it that holds one shelf of one queue. */
export interface Place {
  readonly stream: string;
  readonly subject: string;
}

/** The names of one dispatcher's streams and subjects. No Kubernetes name has an underscore, so none is ambiguous. */
export class Layout {
  public readonly prefix: string;
  public readonly deadStream: string;
  public readonly unroutedStream: string;
  /** Where format 1 keeps the delayed events of all queues. */
  public readonly waitingStream: string;

  constructor({ namespace, name }: Pick<DispatcherConfig, 'namespace' | 'name'>) {
    this.prefix = `cdk8s-fn_${namespace}_${name}`;
    this.deadStream = `${this.prefix}_dead`;
    this.unroutedStream = `${this.prefix}_unrouted`;
    this.waitingStream = `${this.prefix}_waiting`;
  }

  public streamOf(queue: string): string {
    return `${this.prefix}_queue_${tokenOf(queue)}`;
  }

  /** With no `queue`, that of every queue. */
  public place(shelf: Shelf, queue: string = '*'): Place {
    const { prefix } = this;
    switch (shelf) {
      case 'due':
        return { stream: this.streamOf(queue), subject: `${prefix}.queue.${tokenOf(queue)}` };
      case 'delayed':
        return { stream: this.streamOf(queue), subject: `${prefix}.queue.${tokenOf(queue)}.at.*` };
      case 'dead':
        return { stream: this.deadStream, subject: `${prefix}.dead.${tokenOf(queue)}` };
      default:
        // Outside `PREFIX.>`, where format 1 would take the stream for a queue.
        return { stream: this.unroutedStream, subject: `${prefix}_unrouted.hub.${queue}` };
    }
  }

  /** Holds the spacers that make the server give a queue's disk space back. */
  public spacers(queue: string): Place {
    return { stream: this.streamOf(queue), subject: `${this.prefix}.spacer.${tokenOf(queue)}` };
  }

  /** The first is where its due events are. Its consumer reads no other, so later kinds of entry wait for their readers. */
  public subjectsOf(queue: string): string[] {
    const { subject } = this.place('due', queue);
    return [subject, `${subject}.>`, this.spacers(queue).subject];
  }

  /** Matches a queue's due events and its spacers, and none of its delayed events. */
  public undelayed(queue: string): string {
    return `${this.prefix}.*.${tokenOf(queue)}`;
  }

  /** The name of a queue's consumer on someone else's stream. */
  public inputConsumer(queue: string): string {
    return `${this.prefix}_${tokenOf(queue)}`;
  }

  public queueOf(subject: string): string {
    return subject.split('.')[2].replace('__', '/').replace('_', '.');
  }
}

function tokenOf(queue: string): string {
  return queue.replace('/', '__').replace('.', '_');
}
