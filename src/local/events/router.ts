import { setImmediate } from 'node:timers/promises';
import { Partitions, asKafkaFiltersSee, kafkaErrorDetails } from './kafka';
import type { Queues } from './queues';
import type { Ending, Retrier, Result } from './retrier';
import { TRIGGER_HEADER } from '../../contract/runtime-config';
import type { Endpoint } from '../../contract/topology';
import { type CloudEvent, toBinaryMessage, toStructuredMessage } from '../../runtime/shared/cloud-event';
import {
  ACCEPTED,
  enterBroker,
  errorDetails,
  isRetried,
  refuseOtherBodies,
  replyIn,
  resultOf,
  TOO_MANY_HOPS,
} from '../../engine/delivery-rules';
import { passesFilters } from '../../engine/filter';
import { sizeRefusal } from '../../engine/intake';
import type { Attributes, HubNode, Subscriber } from '../../topology';
import type { Activity } from '../activity';
import type { Directory } from '../directory';
import type { Answer, Message } from '../http/message';
import type { Hop, Reporter } from '../reports';

/** What the router needs of the rest of the app. */
export interface Surroundings {
  readonly directory: () => Directory;
  /** Posts to a function, or to what stands in for something. */
  readonly call: (target: Endpoint, message: Message, signal: AbortSignal) => Promise<Answer>;
  /** Starts a job function's run, if the target is one. */
  readonly startJob: (target: Endpoint, event: CloudEvent) => boolean;
  /** Runs a job function to its end, if the target is one. */
  readonly runJob: (target: Endpoint, event: CloudEvent) => Promise<Result> | undefined;
  readonly queues: Queues;
  readonly report: Reporter;
  readonly retrier: Retrier;
  readonly activity: Activity;
}

/** Where an event goes from a hub or a source. */
export interface Link extends Subscriber {
  readonly from: string;
  readonly trigger?: string;
  readonly replyTo?: Endpoint;
  /** Set for each step of a sequence but the last. */
  readonly next?: Link;
  readonly isBehindBroker?: boolean;
  /** For how long the hub that it leads to holds the event back. */
  readonly delayMs?: number;
}

/** Carries events between the parts of an app as Knative Eventing and a JetStream's dispatcher do. */
export class EventRouter {
  private readonly partitions = new Partitions();

  constructor(private readonly app: Surroundings) {}

  /** Delivers along a link, and then deals with the reply or the failure. */
  public async follow(link: Link, event: CloudEvent, role: Hop['role'] = 'event'): Promise<void> {
    const next = await this.partitions.inTurn(link, event, async () => {
      const result = await this.deliver(
        link,
        { from: link.from, role, event, ...(link.delayMs && { delayMs: link.delayMs }) },
        link.target,
      );
      return result.succeeded
        ? this.passOn(link, event, link.target, result)
        : this.deadLetter(link, event, link.target, result);
    });
    return next && this.follow(link.next!, next, 'reply');
  }

  /** One try, as a sender from outside Knative makes it. */
  public async send(target: Endpoint, event: CloudEvent, signal: AbortSignal): Promise<Result> {
    return this.attempt(target, event, { delivery: { retries: 0 } }, {}, signal);
  }

  /** Sends the reply in an answer to where the link's replies go. Returns it instead if it is for a sequence's next step. */
  private async passOn(
    link: Link,
    event: CloudEvent,
    replier: Endpoint,
    { answer, attempts }: Ending,
  ): Promise<CloudEvent | undefined> {
    const reply = replyIn(answer);
    if (reply === undefined) return undefined;
    if (link.next) return reply;
    if (link.replyTo === undefined) return undefined;

    const from = this.app.directory().nameOf(replier);
    const counted = { ...reply, hopsLeft: link.isBehindBroker ? event.hopsLeft : undefined };
    const forwarded = await this.deliver(link, { from, role: 'reply', event: counted }, link.replyTo);
    // It is the first event that Knative gives to the dead letter, not the reply.
    return forwarded.succeeded || replier !== link.target
      ? undefined
      : this.deadLetter(link, event, link.replyTo, { ...forwarded, attempts });
  }

  private deliver(
    link: Link,
    hop: Pick<Hop, 'from' | 'role' | 'event' | 'delayMs'>,
    target: Endpoint,
  ): Promise<Ending> {
    const isSubscriber = target === link.target && hop.role !== 'dead-letter';
    const { kafka, queue } = link.delivery;
    const sender = queue && !('url' in target) && { [TRIGGER_HEADER]: queue.name };
    const headers = isSubscriber ? { prefer: 'reply', ...sender } : {};
    const readsReply = link.isBehindBroker || (kafka && (link.next ?? link.replyTo));
    return this.app.retrier.run({
      hop: { ...hop, to: this.app.directory().nameOf(target), trigger: link.trigger },
      policy: link.delivery,
      isRetried,
      inTurn: queue && ((work) => this.app.queues.inSlot(queue, work)),
      attempt: async (signal) => {
        const result = await this.attempt(target, hop.event, link, headers, signal);
        const checked = isSubscriber && readsReply ? refuseOtherBodies(result) : result;
        // The Kafka dispatcher keeps the answer's own status, and so does not retry.
        return kafka ? { ...checked, answer: result.answer } : checked;
      },
    });
  }

