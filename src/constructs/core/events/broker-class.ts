import { ISecret, Secret } from 'cdk8s-plus-27';
import { checkTopic, KafkaTopicOptions } from './channel-class';
import { IJetStream, JetStreamChoice } from './event-backend';
import { Checker } from '../checks/checker';
import { checkOptions } from '../checks/options';
import { refusePlainLogin } from '../checks/plaintext';
import { StringMap } from '../objects/metadata';
import { localName } from '../objects/references';

/**
 * Options for `BrokerClass.kafka`.
 */
export interface KafkaBrokerOptions extends KafkaTopicOptions {
  /**
   * The Kafka cluster's addresses, each as `host:port`.
   */
  readonly bootstrapServers: string[];

  /**
   * A Secret with the keys that Knative's Kafka broker reads, such as `protocol`, `user` and `password`.
   * For the protocol `SSL` with no client certificate, it also needs `user.skip: "true"`.
   *
   * @default - no authentication and no TLS
   */
  readonly authSecret?: ISecret;

  /**
   * Whether an `authSecret` of this app may have the protocol `SASL_PLAINTEXT`, as when a service mesh encrypts the
   * connection.
   *
   * @default false
   */
  readonly allowPlaintext?: boolean;
}

interface BrokerImplementation {
  readonly className: string;
  /** The Service, in Knative Eventing's namespace, that takes events for every broker of the class. */
  readonly ingress: string;
  readonly config?: (check: Checker, namespace: string | undefined) => StringMap;
}

const CHANNEL_BASED = { className: 'MTChannelBasedBroker', ingress: 'broker-ingress' };

/**
 * What runs a broker and keeps its events. The class also decides the broker's address.
 *
 * Knative cannot change the class of an existing broker.
 */
export class BrokerClass {
  /**
   * Uses Knative's channel-based broker, on the kind of channel that the cluster gives to brokers.
   */
  public static readonly CHANNEL_BASED = new BrokerClass(CHANNEL_BASED);

  /**
   * Uses Knative's channel-based broker on an in-memory channel. A restart of Knative's dispatcher loses events.
   */
  public static readonly IN_MEMORY = new BrokerClass({
    ...CHANNEL_BASED,
    config: () => ({ 'channel-template-spec': 'apiVersion: messaging.knative.dev/v1\nkind: InMemoryChannel\n' }),
  });

  /**
   * Keeps events in a Kafka topic. Needs Knative's Kafka broker.
   */
  public static kafka(options: KafkaBrokerOptions): BrokerClass {
    return new BrokerClass({
      className: 'Kafka',
      ingress: 'kafka-broker-ingress',
      config: (check, namespace) => {
        const { partitions, replicationFactor } = checkTopic(check, checkOptions(check, 'KafkaBrokerOptions', options));
        const servers = checkBootstrapServers(check, options.bootstrapServers);
        check.atSynth(() => checkProtocol(check, servers, options));
        return {
          'bootstrap.servers': servers.join(','),
          'default.topic.partitions': String(partitions),
          'default.topic.replication.factor': String(replicationFactor),
          ...(options.authSecret && {
            'auth.secret.ref.name': localName(check, 'authSecret', options.authSecret, namespace),
          }),
        };
      },
    });
  }

  /**
   * Keeps events on disk, in streams on a NATS server. Needs no Knative.
   *
   * @param server The server to use. Without one, it is that of the cluster's `eventing`, or else the chart's own.
   * @see /docs/queues.md
   */
  public static jetStream(server?: IJetStream): BrokerClass {
    return new BrokerClass(CHANNEL_BASED, { factory: 'BrokerClass.jetStream()', server });
  }

  /** @internal */
  public readonly _implementation: BrokerImplementation;

  private constructor(
    implementation: BrokerImplementation,
    private readonly choice?: JetStreamChoice,
  ) {
    this._implementation = implementation;
  }

  /** @internal */
  public _jetStream(): JetStreamChoice | undefined {
    return this.choice;
  }
}

/** Synth can read the protocol only from a Secret that the app creates. */
function checkProtocol(
  check: Checker,
  servers: readonly string[],
  { authSecret, allowPlaintext }: KafkaBrokerOptions,
): void {
  if ((authSecret as Partial<Secret> | undefined)?.getStringData?.('protocol') !== 'SASL_PLAINTEXT') return;
  const cause = '`authSecret` has the protocol SASL_PLAINTEXT';
  refusePlainLogin(check, { servers, allowPlaintext, cause, fix: 'Use SASL_SSL' });
}

export function checkBootstrapServers(check: Checker, servers: string[]): readonly string[] {
  const listed = check.nonEmpty('bootstrapServers', servers, 'host:port');
  for (const server of listed) {
    check.matches(
      'bootstrapServers',
      server,
      /^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i,
      'a list of addresses such as "kafka.example.com:9092"',
    );
  }
  return listed;
}
