import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { describeOwnSource } from './own-source';
import { Label } from '../../contract/labels';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { DeliveryOptions } from '../core/events/delivery';
import { resolveName } from '../core/objects/names';
import { readableTriggers } from '../core/objects/trigger-object';
import { ISource } from '../core/source';
import { ITarget } from '../core/target';

/**
 * Props for `Trigger`.
 */
export interface TriggerProps {
  /**
   * Where the calls come from, such as `Source.http(...)` or `Source.channel(...)`.
   */
  readonly source: ISource;

  /**
   * What gets the calls, such as a function or a channel.
   */
  readonly target: ITarget;

  /**
   * The retries and the dead letter for a call that fails.
   *
   * Every source of events takes it, with three exceptions. `Source.schedule` takes only `retries` and `timeout`.
   * `Source.ping`, and `Source.kubernetes` on Knative, take only `discardFailed`.
   *
   * @default - that of the channel or broker, and otherwise those of `DeliveryOptions`
   */
  readonly delivery?: DeliveryOptions;

  /**
   * Where the target's replies go. Only for a channel, or an outside source on JetStream.
   *
   * With a broker, replies always go back to the broker.
   *
   * @default - nowhere
   */
  readonly replyTo?: ITarget;

  /**
   * Whether to allow events to come back to this trigger in a loop. Set it if a handler ends that loop.
   *
   * @default false
   */
  readonly allowLoop?: boolean;

  /**
   * The name of the trigger's Kubernetes objects. It must be a DNS-1035 label of at most 52 characters.
   *
   * @default - the construct ids below the chart, in kebab case
   */
  readonly name?: string;
}

/**
 * Calls a target whenever a source has a request, an event or a scheduled run.
 *
 * The source decides which Kubernetes objects are created.
 *
 * @see /docs/triggers.md
 * @example
 * new Trigger(chart, 'on-order', { source: Source.channel(orders), target: invoice, delivery: { retries: 5 } });
 */
export class Trigger extends Construct {
  /**
   * The name of the trigger's Kubernetes objects. A Knative Subscription or Trigger adds the name of its channel or
   * broker.
   */
  public readonly name: string;

  constructor(scope: Construct, id: string, props: TriggerProps) {
    super(scope, id);
    const check = new Checker(this);
    props = checkOptions(check, 'TriggerProps', props);
    const name = (this.name = resolveName(this, props.name));
    const { source, target, delivery, replyTo, allowLoop } = props;
    if (
      !check.implements(
        'source',
        source,
        'bindSource',
        'a source, such as Source.http({ host }) or Source.channel(channel)',
      )
    ) {
      return;
    }

    const labels = { [Label.TRIGGER]: name };
    const context = { scope: this, name, labels, target, delivery, replyTo, allowLoop };
    const bound = source.bindSource(context);
    if (!readableTriggers.has(this)) describeOwnSource(context, bound);
    if (delivery !== undefined && !bound.supportsDelivery) {
      check.fail(
        `${bound.description} cannot retry or keep failed calls, so it takes no \`delivery\`. ` +
          "Remove it. For events, target a channel, and set it on that channel's trigger.",
      );
    }
    if (replyTo !== undefined && !bound.supportsReplyTo) {
      check.fail(
        `${bound.description} takes no \`replyTo\`: only Source.channel and the outside sources on JetStream do. ` +
          "Under a broker, add a trigger for the reply's type; otherwise target a Sequence.",
      );
    }
  }

  /**
   * The trigger's Kubernetes objects, for `addJsonPatch`. `ApiObject.of(trigger)` returns the main one.
   */
  public get apiObjects(): ApiObject[] {
    // The main one may be an Ingress that is shared with another trigger.
    const constructs = new Set([this.node.defaultChild, ...this.node.findAll()]);
    return [...constructs].filter((construct): construct is ApiObject => ApiObject.isApiObject(construct));
  }
}
