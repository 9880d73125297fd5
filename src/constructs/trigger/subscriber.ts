import { Checker } from '../core/checks/checker';
import { endpointOf } from '../core/destination';
import { resolveDelivery } from '../core/events/delivery';
import { Flow } from '../core/events/flow';
import { checkLastReply, checkReplies } from '../core/events/replies';
import { checkReachable, namespaceOf } from '../core/objects/references';
import { SourceContext } from '../core/source';
import { Channel, IChannel } from '../eventing/channel';
import { BoundFilter } from '../eventing/filter';
import { subscribe } from '../knative/subscribe';

/** Has the backend of a channel or broker deliver to a trigger's target. */
export function bindSubscriber(trigger: SourceContext, hub: IChannel, kinds: RegExp, filter?: BoundFilter): void {
  const { scope, allowLoop } = trigger;
  const check = new Checker(scope);
  if (!kinds.test(hub?.ref?.kind ?? '')) {
    check.fail(
      `Source.channel() takes a channel and Source.broker() a broker, but this was given ${hub?.ref ? `a ${hub.ref.kind}` : 'neither'}.`,
    );
    return;
  }
  const { kind, name, namespace } = hub.ref;
  checkReachable(check, namespaceOf(scope), namespace, `${kind.toLowerCase()} "${name}"`);

  // A user's own IChannel or IBroker has neither, and stands for an object of Knative's.
  const { _hub: backend, _policy: defaults = resolveDelivery(check, hub.delivery) } = hub as Partial<Channel>;
  const subscription = { trigger, filter: filter?.spec, delivery: resolveDelivery(check, trigger.delivery, defaults) };
  const { target, reply, deadLetter } = backend?.subscribe(subscription) ?? subscribe(hub.ref, subscription);
  if (target === undefined) return;

  const from = endpointOf(hub);
  if (kind !== 'Broker') checkReplies(scope, { target, reply }, backend);
  checkLastReply(scope, reply, backend);
  const replyTo = kind === 'Broker' ? from : reply?.endpoint;
  Flow.of(scope).addLink({
    scope,
    from,
    to: target.endpoint,
    filter,
    replyTo,
    deadLetter: deadLetter?.endpoint,
    allowLoop,
  });
}
