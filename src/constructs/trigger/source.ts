import { Cron } from 'cdk8s';
import { BrokerSource, BrokerSourceOptions } from './broker-source';
import { ChannelSource } from './channel-source';
import { chooseSource } from './choose-source';
import { HttpSource, HttpSourceOptions } from './http/http-source';
import { bindKnativeSink, KnativeSink } from './own-source';
import { RolloutSource } from './rollout/rollout-source';
import { ScheduleOptions, ScheduleSource } from './schedule-source';
import { IJetStream } from '../core/events/event-backend';
import { KafkaSourceOptions } from '../core/events/kafka-options';
import { TimerOptions } from '../core/events/timer';
import { ISource, SourceContext } from '../core/source';
import { KubernetesSourceOptions } from '../core/watches/watch';
import { IBroker } from '../eventing/broker';
import { IChannel } from '../eventing/channel';
import { NatsSource, NatsSourceOptions } from '../jetstream/nats-source';
import { Bucket } from '../jetstream/sources/bucket/bucket';
import { BucketSource, BucketSourceOptions } from '../jetstream/sources/bucket-source';
import { KafkaSource } from '../jetstream/sources/kafka-source';
import { KubernetesSource } from '../jetstream/sources/kubernetes-source';
import { RabbitMqSource, RabbitMqSourceOptions } from '../jetstream/sources/rabbitmq-source';
import { SqsSource, SqsSourceOptions } from '../jetstream/sources/sqs-source';
import { KnativeKafkaSource } from '../knative/sources/kafka-source';
import { KnativeKubernetesSource } from '../knative/sources/kubernetes-source';
import { PingSource } from '../knative/sources/ping-source';

/**
 * The built-in sources of a `Trigger`.
 *
 * @see /docs/triggers.md
 * @example
 * new Trigger(chart, 'api', { source: Source.http({ host: 'shop.example.com', path: '/checkout' }), target: checkout });
 */
export class Source {
  /**
   * Calls the target for requests from outside the cluster, through an Ingress or HTTPRoute.
   *
   * Anyone can call the route, unless you set `auth`.
   */
  public static http(options: HttpSourceOptions): ISource {
    return new HttpSource(options ?? {});
  }

  /**
   * Calls the target on a cron schedule, with a CronJob. Needs no Knative.
   *
   * @param schedule Five cron fields, such as `0 2 * * *`, or a macro such as `@daily`.
   */
  public static schedule(schedule: string | Cron, options: ScheduleOptions = {}): ISource {
    return new ScheduleSource(schedule, options);
  }

  /**
   * Calls the target on a cron schedule, without starting a pod for each run. Needs Knative Eventing.
   *
   * @param schedule Five cron fields, six with the seconds first, or a macro such as `@daily`.
   */
  public static ping(schedule: string | Cron, options: TimerOptions = {}): ISource {
    return new PingSource(schedule, options);
  }

  /**
   * Runs a `JobFunction`, such as a migration, in each apply that changes something: after the configuration is
   * written, and before any workload changes. If it fails, nothing rolls out.
   *
   * What the job depends on through `node.addDependency()`, such as a database, is ready before it starts.
   *
   * @see /docs/rollout-jobs.md
   * @example
   * const migrate = new JobFunction(chart, 'migrate', { code, runtime });
   * new Trigger(chart, 'schema', { source: Source.beforeRollout(), target: migrate });
   */
  public static beforeRollout(): ISource {
    return new RolloutSource('before');
  }

  /**
   * Runs a `JobFunction`, such as a smoke test, in each apply that changes something, once all is ready.
   * If it fails, the release is rolled back.
   *
   * @see /docs/rollout-jobs.md
   * @example
   * const smoke = new JobFunction(chart, 'smoke', { code, runtime, env: { CHECKOUT_URL: checkout.url } });
   * new Trigger(chart, 'verify', { source: Source.afterRollout(), target: smoke });
   */
  public static afterRollout(): ISource {
    return new RolloutSource('after');
  }

  /**
   * Calls the target for every event of a channel.
   */
  public static channel(channel: IChannel): ISource {
    return new ChannelSource(channel, arguments.length > 1);
  }

  /**
   * Calls the target for each event of a broker that passes a filter.
   */
  public static broker(broker: IBroker, options: BrokerSourceOptions = {}): ISource {
    return new BrokerSource(broker, options);
  }

  /**
   * Calls the target for each record of some Kafka topics. On JetStream it needs nothing installed.
   *
   * @see /docs/sources.md
   */
  public static kafka(options: KafkaSourceOptions): ISource {
    return chooseSource('Source.kafka', new KnativeKafkaSource(options ?? {}), new KafkaSource(options ?? {}));
  }

  /**
   * Calls the target for each message of a NATS stream that something else fills. Needs no Knative.
   *
   * @see /docs/sources.md
   */
  public static nats(server: IJetStream, options: NatsSourceOptions): ISource {
    return new NatsSource(server, options);
  }

  /**
   * Calls the target for each message of an SQS queue, standard or FIFO.
   *
   * @see /docs/sources.md
   */
  public static sqs(options: SqsSourceOptions): ISource {
    return new SqsSource(options ?? {});
  }

  /**
   * Calls the target for each message of a RabbitMQ queue.
   *
   * @see /docs/sources.md
   */
  public static rabbitMq(options: RabbitMqSourceOptions): ISource {
    return new RabbitMqSource(options ?? {});
  }

  /**
   * Calls the target for each new object of a bucket. A `JobFunction` gets the object as a file. Needs no Knative.
   *
   * @see /docs/buckets.md
   */
  public static bucket(bucket: Bucket, options: BucketSourceOptions = {}): ISource {
    return new BucketSource(bucket, options);
  }

  /**
   * Calls the target when a Kubernetes object is created, changed or deleted. The cluster's `eventing` says what runs it.
   *
   * It gets only the permissions that it needs to watch those objects.
   *
   * @see /docs/sources.md
   */
  public static kubernetes(options: KubernetesSourceOptions): ISource {
    return chooseSource(
      'Source.kubernetes',
      new KnativeKubernetesSource(options ?? {}),
      new KubernetesSource(options ?? {}),
    );
  }

  /**
   * Binds a trigger's target and `delivery`, for a source of your own that follows Knative's conventions.
   *
   * @see /docs/triggers.md
   */
  public static bindKnativeSink(context: SourceContext): KnativeSink {
    return bindKnativeSink(context);
  }

  private constructor() {}
}
