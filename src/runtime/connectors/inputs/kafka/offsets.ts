import { type Consumer, FetchIsolationLevels, ListOffsetTimestamps } from '@platformatic/kafka';
import type { Logger } from '../../../shared/handler';

/** The offset of the next record of a partition. */
export interface Position {
  readonly topic: string;
  readonly partition: number;
  readonly offset: bigint;
}

/** What Kafka gives for a partition on which the group has committed nothing. */
const NONE = -1n;

/** The offsets of a consumer group, on all partitions of its topics. */
export class GroupOffsets {
  constructor(
    private readonly consumer: Consumer,
    private readonly topics: readonly string[],
    private readonly log: Logger,
  ) {}

  /** @param withdrawn The client repeats a commit once it has joined again, when another member may have read on. */
  public async commit(positions: readonly Position[], withdrawn?: AbortSignal): Promise<void> {
    const offsets = positions.map((position) => ({ ...position, leaderEpoch: -1 }));
    const withdraw = (): void => void (offsets.length = 0);
    withdrawn?.addEventListener('abort', withdraw);
    await this.consumer.commit({ offsets }).finally(() => withdrawn?.removeEventListener('abort', withdraw));
  }

  /** That of the whole group. It ends where an open transaction starts. */
  public async lag(): Promise<number> {
    const ends = await this.list(ListOffsetTimestamps.LATEST, FetchIsolationLevels.READ_COMMITTED);
    const committed = await this.committed(ends);
    const behind = [...ends].flatMap(([topic, offsets]) =>
      offsets.map((end, partition) => {
        const offset = committed.get(topic)![partition];
        return offset === NONE ? 0 : Math.max(0, Number(end - offset));
      }),
    );
    return behind.reduce((sum, count) => sum + count, 0);
  }

  /**
   * Where the reading of each partition goes on.
   *
   * @param skipsOld Whether a topic that is new to the group starts at its end.
   */
  public async resume(skipsOld: boolean): Promise<Position[]> {
    const starts = await this.list(ListOffsetTimestamps.EARLIEST);
    const committed = await this.committed(starts);
    const ends = await this.list(ListOffsetTimestamps.LATEST);
    const positions: Position[] = [];
    const firsts: Position[] = [];
    for (const [topic, offsets] of starts) {
      // A partition that was added to a topic holds only records that nobody has read.
      const isNewTopic = committed.get(topic)!.every((offset) => offset === NONE);
      if (isNewTopic) this.log.info('The group has no offsets', { topic, startsAt: skipsOld ? 'end' : 'beginning' });
      offsets.forEach((start, partition) => {
        const [known, end] = [committed.get(topic)![partition], ends.get(topic)![partition]];
        const wanted = known !== NONE ? known : isNewTopic && skipsOld ? end : start;
        const offset = wanted < start ? start : wanted > end ? end : wanted;
        positions.push({ topic, partition, offset });
        if (offset !== known) firsts.push({ topic, partition, offset });
        if (offset !== wanted) {
          const fields = { topic, partition, committed: String(known), goesOnAt: String(offset) };
          this.log.warn("Kafka no longer has the records at the group's offset", fields);
        }
      });
    }
    // Otherwise a restart before the first record would start at a later end, and skip what came between.
    if (firsts.length > 0) await this.commit(firsts);
    return positions;
  }

  private list(
    timestamp: bigint,
    isolationLevel: number = FetchIsolationLevels.READ_UNCOMMITTED,
  ): Promise<Map<string, bigint[]>> {
    return this.consumer.listOffsets({ topics: [...this.topics], timestamp, isolationLevel });
  }

  private committed(partitionsOf: ReadonlyMap<string, readonly bigint[]>): Promise<Map<string, bigint[]>> {
    const topics = [...partitionsOf].map(([topic, offsets]) => ({ topic, partitions: [...offsets.keys()] }));
    return this.consumer.listCommittedOffsets({ topics });
  }
}
