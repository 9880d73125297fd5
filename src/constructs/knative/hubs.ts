import { Construct } from 'constructs';
import { HubTraits, subscribe } from './subscribe';
import { MAX_NAME_LENGTH } from '../../rules/names';
import { eventingUrl, serviceUrl } from '../core/cluster';
import { BrokerClass } from '../core/events/broker-class';
import { SubscribableHub } from '../core/events/event-backend';
import { ObjectReference } from '../core/target';

// A channel or broker of Knative's, whether or not this app creates it.

export function channelAt(scope: Construct, ref: ObjectReference, traits: HubTraits, url?: string): SubscribableHub {
  return {
    ref,
    subscribe: (subscription) => subscribe(ref, subscription, traits),
    url: (check) => {
      if (url !== undefined || ref.name.length <= MAX_NAME_LENGTH) {
        return url ?? channelUrl(scope, ref.name, ref.namespace);
      }
      check.fail(
        `Knative shortens the address of the ${ref.kind.toLowerCase()} "${ref.name}". Give Channel.fromName() its \`url\`.`,
      );
      return undefined;
    },
  };
}

export function brokerAt(
  scope: Construct,
  ref: ObjectReference,
  brokerClass?: BrokerClass,
  url?: string,
): SubscribableHub {
  return {
    ref,
    subscribe: (subscription) => subscribe(ref, subscription, traitsOf(brokerClass)),
    url: (check) => {
      if (url !== undefined) return url;
      if (brokerClass) return eventingUrl(scope, brokerClass._implementation.ingress, ref.name, ref.namespace);
      check.fail(
        `The address of the broker "${ref.name}" depends on its class, which is not known. Give the broker a \`brokerClass\` ` +
          "(Knative's default is BrokerClass.CHANNEL_BASED) or a `url`.",
      );
      return undefined;
    },
  };
}

export function channelUrl(scope: Construct, name: string, namespace: string | undefined): string {
  return serviceUrl(scope, `${name}-kn-channel`, namespace);
}

export function traitsOf(brokerClass: BrokerClass | undefined): HubTraits {
  return {
    kafka: brokerClass && brokerClass._implementation.className === 'Kafka' && {},
    isInMemory: brokerClass === BrokerClass.IN_MEMORY,
  };
}
