import { SecretValue } from 'cdk8s-plus-27';
import { Kind } from '../../../contract/kinds';
import { KAFKA_TOPIC } from '../../../rules/names';
import { Checker } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { refusePlainLogin } from '../../core/checks/plaintext';
import { bindDestination } from '../../core/destination';
import { checkBootstrapServers } from '../../core/events/broker-class';
import { resolveDelivery } from '../../core/events/delivery';
import { localName, namespaceOf } from '../../core/objects/references';
import { createTriggerObject } from '../../core/objects/trigger-object';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { bindDelivery } from '../delivery';
import { checkFailuresAreKept } from '../failures';
import { GITOPS_KEEP } from '../gitops-keep';
import { requireKnative } from '../require-knative';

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
   * Knative reads the mechanism only from a Secret.
   *
   * @default - PLAIN
   */
  readonly mechanism?: SecretValue;
}

/**
 * How to encrypt the connection to Kafka. All values are PEM.
 */
export interface KafkaTlsOptions {
  /**
   * The certificate of the authority that signed the servers' certificates.
   *
   * @default - the public authorities
   */
  readonly caCert?: SecretValue;

  /**
   * The client's certificate. Needs `key`.
   *
   * @default - none
   */
  readonly cert?: SecretValue;

  /**
   * The client's private key, in PKCS #8. Needs `cert`.
   *
   * @default - none
   */
  readonly key?: SecretValue;
}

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
   * With `sasl`, `{}` is enough for a server with a publicly signed certificate. Without `sasl`, you must give `cert`
   * and `key`.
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
}

export class KafkaSource implements ISource {
  constructor(private readonly options: KafkaSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const { scope } = context;
    requireKnative(scope, 'Source.kafka');
    const check = new Checker(scope);
    const options = checkOptions(check, 'KafkaSourceOptions', this.options);
    const sender = { scope, namespace: namespaceOf(scope) };
    const target = bindDestination(sender, 'target', context.target);
    const topics = check.nonEmpty('topics', options.topics, 'topic');
    topics.forEach((topic) =>
      check.matches('topics', topic, KAFKA_TOPIC, 'a list of names made of letters, digits, ".", "_" and "-"'),
    );
    const servers = checkBootstrapServers(check, options.bootstrapServers);
    const policy = resolveDelivery(check, context.delivery);
    const delivery = bindDelivery(sender, policy, {});
    checkFailuresAreKept(check, policy, { target, deadLetter: delivery.deadLetter });

    const object = createTriggerObject(context, {
      // The stored version: every release serves it, and with no conversion webhook in between.
      ...Kind.KAFKA_SOURCE,
      annotations: GITOPS_KEEP,
      spec: {
        bootstrapServers: [...servers],
        topics: [...topics],
        consumerGroup: checkConsumerGroup(context, options.consumerGroup),
        consumers: check.integer('consumers', options.consumers, { min: 0 }),
        initialOffset: options.fromBeginning ? 'earliest' : 'latest',
        ordering: options.ordered === false ? 'unordered' : 'ordered',
        net: renderNet(check, options, sender.namespace),
        sink: target?.spec,
        delivery: delivery.spec,
      },
    });
    // At synth, as a patch may add what is missing.
    if (options.tls ?? options.sasl) {
      check.atSynth(() => checkNet(check, object.toJson().spec.net, servers, options.allowPlaintext));
    }
    return { description: 'Source.kafka', supportsDelivery: true };
  }
}

/** A group that followed the trigger's name would lose its offsets in a rename, and be shared between clusters. */
function checkConsumerGroup({ scope, name }: SourceContext, group: string | undefined): string | undefined {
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
  return group;
}

interface Net {
  readonly sasl?: { readonly enable?: boolean };
  readonly tls?: { readonly enable?: boolean; readonly cert?: object; readonly key?: object };
}

function checkNet(
  check: Checker,
  { sasl, tls }: Net = {},
  servers: readonly string[],
  allowPlaintext: boolean | undefined,
): void {
  if (sasl?.enable && !tls?.enable) {
    const fix = "Add `tls: {}`, with a `caCert` if the servers' certificates are not publicly signed";
    refusePlainLogin(check, { servers, allowPlaintext, cause: '`sasl` is set without `tls`', fix });
  } else if (tls?.enable && !sasl?.enable && !tls.cert && !tls.key) {
    // A source has no way to set the `user.skip` that eventing-kafka-broker's security/secret.go asks for.
    check.fail(
      "`tls` has no client certificate and there is no `sasl`, so Knative's Kafka source would never connect. " +
        'Add `sasl`, or `tls.cert` and `tls.key`.',
    );
  }
}

function renderNet(
  check: Checker,
  { sasl, tls }: KafkaSourceOptions,
  namespace: string | undefined,
): object | undefined {
  const required = (prop: string, value: SecretValue | undefined): object | undefined => {
    if (typeof value?.key !== 'string') {
      // The value is not shown, as it may be the password itself.
      check.fail(`\`${prop}\` must name a key of a Secret, as in { secret, key: "password" }.`);
      return undefined;
    }
    return { secretKeyRef: { name: localName(check, `${prop}.secret`, value.secret, namespace), key: value.key } };
  };
  const optional = (prop: string, value: SecretValue | undefined): object | undefined =>
    value === undefined ? undefined : required(prop, value);
  if ((tls?.cert === undefined) !== (tls?.key === undefined)) {
    check.fail('`tls` has only one of `cert` and `key`. Give both, or neither.');
  }
  return (
    (sasl ?? tls) && {
      sasl: sasl && {
        enable: true,
        user: required('sasl.user', sasl.user),
        password: required('sasl.password', sasl.password),
        type: optional('sasl.mechanism', sasl.mechanism),
      },
      tls: tls && {
        enable: true,
        caCert: optional('tls.caCert', tls.caCert),
        cert: optional('tls.cert', tls.cert),
        key: optional('tls.key', tls.key),
      },
    }
  );
}
