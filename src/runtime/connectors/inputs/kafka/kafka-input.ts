import { connectionOptionsOf, describeKafkaError } from './connection';
import { Member } from './member';
import { recordsIn } from './records';
import type { KafkaSettings } from '../../../../contract/inputs/kafka';
import type { Input, InputBatch } from '../../../../engine/ports';
import type { InputHost } from '../../host';

/** Reads topics as a member of a consumer group. Each connection is a new member, as the client's failures last. */
export class KafkaInput implements Input {
  private member?: Member;
  private hasJoined = false;

  constructor(
    private readonly settings: KafkaSettings,
    private readonly host: InputHost,
  ) {}

  public async connect(): Promise<void> {
    const { settings, host } = this;
    this.member = new Member(settings, connectionOptionsOf(settings, host), host.log);
    await this.member.join(!settings.fromBeginning && !this.hasJoined).catch(explain);
    this.hasJoined = true;
  }

  public async read(stopping: AbortSignal): Promise<InputBatch> {
    const taken = await this.member!.take(stopping).catch(explain);
    return {
      records: taken?.batches.flatMap((fetched) => recordsIn(this.host, fetched)) ?? [],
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
}

function explain(error: unknown): never {
  throw new Error(describeKafkaError(error));
}
