import { ISecret, IServiceAccount } from 'cdk8s-plus-27';
import { awsSecrets } from './aws-access';
import { GROUP_ATTRIBUTE, isFifo, SQS_EVENT_TYPE, SqsSettings } from '../../../contract/inputs/sqs';
import { AWS_REGION, parseQueueUrl } from '../../../rules/sqs';
import { Checker, show } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { refusePlainLogin } from '../../core/checks/plaintext';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { addInput } from '../add-input';

/**
 * Options for `Source.sqs`.
 */
export interface SqsSourceOptions {
  /**
   * The queue's URL. One that ends in `.fifo` is delivered in order within each message group.
   */
  readonly queueUrl: string;

  /**
   * The queue's region.
   *
   * @default - the one in `queueUrl`
   */
  readonly region?: string;

  /**
   * A Secret with the keys `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and maybe `AWS_SESSION_TOKEN`.
   *
   * @default - the pod's identity
   */
  readonly credentials?: ISecret;

  /**
   * The account of the pod that reads the queue. On EKS, give it a role in place of `credentials`.
   *
   * @default - a new one, named `TRIGGER-connector`
   */
  readonly serviceAccount?: IServiceAccount;

  /**
   * The media type of the messages, such as `text/plain`.
   *
   * @default - none, so a handler gets JSON parsed and anything else as bytes
   */
  readonly contentType?: string;

  /**
   * Whether `queueUrl` may start with `http://`, as when a service mesh encrypts the connection.
   *
   * @default false
   */
  readonly allowPlaintext?: boolean;
}

export class SqsSource implements ISource {
  constructor(private readonly options: SqsSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const check = new Checker(context.scope);
    const options = checkOptions(check, 'SqsSourceOptions', this.options);
    const settings = resolveQueue(check, options);
    const { queueUrl } = settings;
    return addInput(context, {
      factory: 'Source.sqs',
      kind: 'sqs',
      label: parseQueueUrl(queueUrl)?.name ?? '',
      identity: [queueUrl],
      settings,
      secrets: awsSecrets(context.scope, options.credentials),
      serviceAccount: options.serviceAccount,
      contentType: options.contentType,
      orderBy: isFifo(queueUrl) ? GROUP_ATTRIBUTE : undefined,
      sample: { type: SQS_EVENT_TYPE, source: queueUrl },
    }).config;
  }
}

export function resolveQueue(
  check: Checker,
  { queueUrl, region, allowPlaintext }: Pick<SqsSourceOptions, 'queueUrl' | 'region' | 'allowPlaintext'>,
): SqsSettings {
  const queue = typeof queueUrl === 'string' ? parseQueueUrl(queueUrl) : undefined;
  if (queue === undefined) {
    // A user and a password are no part of it, and must not be shown.
    const shown = String(queueUrl).includes('@') ? 'an address with a login' : show(queueUrl);
    check.fail(
      `\`queueUrl\` is ${shown}, but must be a queue's URL, such as "https://sqs.eu-west-1.amazonaws.com/123456789012/orders".`,
    );
    return { queueUrl: '', region: '' };
  }
  const { protocol, origin } = new URL(queueUrl);
  if (protocol === 'http:') {
    refusePlainLogin(check, {
      servers: [origin],
      allowPlaintext,
      cause: '`queueUrl` starts with http://',
      fix: 'Use https://',
    });
  }
  if (region === undefined && queue.region === undefined) {
    check.fail(`\`queueUrl\` names no region. Set \`region\`, such as "us-east-1".`);
  } else if (region !== undefined && queue.region !== undefined && region !== queue.region) {
    check.fail(`\`region\` is ${show(region)}, but \`queueUrl\` is in "${queue.region}". Leave \`region\` out.`);
  } else if (region !== undefined) {
    check.matches('region', region, AWS_REGION, 'a region such as "eu-west-1"');
  }
  return { queueUrl, region: region ?? queue.region ?? '' };
}
