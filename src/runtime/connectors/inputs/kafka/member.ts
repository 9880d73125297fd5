import { type ClusterMetadata, type ConnectionOptions, ConnectionPool, Consumer } from '@platformatic/kafka';
import { assignPartitions } from './assigner';
import { Fetcher } from './fetcher';
import { GroupOffsets, type Position } from './offsets';
import { type Fetched, offsetAfter, partitionName } from './records';
import type { KafkaSettings } from '../../../../contract/inputs/kafka';
import type { Logger } from '../../../shared/handler';

const CLIENT_ID = 'cdk8s-fn';
const GROUP_OPTIONS = {
  // For this long the partitions of a killed connector are not read.
  sessionTimeout: 10_000,
  heartbeatInterval: 1000,
  // Below the client's timeout for a request, which a join must not reach.
  rebalanceTimeout: 25_000,
  leaveGroupTimeout: 2000,
  // The second is that of Knative's consumers. They may still be in the group when an app switches backends.
  protocols: ['roundrobin', 'sticky'].map((name) => ({ name, version: 1 })),
};
/** A member with no partition has no fetch to wake it, and must still look for new ones. */
const LOOK_AGAIN_MS = 2000;

export interface Taken {
  readonly batches: readonly Fetched[];
  /** Aborted when their partitions may have gone to another member. */
  readonly withdrawn: AbortSignal;
  commit(): Promise<void>;
}

/** One membership of a consumer group. It hands out and commits only what belongs to its current assignment. */
export class Member {
  public readonly offsets: GroupOffsets;

  private readonly consumer: Consumer;
  /** Apart from the consumer's connections, where a commit would wait behind a fetch. */
  private readonly fetchPool: ConnectionPool;
  private fetcher?: Fetcher;
  private isRebalancing = true;
  /** Aborted when its assignment ends, or it has lost touch with the group. */
  private assignment = new AbortController();
  /** Set while it leads the group: how many partitions it has shared out. */
  private assignedCount?: number;
  private failure?: unknown;
  private wake?: () => void;

  constructor(
    private readonly settings: KafkaSettings,
    connection: ConnectionOptions,
    log: Logger,
  ) {
    const consumer = (this.consumer = new Consumer({
      clientId: CLIENT_ID,
      groupId: settings.consumerGroup,
      bootstrapBrokers: [...settings.bootstrapServers],
      retryDelay: 300,
      ...connection,
      ...GROUP_OPTIONS,
      partitionAssigner: (current, members, topics, metadata) => {
        this.assignedCount = partitionsIn(metadata, settings.topics);
        return assignPartitions(current, members, topics, metadata);
      },
    }));
    this.fetchPool = new ConnectionPool(CLIENT_ID, connection);
    this.offsets = new GroupOffsets(consumer, settings.topics, log);
    for (const topic of settings.topics) consumer.topics.track(topic);

    const fail = (error: unknown): void => {
      this.failure ??= error;
      this.assignment.abort();
      this.wake?.();
    };
    consumer.on('error', fail);
    consumer.on('consumer:heartbeat:stalled', ({ lastError }) => fail(lastError ?? new Error('The group is silent')));
    consumer.on('consumer:group:rebalance', () => this.leaveAssignment());
    consumer.on('consumer:group:join', ({ isLeader }) => {
      this.leaveAssignment();
      this.isRebalancing = false;
      if (!isLeader) this.assignedCount = undefined;
      log.info('Joined the group', { partitions: this.assigned().join(', ') });
      this.wake?.();
    });
  }

  /** @param skipsOld Tells whether a topic that is new to the group starts at its end. */
  public async join(skipsOld: () => Promise<boolean>): Promise<void> {
    // A missing topic then fails before the other members are disturbed. The feed does the retrying.
    await this.consumer.metadata({ topics: [...this.settings.topics], retries: 0 });
    const startsAtEnd = await skipsOld();
    await this.consumer.joinGroup({});
    await this.offsets.resume(startsAtEnd);
  }

  /** Gives nothing only when it is stopped. */
  public async take(stopping: AbortSignal): Promise<Taken | undefined> {
    while (!stopping.aborted) {
      const failure = this.failure ?? this.fetcher?.failure;
      if (failure !== undefined) throw failure;
      const metadata = await this.metadata();
      // The client does not notice new partitions by itself.
      if (!this.isRebalancing && partitionsIn(metadata, this.settings.topics) > (this.assignedCount ?? Infinity)) {
        this.leaveAssignment();
        await this.consumer.joinGroup({});
      } else if (!this.isRebalancing && (this.fetcher === undefined || this.fetcher.isStale)) {
        await this.resume();
      } else {
        const { fetcher } = this;
        const batches = fetcher?.take(metadata.topics) ?? [];
        const withdrawn = this.assignment.signal;
        if (batches.length > 0) return { batches, withdrawn, commit: () => this.commit(fetcher!, batches) };
        await this.change(stopping);
      }
    }
    return undefined;
  }

  public async leave(): Promise<void> {
    this.leaveAssignment();
    await Promise.allSettled([this.fetchPool.close(), this.consumer.close(true)]);
    // A consumer that could not leave keeps its connections.
    await this.consumer.connections.close();
  }

  private async resume(): Promise<void> {
    const { consumer, assignment } = this;
    const { topics } = await this.metadata(true);
    // The join has committed every start, so a topic with no offsets was created again since.
    const positions = await this.offsets.resume(false);
    if (assignment.signal.aborted) return;
    const own = new Set(this.assigned());
    const assigned = positions.filter((position) => own.has(partitionName(position)));
    this.fetcher = new Fetcher(consumer, this.fetchPool, topics, assigned, () => this.wake?.());
  }

  /** Batches are stored in order, so the last of each partition has no gap below it. */
  private async commit(fetcher: Fetcher, batches: readonly Fetched[]): Promise<void> {
    // Kafka would take the commit, and move another member's offset. That member reads these again, as repeats.
    if (fetcher !== this.fetcher) return;
    const positions = new Map<string, Position>();
    for (const { from, batch } of batches) positions.set(partitionName(from), { ...from, offset: offsetAfter(batch) });
    await this.offsets.commit([...positions.values()], this.assignment.signal).catch((error: unknown) => {
      if (fetcher === this.fetcher) throw error;
    });
  }

  private leaveAssignment(): void {
    this.fetcher = undefined;
    this.isRebalancing = true;
    this.assignment.abort();
    this.assignment = new AbortController();
  }

  private assigned(): string[] {
    return (this.consumer.assignments ?? []).flatMap(({ topic, partitions }) =>
      partitions.map((partition) => partitionName({ topic, partition })),
    );
  }

  private metadata(forceUpdate: boolean = false): Promise<ClusterMetadata> {
    return this.consumer.metadata({ topics: [...this.settings.topics], forceUpdate });
  }

  private change(stopping: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (this.wake = (): void => {
        clearTimeout(timer);
        stopping.removeEventListener('abort', wake);
        resolve();
      });
      const timer = setTimeout(wake, LOOK_AGAIN_MS);
      stopping.addEventListener('abort', wake);
    });
  }
}

function partitionsIn({ topics }: ClusterMetadata, names: readonly string[]): number {
  return names.reduce((sum, name) => sum + (topics.get(name)?.partitionsCount ?? 0), 0);
}
