import { SecretValue } from 'cdk8s-plus-27';
import { Kind } from '../../../contract/kinds';
import { Checker } from '../../core/checks/checker';
import { bindDestination } from '../../core/destination';
import { resolveDelivery } from '../../core/events/delivery';
import { checkKafkaOptions, KafkaSourceOptions, refuseSaslWithoutTls } from '../../core/events/kafka-options';
import { namespaceOf, secretKeyOf } from '../../core/objects/references';
import { createTriggerObject } from '../../core/objects/trigger-object';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { bindDelivery } from '../delivery';
import { checkFailuresAreKept } from '../failures';
import { GITOPS_KEEP } from '../gitops-keep';

export class KnativeKafkaSource implements ISource {
  constructor(private readonly options: KafkaSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const { scope } = context;
    const check = new Checker(scope);
    const options = checkKafkaOptions(context, this.options);
    if (options.contentType !== undefined) {
      check.fail("Knative's Kafka source has no `contentType`. Remove it, or choose Eventing.jetStream().");
    }
    const sender = { scope, namespace: namespaceOf(scope) };
    const target = bindDestination(sender, 'target', context.target);
    const policy = resolveDelivery(check, context.delivery);
    const delivery = bindDelivery(sender, policy, {});
    checkFailuresAreKept(check, policy, { target, deadLetter: delivery.deadLetter });

    const object = createTriggerObject(context, {
      // The stored version: every release serves it, and with no conversion webhook in between.
      ...Kind.KAFKA_SOURCE,
      annotations: GITOPS_KEEP,
      spec: {
        bootstrapServers: options.bootstrapServers,
        topics: options.topics,
        consumerGroup: options.consumerGroup,
        consumers: options.consumers,
        initialOffset: options.fromBeginning ? 'earliest' : 'latest',
        ordering: options.ordered === false ? 'unordered' : 'ordered',
        net: renderNet(check, options, sender.namespace),
        sink: target?.spec,
        delivery: delivery.spec,
      },
    });
    // At synth, as a patch may add what is missing.
    if (options.tls ?? options.sasl) {
      check.atSynth(() => checkNet(check, object.toJson().spec.net, options));
    }
    return { description: 'Source.kafka', supportsDelivery: true };
  }
}

interface Net {
  readonly sasl?: { readonly enable?: boolean };
  readonly tls?: { readonly enable?: boolean; readonly cert?: object; readonly key?: object };
}

function checkNet(check: Checker, { sasl, tls }: Net = {}, options: KafkaSourceOptions): void {
  if (sasl?.enable && !tls?.enable) {
    refuseSaslWithoutTls(check, options);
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
  const reference = (prop: string, value: SecretValue | undefined): object | undefined =>
    value === undefined ? undefined : { secretKeyRef: secretKeyOf(check, prop, value, namespace) };
  return (
    (sasl ?? tls) && {
      sasl: sasl && {
        enable: true,
        user: reference('sasl.user', sasl.user),
        password: reference('sasl.password', sasl.password),
        type: reference('sasl.mechanism', sasl.mechanism),
      },
      tls: tls && {
        enable: true,
        caCert: reference('tls.caCert', tls.caCert),
        cert: reference('tls.cert', tls.cert),
        key: reference('tls.key', tls.key),
      },
    }
  );
}
