import { connectionOptionsOf, describeKafkaError } from './connection';
import { Member } from './member';
import { recordsIn } from './records';
import type { KafkaSettings } from '../../../../contract/inputs/kafka';
import type { Input, InputBatch } from '../../../../engine/ports';
import type { InputHost } from '../../host';

/** In the source's state, once the group has had offsets. Kafka drops those of a group that stays empty for a week. */
const STARTED = 'started';

/** Reads topics as a member of a consumer group. Each connection is a new member, as the client's failures last. */
export class KafkaInput implements Input {
  private member?: Member;
  private hasJoined = false;
  private isStartStored = false;

  constructor(
    private readonly settings: KafkaSettings,
    private readonly host: InputHost,
  ) {}

  public async connect(): Promise<void> {
    const { settings, host } = this;
    this.member = new Member(settings, connectionOptionsOf(settings, host), host.log);
    await this.member.join(() => this.skipsOld()).catch(explain);
    this.hasJoined = true;
  }

  public async read(stopping: AbortSignal): Promise<InputBatch> {
    if (!this.isStartStored) {
      const acknowledge = async (): Promise<void> => void (this.isStartStored = true);
      return { records: [], changes: new Map([[STARTED, Buffer.from('true')]]), acknowledge };
    }
    const taken = await this.member!.take(stopping).catch(explain);
    return {
      records: taken?.batches.flatMap((fetched) => recordsIn(this.host, fetched)) ?? [],
      withdrawn: taken?.withdrawn,
      acknowledge: async () => taken?.commit().catch(explain),
    };
  }

  public async lag(): Promise<number | undefined> {
    return this.member?.offsets.lag();
  }

  public async close(): Promise<void> {
    const { member } = this;
    this.member = undefined;
    await member?.leave();
  }

  /** Only a source's first start may skip records. Later, a topic with no offsets has lost them. */
  private async skipsOld(): Promise<boolean> {
    if (this.hasJoined) return false;
    this.isStartStored = (await this.host.loadState()).has(STARTED);
    return !this.isStartStored && !this.settings.fromBeginning;
  }
}

function explain(error: unknown): never {
  throw new Error(describeKafkaError(error));
}
