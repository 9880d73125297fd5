import { Construct, IConstruct } from 'constructs';
import { Endpoint } from '../../contract/topology';
import { Checker } from '../core/checks/checker';
import { isAttached } from '../core/checks/diagnostics';
import { checkOptions } from '../core/checks/options';
import { endpointOf } from '../core/destination';
import { DeliveryPolicy } from '../core/events/delivery';
import { Hub } from '../core/events/event-backend';
import { Flow } from '../core/events/flow';
import { IPublisher, PublishOptions } from '../core/events/publisher';
import { ITarget, ObjectReference, TargetConfig, TargetContext } from '../core/target';

/**
 * A channel, broker or sequence. It takes events from functions and triggers, and passes them on.
 */
export interface IEventHub extends ITarget {
  /**
   * A reference to the Knative object. On JetStream there is no such object, and this only identifies the construct.
   */
  readonly ref: ObjectReference;

  /**
   * Lets a function publish here with `context.publish`, by giving it the address.
   *
   * On JetStream this also lets the function's pods through the dispatcher's NetworkPolicy. A publisher that is no
   * function must be in that JetStream's `publishers`.
   */
  grantPublish(publisher: IPublisher, options?: PublishOptions): void;
}

/**
 * The base class of `Channel`, `Broker` and `Sequence`. Do not extend it.
 */
export abstract class EventHub extends Construct implements IEventHub {
  public abstract readonly ref: ObjectReference;

  /** @internal */
  public abstract readonly _hub: Hub;

  /**
   * The defaults for its triggers.
   *
   * @internal
   */
  public _policy?: DeliveryPolicy;

  /** The functions, triggers and sequences that send it events. */
  private readonly feeders: IConstruct[] = [];

  /**
   * The name of the channel, broker or sequence.
   */
  public get name(): string {
    return this.ref.name;
  }

  public grantPublish(publisher: IPublisher, options: PublishOptions = {}): void {
    if (
      !new Checker(this).implements('grantPublish()', publisher, 'bindPublisher', 'given a Function or JobFunction')
    ) {
      return;
    }
    const check = new Checker(publisher);
    options = checkOptions(check, 'PublishOptions', options);
    this.feeders.push(publisher);
    const url = this._hub.url(check);
    if (url !== undefined) {
      publisher.bindPublisher({
        alias: options.alias ?? this.node.id,
        url,
        ref: this.ref,
        types: options.types,
        ...this._hub.publishing,
      });
    }
  }

  public bindTarget(context: TargetContext): TargetConfig {
    this.feeders.push(context.scope);
    if (this._hub.bindTarget) return { description: this._description, ...this._hub.bindTarget(context) };
    const url = context.event === undefined ? undefined : (this._hub.url(new Checker(context.scope)) ?? '');
    return { description: this._description, ref: this.ref, url };
  }

  /** @internal */
  public _endpoint(): Endpoint {
    return endpointOf(this);
  }

  /** @internal */
  protected get _description(): string {
    return `${this.ref.kind.toLowerCase()} "${this.name}"`;
  }

  /** @internal */
  protected _register(): void {
    Flow.of(this).addNode(endpointOf(this), { description: this._description, replyType: false });
  }

  /**
   * For a channel or broker, which passes events only to its triggers.
   *
   * @internal
   */
  protected _checkIsRead(): void {
    const check = new Checker(this);
    check.atSynth(() => {
      if (Flow.of(this).hasSubscriber(endpointOf(this))) return;
      const feeder = this.feeders.find(isAttached);
      if (feeder !== undefined && this._hub.isLossless) {
        check.fail(
          `No trigger reads the ${this._description}, so the events that ${feeder.node.path} sends to it would be lost. ` +
            `Add one with Source.${this.ref.kind.toLowerCase()}(), or stop sending them.`,
        );
      } else if (this.ref.kind === 'Channel') {
        check.warn(
          'no-subscriber',
          `No trigger of this app takes events from the ${this._description}. Add one with Source.channel().`,
        );
      }
    });
  }
}
