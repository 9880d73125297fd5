import { Partitions, asKafkaFiltersSee, kafkaErrorDetails } from './kafka';
import type { Link } from './link';
import type { Receive } from './receivers';
import type { Retrier } from './retrier';
import type { Endpoint } from '../../contract/topology';
import {
  ACCEPTED,
  enterBroker,
  errorDetails,
  isRetried,
  refuseOtherBodies,
  replyIn,
  type Result,
  TOO_MANY_HOPS,
} from '../../engine/delivery-rules';
import { passesFilters } from '../../engine/filter';
import type { Clock } from '../../engine/ports';
import { type CloudEvent, type Message, toBinaryMessage, toStructuredMessage } from '../../runtime/shared/cloud-event';
import type { Attributes, HubNode } from '../../topology';
import type { Activity } from '../activity';
import type { Directory } from '../directory';
import type { Hop } from '../reports';

/** What the router needs of the rest of the app. */
export interface Surroundings {
  readonly directory: () => Directory;
  readonly receive: Receive;
  readonly retrier: Retrier;
  readonly clock: Clock;
  readonly activity: Activity;
}

/** Carries events between the parts of an app as Knative Eventing does. */
export class KnativeRouter {
  private readonly partitions = new Partitions();

  constructor(private readonly app: Surroundings) {}

  /** Takes an event into a channel, a broker or a sequence. */
  public accept(hub: HubNode, arrived: CloudEvent): Result {
    // A Kafka broker counts no hops, but a loop that never ends would hang a test.
    const event = hub.kind === 'broker' ? enterBroker(arrived) : { ...arrived, hopsLeft: undefined };
    if (event === undefined) return TOO_MANY_HOPS;
    const links = this.linksOf(hub, event);
    if (links.length === 0) return { succeeded: true, answer: ACCEPTED, problem: 'no trigger takes it' };
    // In a later turn, as a loop of hubs would otherwise leave no turn for anything else.
    const turn = this.app.clock.sleep(0);
    for (const link of links) this.app.activity.detach(turn.then(() => this.follow(link, event)));
    return { succeeded: true, answer: ACCEPTED };
  }

  /** Delivers along a link, and then deals with the reply or the failure. */
  public async follow(link: Link, event: CloudEvent, role: Hop['role'] = 'event'): Promise<void> {
    const next = await this.partitions.inTurn(link, event, async () => {
      const result = await this.deliver(link, { from: link.from, role, event }, link.target);
      return result.succeeded
        ? this.passOn(link, event, link.target, result)
        : this.deadLetter(link, event, link.target, result);
    });
    return next && this.follow(link.next!, next, 'reply');
  }

  /** Sends the reply in an answer to where the link's replies go. Returns it instead if it is for a sequence's next step. */
  private async passOn(
    link: Link,
    event: CloudEvent,
    replier: Endpoint,
    { answer }: Result,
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
      : this.deadLetter(link, event, link.replyTo, forwarded);
  }

  private deliver(link: Link, hop: Pick<Hop, 'from' | 'role' | 'event'>, target: Endpoint): Promise<Result> {
    const { event } = hop;
    const { kafka, isStructured } = link.delivery;
    const isSubscriber = target === link.target && hop.role !== 'dead-letter';
    const readsReply = link.isBehindBroker || (kafka && (link.next ?? link.replyTo));
    const request = (): Message => {
      const { headers, body } = isStructured ? toStructuredMessage(event) : toBinaryMessage(event);
      return { headers: isSubscriber ? { ...headers, prefer: 'reply' } : headers, body };
    };
    return this.app.retrier.run({
      hop: { ...hop, to: this.app.directory().nameOf(target), trigger: link.trigger },
      policy: link.delivery,
      isRetried,
      attempt: async (signal) => {
        const result = await this.app.receive(target, { event, request }, signal);
        const checked = isSubscriber && readsReply ? refuseOtherBodies(result) : result;
        // The Kafka dispatcher keeps the answer's own status, and so does not retry.
        return kafka ? { ...checked, answer: result.answer } : checked;
      },
    });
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
    result: Result,
  ): Promise<CloudEvent | undefined> {
    const { deadLetter, kafka } = link.delivery;
    if (deadLetter === undefined || result.isUnavailable) return undefined;
    const details = kafka
      ? kafkaErrorDetails(this.app.directory().clusterUrlOf(link.target), result)
      : this.errorDetails(link, event, failed, result);
    const dead = { ...event, attributes: { ...event.attributes, ...details } };
    const deadLettered = await this.deliver(link, { from: link.from, role: 'dead-letter', event: dead }, deadLetter);
    // The Kafka dispatcher takes a dead letter's reply for the subscriber's.
    return kafka && deadLettered.succeeded ? this.passOn(link, event, deadLetter, deadLettered) : undefined;
  }

  private errorDetails(link: Link, event: CloudEvent, failed: Endpoint, result: Result): Attributes {
    const details = errorDetails(this.app.directory().clusterUrlOf(failed), result);
    if (!link.isBehindBroker) return details;
    // Knative's broker has the details only when the subscriber itself answered with a failure.
    const isExplained = failed !== link.target || result.problem === undefined;
    return { knativebrokerttl: String(event.hopsLeft), ...(isExplained && details) };
  }
}
