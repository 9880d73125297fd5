import { bindSubscriber } from './subscriber';
import { createTriggerObject } from './trigger-object';
import { Checker } from '../core/checker';
import { endpointOf } from '../core/destination';
import { Flow } from '../core/flow';
import { ISource, SourceConfig, SourceContext } from '../core/source';
import { IBroker } from '../eventing/broker';
import { bindFilter, Filter } from '../eventing/filter';

/**
 * Options for `Source.broker`.
 */
export interface BrokerSourceOptions {
  /**
   * Which events to take.
   *
   * @default - all, replies included
   */
  readonly filter?: Filter;
}

export class BrokerSource implements ISource {
  constructor(
    private readonly broker: IBroker,
    private readonly options: BrokerSourceOptions,
  ) {}

  public bindSource(context: SourceContext): SourceConfig {
    const config = { description: 'Source.broker', supportsDelivery: true };
    const { scope, allowLoop } = context;
    const check = new Checker(scope);
    // A filter in the wrong place would otherwise be no filter, and deliver every event.
    if (Object.keys(this.options).some((key) => key !== 'filter')) {
      check.fail(
        'The only option of Source.broker() is `filter`. Write Source.broker(broker, { filter: Filter.type("order.created") }).',
      );
    }
    const filter = this.options.filter === undefined ? undefined : bindFilter(check, this.options.filter);
    const subscriber = bindSubscriber(context, this.broker, /^Broker$/);
    if (subscriber?.target === undefined) return config;

    const { name, target, delivery } = subscriber;
    createTriggerObject(context, {
      apiVersion: 'eventing.knative.dev/v1',
      kind: 'Trigger',
      name,
      namespace: this.broker.ref.namespace,
      spec: {
        broker: this.broker.ref.name,
        filters: filter && [filter.spec],
        subscriber: target.spec,
        delivery: delivery.spec,
      },
    });

    const from = endpointOf(this.broker);
    Flow.of(scope).addLink({
      scope,
      from,
      to: target.endpoint,
      filter,
      replyTo: from,
      deadLetter: delivery.deadLetter?.endpoint,
      allowLoop,
    });
    return config;
  }
}
