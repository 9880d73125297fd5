import { type ClusterMetadata, type ConnectionPool, type Consumer, findErrorBy } from '@platformatic/kafka';
import { Skip, skipOf } from './decompression';
import type { Position } from './offsets';
import { type Fetched, offsetAfter, partitionName } from './records';

const FETCH_BYTES = 512 * 1024;
/** A fetch holds its connection, so after a rebalance the next one waits this long at most. */
const FETCH_WAIT_MS = 1000;
const TAKE_RECORDS = 1000;
/** The client tries each fetch several times itself. This is for one that must go to other brokers. */
const MAX_FAILURES = 2;

/**
 * Fetches the partitions of one assignment, only when it is asked to. The client's own stream fetches ahead with no
 * bound in bytes, and goes on giving records of partitions that it has lost.
 */
export class Fetcher {
  /** Set once its positions no longer hold. */
  public isStale = false;
  public failure?: unknown;

  private readonly positions: Map<string, Position>;
  private readonly busyBrokers = new Set<number>();
  private waiting: Fetched[] = [];
  private failures = 0;

  /** @param onChange Hears when there is something to take, or a reason to stop waiting. */
  constructor(
    private readonly consumer: Consumer,
    private readonly pool: ConnectionPool,
    private readonly topics: ClusterMetadata['topics'],
    positions: readonly Position[],
    private readonly onChange: () => void,
  ) {
    this.positions = new Map(positions.map((position) => [partitionName(position), position]));
  }

  /** Gives some of what has arrived, in order. When that is all of it, it asks each idle broker for more. */
  public take(current: ClusterMetadata['topics']): Fetched[] {
    // A topic that was created again counts from 0 again.
    if ([...current].some(([topic, { id }]) => id !== this.topics.get(topic)!.id)) this.isStale = true;
    if (this.isStale) return [];
    let count = 0;
    const end = this.waiting.findIndex(({ batch }) => (count += batch.records.length) >= TAKE_RECORDS);
    const taken = this.waiting.splice(0, end < 0 ? Infinity : end + 1);
    if (this.waiting.length > 0) return taken;

    const byLeader = new Map<number, Position[]>();
    for (const position of this.positions.values()) {
      const { leader } = current.get(position.topic)!.partitions[position.partition];
      if (!byLeader.has(leader)) byLeader.set(leader, []);
      byLeader.get(leader)!.push(position);
    }
    // A partition with no leader waits for its election, and holds up no other.
    for (const [broker, positions] of byLeader) {
      if (broker >= 0 && !this.busyBrokers.has(broker)) void this.fetch(broker, positions);
    }
    return taken;
  }

  private async fetch(node: number, asked: readonly Position[]): Promise<void> {
    const topicIdOf = ({ topic }: Position): string => this.topics.get(topic)!.id;
    const byId = new Map(asked.map((position) => [`${topicIdOf(position)} ${position.partition}`, position]));
    const noEpochs = { currentLeaderEpoch: -1, lastFetchedEpoch: -1 };
    const topics = asked.map((position) => ({
      topicId: topicIdOf(position),
      partitions: [
        { partition: position.partition, fetchOffset: position.offset, partitionMaxBytes: FETCH_BYTES, ...noEpochs },
      ],
    }));
    this.busyBrokers.add(node);
    try {
      const limits = { maxBytes: FETCH_BYTES, maxWaitTime: FETCH_WAIT_MS };
      const { responses } = await this.consumer.fetch({ node, topics, connectionPool: this.pool, ...limits });
      this.failures = 0;
      for (const { topicId, partitions } of responses) {
        for (const { partitionIndex, records } of partitions) {
          const from = byId.get(`${topicId} ${partitionIndex}`);
          // A new leader may have answered for it meanwhile.
          if (from !== undefined && this.positions.get(partitionName(from)) === from) this.keep(from, records ?? []);
        }
      }
    } catch (error) {
      this.consumer.clearMetadata();
      if (findErrorBy(error as Error, 'apiId', 'OFFSET_OUT_OF_RANGE')) this.isStale = true;
      else if (++this.failures >= MAX_FAILURES) this.failure = error;
    } finally {
      this.busyBrokers.delete(node);
      this.onChange();
    }
  }

  private keep(from: Position, batches: readonly Fetched['batch'][]): void {
    for (const batch of batches) {
      if (skipOf(batch) === Skip.LEFT_FOR_LATER) return;
      if (offsetAfter(batch) <= from.offset) continue;
      this.waiting.push({ from, batch });
      this.positions.set(partitionName(from), { ...from, offset: offsetAfter(batch) });
    }
  }
}
