import { Construct } from 'constructs';
import { chooseChannelBackend } from './channel';
import { EventHub } from './event-hub';
import { Endpoint } from '../../contract/topology';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { endpointOf } from '../core/destination';
import { ChannelClass } from '../core/events/channel-class';
import { DeliveryOptions, resolveDelivery } from '../core/events/delivery';
import { SequenceHub } from '../core/events/event-backend';
import { Flow } from '../core/events/flow';
import { checkLastReply, checkReplies } from '../core/events/replies';
import { resolveName } from '../core/objects/names';
import { ITarget, ObjectReference } from '../core/target';

/**
 * Props for `Sequence`.
 */
export interface SequenceProps {
  /**
   * The targets to call, in order.
   *
   * Each step gets the reply of the one before. So every step but the last needs a `replyType`.
   */
  readonly steps: ITarget[];

  /**
   * Where the last step's reply goes.
   *
   * @default - nowhere
   */
  readonly replyTo?: ITarget;

  /**
   * The retries and the dead letter for a step that fails.
   *
   * @default - those of `DeliveryOptions`
   */
  readonly delivery?: DeliveryOptions;

  /**
   * What keeps events between the steps. On Knative, a change has no effect on the steps that exist.
   *
   * @default - the class given to `Cluster.configure`, or else what its `eventing` chooses
   */
  readonly channelClass?: ChannelClass;

  /**
   * The sequence's name. It must be a DNS-1035 label of at most 36 characters.
   *
   * @default - the construct ids below the chart, in kebab case
   */
  readonly name?: string;
}

/** Leaves room for `-kn-sequence-NNN-kn-channel`, which Knative would otherwise shorten to a hash. */
const MAX_SEQUENCE_NAME_LENGTH = 36;

/**
 * Passes an event through several functions in turn.
 *
 * It runs on JetStream or on Knative Eventing.
 *
 * @see /docs/events.md
 */
export class Sequence extends EventHub {
  public readonly ref: ObjectReference;
  /** @internal */
  public readonly _hub: SequenceHub;

  constructor(scope: Construct, id: string, props: SequenceProps) {
    super(scope, id);
    const check = new Checker(this);
    props = checkOptions(check, 'SequenceProps', props);
    const name = resolveName(this, props.name, MAX_SEQUENCE_NAME_LENGTH);
    const backend = chooseChannelBackend(this, props.channelClass);
    const steps = {
      steps: check.nonEmpty('steps', props.steps, 'function'),
      replyTo: props.replyTo,
      delivery: resolveDelivery(check, props.delivery),
    };
    this._hub = backend.createSequence(this, name, steps);
    this.ref = this._hub.ref;
    this._register();

    const flow = Flow.of(this);
    const before = (index: number): Endpoint =>
      endpointOf({ ref: { ...this.ref, name: index === 0 ? name : `${name}/${index}` } });
    this._hub.steps.forEach(({ target, reply, deadLetter }, index, all) => {
      checkReplies(this, { target, reply }, this._hub);
      if (index === all.length - 1) checkLastReply(this, reply, this._hub);
      if (index > 0) flow.addNode(before(index), { description: `step ${index + 1} of the ${this._description}` });
      if (target === undefined) return;
      const replyTo = index === all.length - 1 ? reply?.endpoint : before(index + 1);
      flow.addLink({
        scope: this,
        from: before(index),
        to: target.endpoint,
        replyTo,
        deadLetter: deadLetter?.endpoint,
      });
    });
  }
}
