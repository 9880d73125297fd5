import { bindSubscriber } from './subscriber';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { ISource, SourceConfig, SourceContext } from '../core/source';
import { IBroker } from '../eventing/broker';
import { bindFilter, Filter } from '../eventing/filter';

/**
 * Options for `Source.broker`.
 */
export interface BrokerSourceOptions {
  /**
   * Selects the events that the trigger gets.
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
    const check = new Checker(context.scope);
    const isBare = this.options instanceof Filter;
    if (isBare) check.fail('Source.broker() takes its filter as an option. Write Source.broker(broker, { filter }).');
    const options = isBare ? {} : checkOptions(check, 'BrokerSourceOptions', this.options);
    const filter = options.filter === undefined ? undefined : bindFilter(check, options.filter);
    bindSubscriber(context, this.broker, /^Broker$/, filter);
    return { description: 'Source.broker', supportsDelivery: true };
  }
}
