import { SecretValue } from 'cdk8s-plus-27';
import { checkBootstrapServers } from './broker-class';
import { KAFKA_TOPIC } from '../../../rules/names';
import { Checker } from '../checks/checker';
import { checkOptions } from '../checks/options';
import { refusePlainLogin } from '../checks/plaintext';
import { checkClientTls, ClientTlsOptions } from '../client-tls';
import { namespaceOf, secretKeyOf } from '../objects/references';
import { SourceContext } from '../source';

/**
 * How to sign in to Kafka.
 */
export interface KafkaSaslOptions {
  /**
   * The user's name.
   */
  readonly user: SecretValue;

  /**
   * The user's password.
   */
  readonly password: SecretValue;

  /**
   * The key of a Secret that holds the SASL mechanism: `PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`.
   *
   * @default - PLAIN
   */
  readonly mechanism?: SecretValue;
}

/**
 * How to encrypt the connection to Kafka. Knative needs the `key` in PKCS #8.
 */
export interface KafkaTlsOptions extends ClientTlsOptions {}

/**
 * Options for `Source.kafka`.
 */
export interface KafkaSourceOptions {
  /**
   * The Kafka cluster's addresses, each as `host:port`.
   */
  readonly bootstrapServers: string[];

  /**
   * The topics to read.
   */
  readonly topics: string[];

  /**
   * The consumer group, which holds the offsets. Readers that share a group share its records, so give each
   * trigger and each cluster a group of its own.
   *
   * Knative cannot change the group of an existing source, and deletes the group when the source is deleted.
   * A switch to JetStream goes on from its offsets.
   */
  readonly consumerGroup: string;

  /**
   * Whether a new group starts with the oldest record rather than the next one.
   *
   * @default false
   */
  readonly fromBeginning?: boolean;

  /**
   * Whether each partition's records are delivered one at a time, in order.
   *
   * On JetStream, `delivery.orderBy: 'key'` keeps only each key in order, and so delivers more at once.
   *
   * @default true
   */
  readonly ordered?: boolean;

  /**
   * How many consumers share the partitions. 0 pauses the source.
   *
   * @default 1
   */
  readonly consumers?: number;

  /**
   * The SASL credentials to sign in with. Needs `tls`.
   *
   * @default - no authentication
   */
  readonly sasl?: KafkaSaslOptions;

  /**
   * Encrypts the connection with TLS.
   *
   * `{}` is enough for a server with a publicly signed certificate. Knative also needs `sasl`, or `cert` and `key`.
   *
   * @default - no encryption
   */
  readonly tls?: KafkaTlsOptions;

  /**
   * Whether `sasl` may go without `tls`, as when a service mesh encrypts the connection.
   *
   * @default false
   */
  readonly allowPlaintext?: boolean;

  /**
   * The content type of a record with no `content-type` header, such as `text/plain`. Only on JetStream.
   *
   * @default - none, so a handler gets JSON parsed, and other data as bytes
   */
  readonly contentType?: string;
}

/** Checks what both backends need of the options. */
export function checkKafkaOptions(context: SourceContext, given: KafkaSourceOptions): KafkaSourceOptions {
  const check = new Checker(context.scope);
  const options = checkOptions(check, 'KafkaSourceOptions', given);
  const { sasl, tls } = options;
  const topics = [...check.nonEmpty('topics', options.topics, 'topic')];
  for (const topic of topics) {
    check.matches('topics', topic, KAFKA_TOPIC, 'a list of names made of letters, digits, ".", "_" and "-"');
  }
  const bootstrapServers = [...checkBootstrapServers(check, options.bootstrapServers)];
  checkConsumerGroup(context, options.consumerGroup);
  checkClientTls(check, tls);
  for (const prop of sasl ? (['user', 'password'] as const) : []) {
    if (sasl![prop] === undefined) secretKeyOf(check, `sasl.${prop}`, undefined, undefined);
  }
  return { ...options, topics, bootstrapServers, consumers: check.integer('consumers', options.consumers, { min: 0 }) };
}

export function refuseSaslWithoutTls(check: Checker, { bootstrapServers, allowPlaintext }: KafkaSourceOptions): void {
  const fix = "Add `tls: {}`, with a `caCert` if the servers' certificates are not publicly signed";
  refusePlainLogin(check, { servers: bootstrapServers, allowPlaintext, cause: '`sasl` is set without `tls`', fix });
}

/** A group that followed the trigger's name would lose its offsets in a rename, and be shared between clusters. */
function checkConsumerGroup({ scope, name }: SourceContext, group: string | undefined): void {
  const check = new Checker(scope);
  if (group === undefined) {
    const derived = [namespaceOf(scope), name].filter((part) => part !== undefined).join('.');
    check.fail(
      '`consumerGroup` is missing. It holds the offsets, so name one that no other trigger or cluster uses. ' +
        `To keep the offsets of a source that was applied without it, set \`consumerGroup: '${derived}'\`.`,
    );
  } else {
    check.matches('consumerGroup', group, /^[\x21-\x7e]+$/, 'a name in ASCII with no spaces');
  }
}
