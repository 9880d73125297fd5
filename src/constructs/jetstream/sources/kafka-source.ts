import {
  KAFKA_EVENT_TYPE,
  kafkaEventSource,
  KafkaSecret,
  KafkaSettings,
  PARTITION_ATTRIBUTE,
} from '../../../contract/inputs/kafka';
import { Checker } from '../../core/checks/checker';
import { checkKafkaOptions, KafkaSourceOptions, refuseSaslWithoutTls } from '../../core/events/kafka-options';
import { namespaceOf } from '../../core/objects/references';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { addInput } from '../add-input';
import { SourceSecret } from '../connector';

export class KafkaSource implements ISource {
  constructor(private readonly options: KafkaSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const { scope, name } = context;
    const options = checkKafkaOptions(context, this.options);
    const { bootstrapServers, consumerGroup, fromBeginning, sasl, tls } = options;
    if (sasl && !tls) refuseSaslWithoutTls(new Checker(scope), options);

    const topics = [...new Set(options.topics)].sort();
    const settings: KafkaSettings = { bootstrapServers, topics, consumerGroup, fromBeginning, usesTls: Boolean(tls) };
    const secrets: Record<KafkaSecret, SourceSecret> = {
      user: { prop: 'sasl.user', value: sasl?.user },
      password: { prop: 'sasl.password', value: sasl?.password },
      mechanism: { prop: 'sasl.mechanism', value: sasl?.mechanism },
      ca: { prop: 'tls.caCert', value: tls?.caCert },
      cert: { prop: 'tls.cert', value: tls?.cert },
      key: { prop: 'tls.key', value: tls?.key },
    };
    const [topic] = topics;
    return addInput(context, {
      factory: 'Source.kafka',
      kind: 'kafka',
      label: topics.join(', '),
      identity: [consumerGroup, topics],
      settings,
      secrets,
      contentType: options.contentType,
      replicas: options.consumers,
      memoryMiB: 512,
      orderBy: options.ordered === false ? undefined : PARTITION_ATTRIBUTE,
      sample: {
        type: KAFKA_EVENT_TYPE,
        source: kafkaEventSource(namespaceOf(scope) ?? 'default', name, topic),
        [PARTITION_ATTRIBUTE]: `${topic}-0`,
        knativekafkapartition: '0',
      },
    }).config;
  }
}
