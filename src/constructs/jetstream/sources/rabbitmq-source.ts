import { SecretValue } from 'cdk8s-plus-27';
import {
  RABBITMQ_EVENT_TYPE,
  RabbitMqSecret,
  RabbitMqSettings,
  rabbitMqSource,
} from '../../../contract/inputs/rabbitmq';
import { AMQP_QUEUE } from '../../../rules/names';
import { Checker, show } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { checkClientTls, ClientTlsOptions } from '../../core/client-tls';
import { namespaceOf, secretKeyOf } from '../../core/objects/references';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { addInput } from '../add-input';
import { SourceSecret } from '../connector';

/**
 * Options for `Source.rabbitMq`.
 */
export interface RabbitMqSourceOptions {
  /**
   * The key of a Secret that holds a URL such as `amqps://USER:PASSWORD@HOST:5671/VHOST`.
   */
  readonly url: SecretValue;

  /**
   * The classic or quorum queue to read. This app does not declare it.
   */
  readonly queue: string;

  /**
   * The certificates for an `amqps://` URL. With a client's certificate and no user in the URL, that signs in.
   *
   * @default - the public authorities, and no client's certificate
   */
  readonly tls?: ClientTlsOptions;

  /**
   * The media type of a message that names none, such as `text/plain`.
   *
   * @default - none, so a handler gets JSON parsed and anything else as bytes
   */
  readonly contentType?: string;

  /**
   * Whether the URL may start with `amqp://`, as when a service mesh encrypts the connection.
   *
   * @default false
   */
  readonly allowPlaintext?: boolean;
}

export class RabbitMqSource implements ISource {
  constructor(private readonly options: RabbitMqSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const { scope } = context;
    const check = new Checker(scope);
    const options = checkOptions(check, 'RabbitMqSourceOptions', this.options);
    const { tls, allowPlaintext, contentType } = options;
    const queue = checkQueue(check, options.queue);
    const url = secretKeyOf(check, 'url', options.url, namespaceOf(scope));
    checkClientTls(check, tls);
    const settings: RabbitMqSettings = { queue, needsTls: tls && true, allowPlaintext };
    const secrets: Record<RabbitMqSecret, SourceSecret> = {
      url: { prop: 'url', value: url && options.url },
      ca: { prop: 'tls.caCert', value: tls?.caCert },
      cert: { prop: 'tls.cert', value: tls?.cert },
      key: { prop: 'tls.key', value: tls?.key },
    };
    return addInput(context, {
      factory: 'Source.rabbitMq',
      kind: 'rabbitmq',
      label: queue,
      identity: [queue],
      settings,
      secrets,
      contentType,
      // Two consumers would store the queue's messages out of their order.
      isExclusive: true,
      // A run of 1 MiB messages may come while 512 are taken ahead.
      memoryMiB: 768,
      sample: { type: RABBITMQ_EVENT_TYPE, source: rabbitMqSource(queue) },
    }).config;
  }
}

function checkQueue(check: Checker, queue: string): string {
  if (typeof queue === 'string' && AMQP_QUEUE.test(queue)) return queue;
  check.fail(`\`queue\` is ${show(queue)}, but must be a queue's name of 1 to 255 bytes, with no control characters.`);
  return '';
}
