import { checkContentType } from './add-input';
import { backendOf } from './backend-of';
import { NATS_EVENT_TYPE } from '../../contract/dispatcher';
import { NATS_STREAM, NATS_SUBJECT } from '../../rules/names';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { resolveDelivery } from '../core/events/delivery';
import { IJetStream } from '../core/events/event-backend';
import { checkLastReply, checkReplies } from '../core/events/replies';
import { ISource, SourceConfig, SourceContext } from '../core/source';

/**
 * Options for `Source.nats`.
 */
export interface NatsSourceOptions {
  /**
   * The name of the stream to read. This app neither creates nor fills it.
   */
  readonly stream: string;

  /**
   * The subjects to read from the stream. They may have the wildcards `*` and `>`, and must not overlap.
   *
   * @default - all
   */
  readonly subjects?: string[];

  /**
   * Whether a new trigger starts with the oldest message rather than the next one. A work queue stream needs this.
   *
   * @default false
   */
  readonly fromBeginning?: boolean;

  /**
   * The content type of a message that names none, such as `text/plain`.
   *
   * @default - none, so a handler gets JSON parsed, and other data as bytes
   */
  readonly contentType?: string;
}

export class NatsSource implements ISource {
  constructor(
    private readonly server: IJetStream,
    private readonly options: NatsSourceOptions,
  ) {}

  public bindSource(trigger: SourceContext): SourceConfig {
    const check = new Checker(trigger.scope);
    const { stream, subjects, fromBeginning, contentType } = checkOptions(check, 'NatsSourceOptions', this.options);
    check.matches(
      'stream',
      stream,
      NATS_STREAM,
      'the name of a stream, in ASCII with no spaces, dots, slashes or wildcards',
    );
    for (const subject of subjects ? check.nonEmpty('subjects', subjects, 'subject, or be left out') : []) {
      check.matches('subjects', subject, NATS_SUBJECT, 'a list of subjects such as "orders.*.created" or "orders.>"');
    }
    checkContentType(check, contentType);
    const subscription = { trigger, delivery: resolveDelivery(check, trigger.delivery) };
    const backend = backendOf(check, 'Source.nats()', this.server);
    const source = Array.isArray(subjects) ? `${stream} (${subjects.join(', ')})` : `${stream}`;
    const sample = { type: NATS_EVENT_TYPE, source: `/nats/${stream}` };
    const input = { kind: 'nats', stream, subjects, fromBeginning, contentType } as const;
    const wiring = backend?.addInput(subscription, input, { source, input: { kind: 'nats', sample } }) ?? {};
    checkReplies(trigger.scope, wiring, { isLossless: true });
    checkLastReply(trigger.scope, wiring.reply, { isLossless: true });
    return { description: 'Source.nats', supportsDelivery: true, supportsReplyTo: true };
  }
}