  private async attempt(
    target: Endpoint,
    event: CloudEvent,
    { delivery: { isStructured, queue }, delayMs }: Pick<Link, 'delivery' | 'delayMs'>,
    headers: Message['headers'],
    signal: AbortSignal,
  ): Promise<Result> {
    const hub = this.app.directory().hubAt(target);
    if (hub?.durable) {
      const refusal = sizeRefusal(event);
      if (refusal) {
        return { succeeded: false, answer: { ...ACCEPTED, status: refusal.status }, problem: refusal.message };
      }
      // What a dispatcher passes on by itself is never taken for a repeat.
      if (!queue && this.app.queues.isRepeat(hub, event)) {
        return { ...resultOf(ACCEPTED), problem: 'a repeat, which is stored once' };
      }
    }
    if (hub !== undefined) return this.accept(hub, event, delayMs);
    const job = queue && this.app.runJob(target, event);
    if (job) return { ...(await job), isFinal: true };
    if (this.app.startJob(target, event)) return resultOf(ACCEPTED);
    const message = isStructured ? toStructuredMessage(event) : toBinaryMessage(event);
    return resultOf(await this.app.call(target, { ...message, headers: { ...message.headers, ...headers } }, signal));
  }

  private accept(hub: HubNode, arrived: CloudEvent, delayMs = 0): Result {
    // A Kafka broker counts no hops, but a loop that never ends would hang a test.
    const event = hub.kind === 'broker' ? enterBroker(arrived) : { ...arrived, hopsLeft: undefined };
    if (event === undefined) return TOO_MANY_HOPS;
    const links = this.linksOf(hub, event);
    // In a later turn, as a loop of hubs would otherwise leave no turn for anything else.
    const due = links.length > 0 && setImmediate().then(() => this.app.retrier.delay(delayMs));
    for (const link of links) this.app.activity.add(Promise.resolve(due).then(() => this.follow(link, event)));
    const problem = links.length === 0 ? 'no trigger takes it' : undefined;
    return { succeeded: true, answer: ACCEPTED, problem };
  }

  private linksOf(hub: HubNode, { attributes }: CloudEvent): Link[] {
    const directory = this.app.directory();
    const name = directory.nameOf(hub.endpoint);
    const firstStep = hub.steps.reduceRight<Link | undefined>((next, step, index) => {
      const from = index === 0 ? name : directory.nameOf(hub.steps[index - 1].target);
      return { ...step, from, next, replyTo: next ? undefined : hub.replyTo };
    }, undefined);
    const subscribers = directory.subscribersOf(hub).flatMap((trigger): Link[] => {
      const link = { ...trigger, from: name, trigger: trigger.name };
      if (trigger.kind === 'channel') return [link];
      const seen = trigger.delivery.kafka ? asKafkaFiltersSee(attributes) : attributes;
      return passesFilters(trigger, seen) ? [{ ...link, replyTo: hub.endpoint, isBehindBroker: true }] : [];
    });
    return firstStep ? [firstStep] : subscribers;
  }

  private async deadLetter(
    link: Link,
    event: CloudEvent,
    failed: Endpoint,
    result: Ending,
  ): Promise<CloudEvent | undefined> {
    const { deadLetter, kafka } = link.delivery;
    if (deadLetter === undefined || result.isUnavailable) return this.keep(link, event, result);
    const details = kafka
      ? kafkaErrorDetails(this.app.directory().clusterUrlOf(link.target), result)
      : this.errorDetails(link, event, failed, result);
    const dead = { ...event, attributes: { ...event.attributes, ...details } };
    const deadLettered = await this.deliver(link, { from: link.from, role: 'dead-letter', event: dead }, deadLetter);
    if (!deadLettered.succeeded) return this.keep(link, event, result);
    // The Kafka dispatcher takes a dead letter's reply for the subscriber's.
    return kafka ? this.passOn(link, event, deadLetter, deadLettered) : undefined;
  }

  /** JetStream keeps an event that nothing took, unless its trigger has `discardFailed`. Knative drops it. */
  private keep(link: Link, event: CloudEvent, result: Ending): undefined {
    const { queues, activity, report } = this.app;
    const { queue, discardFailed } = link.delivery;
    if (queue === undefined) return;
    // A target that cannot run on this machine has not failed.
    if (discardFailed && !result.isUnavailable) {
      report({ type: 'notice', level: 'info', message: `Discarded, as "${queue.name}" has \`discardFailed\`.` });
      return;
    }
    const { id } = queues.keep(queue, event, result, () => activity.add(this.follow(link, event)));
    const message = `Kept as the dead letter ${id}. To send it again, POST to /dead-letters/redrive?id=${id}`;
    report({ type: 'notice', level: 'info', message });
  }

  private errorDetails(link: Link, event: CloudEvent, failed: Endpoint, result: Result): Attributes {
    const details = errorDetails(this.app.directory().clusterUrlOf(failed), result);
    if (!link.isBehindBroker || link.delivery.queue) return details;
    // Knative's broker has the details only when the subscriber itself answered with a failure.
    const isExplained = failed !== link.target || result.problem === undefined;
    return { knativebrokerttl: String(event.hopsLeft), ...(isExplained && details) };
  }
}
