import { setImmediate } from 'node:timers/promises';
import { type CloudEvent, eventIn, toBinaryMessage, toStructuredMessage } from './cloud-event';
import type { Courier, Result } from './courier';
import { passesFilters } from './filter';
import type { Endpoint } from '../../contract/topology';
import type { DeliveryPolicy, HubNode, Subscriber } from '../../topology';
import type { Activity } from '../activity';
import type { Directory } from '../directory';
import type { Answer, Message } from '../http/message';
import type { Hop } from '../reports';

/** What the router needs of the rest of the app. */
export interface Surroundings {
  readonly directory: () => Directory;
  /** Posts to a function, or to what stands in for something. */
  readonly call: (target: Endpoint, message: Message, signal: AbortSignal) => Promise<Answer>;
  /** Starts a job function's run, if the target is one. */
  readonly startJob: (target: Endpoint, event: CloudEvent) => boolean;
  readonly courier: Courier;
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
}

const BROKER_HOPS = 255;
const RETRIED_STATUSES = [404, 408, 409, 429];
const MAX_ERROR_DATA = 1024;
const ACCEPTED: Answer = { status: 202, headers: {}, body: Buffer.alloc(0) };

/** Carries events between the parts of an app as Knative Eventing does. */
export class EventRouter {
  constructor(private readonly app: Surroundings) {}

  /** Delivers along a link, and then deals with the reply or the failure. */
  public async follow(link: Link, event: CloudEvent, role: Hop['role'] = 'event'): Promise<void> {
    const result = await this.deliver(link, { from: link.from, role, event }, link.target);
    if (!result.succeeded) return this.bury(link, event, link.target, result);
    const reply = replyIn(result.answer!);
    if (reply === undefined || reply instanceof Error) return undefined;
    if (link.next) return this.follow(link.next, reply, 'reply');
    if (link.replyTo === undefined) return undefined;

    const from = this.app.directory().nameOf(link.target);
    const counted = { ...reply, hopsLeft: link.isBehindBroker ? event.hopsLeft : undefined };
    const forwarded = await this.deliver(link, { from, role: 'reply', event: counted }, link.replyTo);
    // It is the first event that Knative gives to the dead letter, not the reply.
    return forwarded.succeeded ? undefined : this.bury(link, event, link.replyTo, forwarded);
  }

  /** One try, as a sender from outside Knative makes it. */
  public async send(target: Endpoint, event: CloudEvent, signal: AbortSignal): Promise<Result> {
    return this.attempt(target, event, { retries: 0 }, {}, signal);
  }

  private deliver(link: Link, hop: Pick<Hop, 'from' | 'role' | 'event'>, target: Endpoint): Promise<Result> {
    const isSubscriber = target === link.target && hop.role !== 'dead-letter';
    const headers = isSubscriber ? { prefer: 'reply' } : {};
    return this.app.courier.run({
      hop: { ...hop, to: this.app.directory().nameOf(target), trigger: link.trigger },
      policy: link.delivery,
      isRetried: ({ answer }) => !answer || answer.status >= 500 || RETRIED_STATUSES.includes(answer.status),
      attempt: async (signal) => {
        const result = await this.attempt(target, hop.event, link.delivery, headers, signal);
        return isSubscriber && link.isBehindBroker ? asBrokerSeesIt(result) : result;
      },
    });
  }

  private async attempt(
    target: Endpoint,
    event: CloudEvent,
    { isStructured }: DeliveryPolicy,
    headers: Message['headers'],
    signal: AbortSignal,
  ): Promise<Result> {
    const hub = this.app.directory().hubAt(target);
    if (hub !== undefined) return this.accept(hub, event);
    if (this.app.startJob(target, event)) return { succeeded: true, answer: ACCEPTED };
    const message = isStructured ? toStructuredMessage(event) : toBinaryMessage(event);
    const answer = await this.app.call(target, { ...message, headers: { ...message.headers, ...headers } }, signal);
    return { succeeded: answer.status >= 200 && answer.status < 300, answer };
  }

  private accept(hub: HubNode, arrived: CloudEvent): Result {
    const { knativebrokerttl = arrived.hopsLeft ?? BROKER_HOPS + 1, ...attributes } = arrived.attributes;
    const hopsLeft = hub.kind === 'broker' ? Math.max(0, Number(knativebrokerttl) - 1) : undefined;
    if (hopsLeft === 0) {
      const problem = `replies have gone round ${BROKER_HOPS} times`;
      return { succeeded: false, answer: { ...ACCEPTED, status: 400 }, problem };
    }
    const event = { ...arrived, ...(hub.kind === 'broker' && { attributes }), hopsLeft };
    const links = this.linksOf(hub, event);
    // In a later turn, as a loop of hubs would otherwise leave no turn for anything else.
    for (const link of links) this.app.activity.add(setImmediate().then(() => this.follow(link, event)));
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
      return passesFilters(trigger, attributes) ? [{ ...link, replyTo: hub.endpoint, isBehindBroker: true }] : [];
    });
    return firstStep ? [firstStep] : subscribers;
  }

  private async bury(link: Link, event: CloudEvent, failed: Endpoint, result: Result): Promise<void> {
    const { deadLetter } = link.delivery;
    if (deadLetter === undefined || result.isUnavailable) return;
    const data = result.answer?.body ?? Buffer.from(`dispatch error: ${result.problem}`);
    const details = {
      knativeerrordest: this.app.directory().clusterUrlOf(failed),
      knativeerrorcode: String(result.answer?.status ?? 500),
      knativeerrordata: data.toString('base64').slice(0, MAX_ERROR_DATA),
    };
    // A broker has the details only when the subscriber itself answered with a failure.
    const isExplained = !link.isBehindBroker || failed !== link.target || result.problem === undefined;
    const hops = link.isBehindBroker && { knativebrokerttl: String(event.hopsLeft) };
    const attributes = { ...event.attributes, ...hops, ...(isExplained && details) };
    await this.deliver(link, { from: link.from, role: 'dead-letter', event: { ...event, attributes } }, deadLetter);
  }
}

function replyIn(answer: Answer): CloudEvent | Error | undefined {
  try {
    return eventIn(answer);
  } catch (error) {
    return error as Error;
  }
}

/** A broker takes any body but an event for a failure. A channel ignores it. */
function asBrokerSeesIt(result: Result): Result {
  if (!result.succeeded) return result;
  const answer = result.answer!;
  const reply = replyIn(answer);
  if (reply === undefined ? answer.body.length === 0 : !(reply instanceof Error)) return result;
  const problem = `answered ${answer.status} with a body that is no CloudEvent`;
  return { succeeded: false, answer: { ...ACCEPTED, status: 502 }, problem };
}
