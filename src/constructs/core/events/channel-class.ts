import { Duration } from 'cdk8s';
import { IJetStream, JetStreamChoice, KafkaDispatcher } from './event-backend';
import { isoDuration } from '../../../rules/durations';
import { Checker } from '../checks/checker';
import { checkOptions } from '../checks/options';

/**
 * The Kafka topic behind a channel or broker.
 */
export interface KafkaTopicOptions {
  /**
   * How many partitions the topic has, 1 or more. Knative cannot change this later.
   *
   * A channel delivers each partition in order, so an event that is being retried holds up those behind it.
   *
   * @default 1
   */
  readonly partitions?: number;

  /**
   * How many Kafka servers keep each event, from 1 to 32767. With 1, the loss of one disk loses events. 3 is usual.
   */
  readonly replicationFactor: number;
}

/**
 * Options for `ChannelClass.kafka`.
 */
export interface KafkaChannelOptions extends KafkaTopicOptions {
  /**
   * How long the topic keeps an event, from 1 second to 3,000 days.
   *
   * @default Duration.days(7)
   */
  readonly retention?: Duration;
}

/**
 * What keeps a channel's events.
 *
 * Knative cannot change the class of an existing channel.
 */
export class ChannelClass {
  /**
   * Keeps events in the memory of Knative's dispatcher. It needs no set-up, but a restart loses events.
   */
  public static readonly IN_MEMORY = new ChannelClass(undefined);

  /**
   * Keeps events in a Kafka topic. Needs Knative's KafkaChannel, 1.18 or later.
   */
  public static kafka(options: KafkaChannelOptions): ChannelClass {
    return new ChannelClass(options ?? {});
  }

  /**
   * Keeps events on disk, in streams on a NATS server. Needs no Knative.
   *
   * @param server The server to use. Without one, it is that of the cluster's `eventing`, or else the chart's own.
   * @see /docs/queues.md
   */
  public static jetStream(server?: IJetStream): ChannelClass {
    return new ChannelClass(undefined, { factory: 'ChannelClass.jetStream()', server });
  }

  private constructor(
    private readonly topic: KafkaChannelOptions | undefined,
    private readonly choice?: JetStreamChoice,
  ) {}

  /** @internal */
  public _jetStream(): JetStreamChoice | undefined {
    return this.choice;
  }

  /** @internal */
  public get _dispatcher(): KafkaDispatcher | undefined {
    return this.topic && { isOneQueue: (this.topic.partitions ?? 1) === 1 };
  }

  /** @internal */
  public _template(check: Checker): object {
    const apiVersion = 'messaging.knative.dev/v1';
    if (this.topic === undefined) {
      return { apiVersion, kind: 'InMemoryChannel' };
    }
    const { partitions, replicationFactor } = checkTopic(check, checkOptions(check, 'KafkaChannelOptions', this.topic));
    const retention = check.seconds('retention', this.topic.retention, { min: 1, max: 3000 * 86_400 }) ?? 7 * 86_400;
    return {
      apiVersion,
      kind: 'KafkaChannel',
      spec: { numPartitions: partitions, replicationFactor, retentionDuration: isoDuration(retention * 1000) },
    };
  }
}

export function checkTopic(check: Checker, options: KafkaTopicOptions): Required<KafkaTopicOptions> {
  if (options.replicationFactor === undefined) {
    check.fail(
      '`replicationFactor` is missing. It is how many Kafka servers keep each event, and 3 is usual. ' +
        'To keep a topic that was created without it, set `replicationFactor: 1`.',
    );
  }
  return {
    partitions: check.integer('partitions', options.partitions ?? 1, { min: 1 }),
    replicationFactor: check.integer('replicationFactor', options.replicationFactor, { min: 1, max: 32_767 }),
  };
}
