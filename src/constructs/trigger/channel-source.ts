import { bindSubscriber } from './subscriber';
import { Checker } from '../core/checks/checker';
import { ISource, SourceConfig, SourceContext } from '../core/source';
import { IChannel } from '../eventing/channel';

export class ChannelSource implements ISource {
  constructor(
    private readonly channel: IChannel,
    private readonly wasGivenOptions: boolean,
  ) {}

  public bindSource(context: SourceContext): SourceConfig {
    if (this.wasGivenOptions) {
      new Checker(context.scope).fail(
        'Source.channel() has no options: every event is delivered. To filter, use a Broker.',
      );
    }
    bindSubscriber(context, this.channel, /Channel$/);
    return { description: 'Source.channel', supportsDelivery: true, supportsReplyTo: true };
  }
}
