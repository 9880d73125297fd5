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
  /** Of a log, or a workflow's commits: the random part of its subjects. */
  EPOCH: 'cdk8s-fn/epoch',
  /** On the dead letters of a server that clusters may share: what tells the cluster that the streams belong to. */
  CLUSTER: 'cdk8s-fn/cluster',
} as const;

/** Each queue has a stream of these roles. Only one with `orderBy` gets `lines`. Each needs the ones after it. */
export const QUEUE_ROLES = ['lines', 'log', 'queue'] as const;
/** Each workflow has a stream of these roles. */
export const RUN_ROLES = ['commits', 'runs'] as const;
/** The roles of which there is one stream. */
const SHARED_ROLES = ['dead', 'unrouted', 'seen'] as const;
export type Role = (typeof QUEUE_ROLES | typeof RUN_ROLES | typeof SHARED_ROLES)[number];

export function isShared(role: Role): boolean {
  return (SHARED_ROLES as readonly Role[]).includes(role);
}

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
    this.deadStream = this.streamOf('dead');
    this.unroutedStream = this.streamOf('unrouted');
    this.waitingStream = `${this.prefix}_waiting`;
  }

  /** @param owner The name of the queue or the workflow. */
  public streamOf(role: Role, owner: string = ''): string {
    return isShared(role) ? `${this.prefix}_${role}` : `${this.prefix}_${role}_${tokenOf(owner)}`;
  }

  public ownerOf(role: Role, stream: string): string {
    return nameOf(stream.slice(this.streamOf(role).length));
  }

  /** Matches all that format 2 has added. It is outside `PREFIX.>`, where format 1 would take a stream for a queue. */
  public get logSubjects(): string {
    return `${this.prefix}_log.>`;
  }

  public log(queue: string, epoch: string, kind: string): Place {
    return { stream: this.streamOf('log', queue), subject: `${this.prefix}_log.${tokenOf(queue)}.${epoch}.${kind}` };
  }

  public lines(queue: string, rest: string): Place {
    return { stream: this.streamOf('lines', queue), subject: `${this.prefix}_log.${tokenOf(queue)}.lines.${rest}` };
  }

  /** Holds the recent ids of the log with this epoch. */
  public seen(epoch: string): Place {
    return { stream: this.streamOf('seen'), subject: `${this.prefix}_log._seen.${epoch}` };
  }

  public commits(workflow: string, epoch: string): Place {
    const subject = `${this.prefix}_log._commits.${tokenOf(workflow)}.${epoch}`;
    return { stream: this.streamOf('commits', workflow), subject };
  }

  public runs(workflow: string, rest: string): Place {
    const subject = `${this.prefix}_log._runs.${tokenOf(workflow)}.${rest}`;
    return { stream: this.streamOf('runs', workflow), subject };
  }

  /** Where the writer of a workflow's runs is asked. Nothing stores this. */
  public writer(workflow: string): string {
    return `${this.prefix}_leader._runs.${tokenOf(workflow)}`;
  }

  /** Where a queue's leader is asked. Nothing stores this. */
  public leader(queue: string, request: 'add' | 'added' | 'count' | 'state' | '*'): string {
    return `${this.prefix}_leader.${tokenOf(queue)}.${request}`;
  }

  /** Where a dispatcher is asked. Nothing stores this. */
  public peer(id: string): string {
    return `${this.prefix}_peer.${id}`;
  }

  /** With no `queue`, that of every queue. For `due`, it is where the server releases delayed events to. */
  public place(shelf: Shelf, queue: string = '*'): Place {
    const { prefix } = this;
    switch (shelf) {
      case 'due':
        return { stream: this.streamOf('queue', queue), subject: `${prefix}.queue.${tokenOf(queue)}` };
      case 'delayed':
        return { stream: this.streamOf('queue', queue), subject: `${prefix}.queue.${tokenOf(queue)}.at.*` };
      case 'dead':
        return { stream: this.deadStream, subject: `${prefix}.dead.${tokenOf(queue)}` };
      default:
        // Outside `PREFIX.>`, where format 1 would take the stream for a queue.
        return { stream: this.unroutedStream, subject: `${prefix}_unrouted.hub.${queue}` };
    }
  }

  /** Holds the spacers that make the server give a queue's disk space back. */
  public spacers(queue: string): Place {
    return { stream: this.streamOf('queue', queue), subject: `${this.prefix}.spacer.${tokenOf(queue)}` };
  }

  /** Its consumer reads only the first. */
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
    return nameOf(subject.split('.')[subject.startsWith(`${this.prefix}_log.`) ? 1 : 2]);
  }
}

function nameOf(token: string): string {
  return token.replace('__', '/').replace('_', '.');
}

function tokenOf(queue: string): string {
  return queue.replace('/', '__').replace('.', '_');
}
