import { Cron } from 'cdk8s';
import { Kind } from '../../../contract/kinds';
import { Checker } from '../../core/checks/checker';
import { checkCron } from '../../core/checks/cron';
import { checkOptions } from '../../core/checks/options';
import { bindDestination } from '../../core/destination';
import { QUEUE_OPTIONS } from '../../core/events/delivery';
import { payloadOf, TimerOptions, timeZoneOf } from '../../core/events/timer';
import { namespaceOf } from '../../core/objects/references';
import { createTriggerObject } from '../../core/objects/trigger-object';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { checkHandOver } from '../failures';

const DESCRIPTION = 'Source.ping';

export class PingSource implements ISource {
  constructor(
    private readonly schedule: string | Cron,
    private readonly options: TimerOptions,
  ) {}

  public bindSource(context: SourceContext): SourceConfig {
    const { scope } = context;
    const check = new Checker(scope);
    const options = checkOptions(check, 'TimerOptions', this.options);
    const data = payloadOf(check, options);
    // Under exactly "application/json", Knative refuses any JSON but an object.
    const contentType = data?.startsWith('{') ? 'application/json' : 'application/json; charset=utf-8';
    const target = bindDestination({ scope, namespace: namespaceOf(scope) }, 'target', context.target);
    const fix = QUEUE_OPTIONS.some((option) => context.delivery?.[option] !== undefined)
      ? "Instead, target a channel on JetStream, and set it on that one's trigger"
      : 'Use Source.schedule, or target a channel';
    checkHandOver(context, DESCRIPTION, target, fix);
    createTriggerObject(context, {
      ...Kind.PING_SOURCE,
      spec: {
        schedule: checkCron(check, 'schedule', this.schedule, { seconds: true, macros: true }),
        timezone: timeZoneOf(check, options),
        ...(data !== undefined && { contentType, data }),
        sink: target?.spec,
      },
    });
    return { description: DESCRIPTION, supportsDelivery: true };
  }
}
