import { Construct } from 'constructs';
import { chooseBackend } from './choose-backend';
import { EventHub, IEventHub } from './event-hub';
import { Kind } from '../../contract/kinds';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { checkUrl } from '../core/checks/url';
import { clusterOf } from '../core/cluster';
import { ChannelClass } from '../core/events/channel-class';
import { DeliveryOptions, resolveDelivery } from '../core/events/delivery';
import { EventBackend, SubscribableHub } from '../core/events/event-backend';
import { checkNamespace, checkObjectName, resolveName } from '../core/objects/names';
import { namespaceOf } from '../core/objects/references';
import { ObjectReference } from '../core/target';
import { KnativeBackend } from '../knative/backend';
import { channelAt } from '../knative/hubs';

/**
 * A channel of this app, or an existing one.
 */
export interface IChannel extends IEventHub {
  /**
   * The default `delivery` of the channel's triggers.
   */
  readonly delivery?: DeliveryOptions;
}

/**
 * Props for `Channel`.
 */
export interface ChannelProps {
  /**
   * The channel's name. It must be a DNS-1035 label of at most 52 characters.
   *
   * @default - the construct ids below the chart, in kebab case
   */
  readonly name?: string;

  /**
   * What keeps the channel's events, such as JetStream or Kafka.
   *
   * @default - the class given to `Cluster.configure`, or else what its `eventing` chooses
   */
  readonly channelClass?: ChannelClass;

  /**
   * The default `delivery` of the channel's triggers. A trigger overrides it option by option.
   *
   * On Knative, it is written on each Subscription, because a Channel's own cannot be changed.
   *
   * @default - those of `DeliveryOptions`
   */
  readonly delivery?: DeliveryOptions;
}

/**
 * Options for `Channel.fromName`.
 */
export interface ExistingChannelOptions {
  /**
   * The channel's namespace.
   *
   * @default - the chart's
   */
  readonly namespace?: string;

  /**
   * The channel's kind in `messaging.knative.dev/v1`, such as `KafkaChannel`.
   *
   * @default "Channel"
   */
  readonly kind?: string;

  /**
   * The channel's `status.address.url`. Set it if the channel is neither in memory nor on Kafka.
   *
   * @default - the address that an in-memory or Kafka channel of this name has
   */
  readonly url?: string;
}

export function chooseChannelBackend(scope: Construct, given: ChannelClass | undefined): EventBackend {
  const chosen = given ?? clusterOf(scope).channelClass;
  const expected = 'a ChannelClass, such as ChannelClass.jetStream()';
  const isValid = chosen === undefined || new Checker(scope).implements('channelClass', chosen, '_template', expected);
  const onKnative = (channelClass?: ChannelClass): EventBackend => new KnativeBackend({ channelClass });
  return chooseBackend(scope, isValid ? chosen : ChannelClass.IN_MEMORY, onKnative, ChannelClass.IN_MEMORY);
}

/**
 * Delivers each event that is published to it to all of its triggers.
 *
 * It runs on JetStream or on Knative Eventing.
 *
 * @see /docs/events.md
 * @example
 * const refunds = new Channel(chart, 'refunds', { channelClass: ChannelClass.jetStream() });
 * refunds.grantPublish(checkout);
 * new Trigger(chart, 'on-refund', { source: Source.channel(refunds), target: invoice });
 */
export class Channel extends EventHub implements IChannel {
  /**
   * Refers to a Knative channel that this app does not create.
   */
  public static fromName(scope: Construct, id: string, name: string, options: ExistingChannelOptions = {}): IChannel {
    return new ExistingChannel(scope, id, name, options);
  }

  public readonly ref: ObjectReference;
  public readonly delivery?: DeliveryOptions;
  /** @internal */
  public readonly _hub: SubscribableHub;

  constructor(scope: Construct, id: string, props: ChannelProps = {}) {
    super(scope, id);
    const check = new Checker(this);
    props = checkOptions(check, 'ChannelProps', props);
    const name = resolveName(this, props.name);
    this.delivery = props.delivery;
    this._policy = resolveDelivery(check, props.delivery);
    this._hub = chooseChannelBackend(this, props.channelClass).createChannel(this, name);
    this.ref = this._hub.ref;
    this._register();
    this._checkIsRead();
  }
}

class ExistingChannel extends EventHub implements IChannel {
  public readonly ref: ObjectReference;
  /** @internal */
  public readonly _hub: SubscribableHub;

  constructor(scope: Construct, id: string, name: string, options: ExistingChannelOptions) {
    super(scope, id);
    const check = new Checker(this);
    const {
      kind = 'Channel',
      namespace = namespaceOf(this),
      url,
    } = checkOptions(check, 'ExistingChannelOptions', options);
    name = check.knownNow('name', name);
    checkObjectName(check, 'name', name);
    checkNamespace(check, 'namespace', namespace);
    check.matches('kind', kind, /^([A-Z]\w*)?Channel$/, 'a kind of channel, such as "KafkaChannel"');
    if (url !== undefined) checkUrl(check, 'url', url);
    this.ref = { ...Kind.CHANNEL, kind, name, namespace };
    const traits = { kafka: kind === 'KafkaChannel' ? {} : undefined, isInMemory: kind === 'InMemoryChannel' };
    this._hub = channelAt(this, this.ref, traits, url);
    this._register();
  }
}
