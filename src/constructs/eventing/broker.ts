import { Construct } from 'constructs';
import { chooseBackend } from './choose-backend';
import { EventHub, IEventHub } from './event-hub';
import { Kind } from '../../contract/kinds';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { checkUrl } from '../core/checks/url';
import { clusterOf } from '../core/cluster';
import { BrokerClass } from '../core/events/broker-class';
import { DeliveryOptions, resolveDelivery } from '../core/events/delivery';
import { EventBackend, SubscribableHub } from '../core/events/event-backend';
import { checkNamespace, checkObjectName, resolveName } from '../core/objects/names';
import { namespaceOf } from '../core/objects/references';
import { ObjectReference } from '../core/target';
import { KnativeBackend } from '../knative/backend';
import { brokerAt } from '../knative/hubs';

/**
 * A broker of this app, or an existing one.
 */
export interface IBroker extends IEventHub {
  /**
   * The default `delivery` of the broker's triggers.
   */
  readonly delivery?: DeliveryOptions;
}

/**
 * The options that decide a Knative broker's address. `grantPublish` and schedules need one of them.
 */
export interface BrokerAddressOptions {
  /**
   * What runs the broker and keeps its events, such as JetStream or Kafka.
   *
   * @default - the class given to `Cluster.configure`, or else what its `eventing` chooses
   */
  readonly brokerClass?: BrokerClass;

  /**
   * The broker's `status.address.url`. Set it if the broker's class is not one of `BrokerClass`.
   *
   * @default - follows from the class
   */
  readonly url?: string;
}

/**
 * Props for `Broker`.
 */
export interface BrokerProps extends BrokerAddressOptions {
  /**
   * The broker's name. It must be a DNS-1035 label of at most 52 characters.
   *
   * @default - the construct ids below the chart, in kebab case
   */
  readonly name?: string;

  /**
   * The default `delivery` of the broker's triggers. A trigger overrides it option by option.
   *
   * On Knative, it is written on each Trigger.
   *
   * @default - those of `DeliveryOptions`
   */
  readonly delivery?: DeliveryOptions;
}

/**
 * Options for `Broker.fromName`.
 */
export interface ExistingBrokerOptions extends BrokerAddressOptions {
  /**
   * The broker's namespace.
   *
   * @default - the chart's
   */
  readonly namespace?: string;
}

/**
 * Routes events to the triggers whose filters they pass. Replies come back to the broker.
 *
 * It runs on JetStream or on Knative Eventing.
 *
 * @see /docs/events.md
 */
export class Broker extends EventHub implements IBroker {
  /**
   * Refers to a Knative broker that this app does not create.
   */
  public static fromName(scope: Construct, id: string, name: string, options: ExistingBrokerOptions = {}): IBroker {
    return new ExistingBroker(scope, id, name, options);
  }

  public readonly ref: ObjectReference;
  public readonly delivery?: DeliveryOptions;
  /** @internal */
  public readonly _hub: SubscribableHub;

  constructor(scope: Construct, id: string, props: BrokerProps = {}) {
    super(scope, id);
    const check = new Checker(this);
    props = checkOptions(check, 'BrokerProps', props);
    const name = resolveName(this, props.name);
    this.delivery = props.delivery;
    this._policy = resolveDelivery(check, props.delivery);
    const { brokerClass, url } = resolveAddress(this, props);
    const onKnative = (chosen?: BrokerClass): EventBackend => new KnativeBackend({ brokerClass: chosen });
    this._hub = chooseBackend(this, brokerClass, onKnative, BrokerClass.IN_MEMORY).createBroker(this, name, url);
    this.ref = this._hub.ref;
    this._register();
    this._checkIsRead();
  }
}

class ExistingBroker extends EventHub implements IBroker {
  public readonly ref: ObjectReference;
  /** @internal */
  public readonly _hub: SubscribableHub;

  constructor(scope: Construct, id: string, name: string, options: ExistingBrokerOptions) {
    super(scope, id);
    const check = new Checker(this);
    options = checkOptions(check, 'ExistingBrokerOptions', options);
    name = check.knownNow('name', name);
    checkObjectName(check, 'name', name);
    checkNamespace(check, 'namespace', options.namespace);
    this.ref = { ...Kind.BROKER, name, namespace: options.namespace ?? namespaceOf(this) };
    const { brokerClass, url } = resolveAddress(this, options);
    if (options.brokerClass && brokerClass?._jetStream()) {
      check.fail(
        'Broker.fromName() refers to a broker of Knative. One on JetStream takes triggers only in its own app.',
      );
    }
    this._hub = brokerAt(this, this.ref, brokerClass?._jetStream() ? undefined : brokerClass, url);
    this._register();
  }
}

function resolveAddress(
  scope: Construct,
  { url, brokerClass = clusterOf(scope).brokerClass }: BrokerAddressOptions,
): BrokerAddressOptions {
  const check = new Checker(scope);
  if (url !== undefined) checkUrl(check, 'url', url);
  if (brokerClass !== undefined && brokerClass._implementation === undefined) {
    check.fail('`brokerClass` must be a BrokerClass, such as BrokerClass.jetStream().');
    return { url, brokerClass: BrokerClass.IN_MEMORY };
  }
  return { url, brokerClass };
}
