import { Random } from './random';
import { ACCEPTED, Result, resultOf } from '../../../src/engine/delivery-rules';
import { BrokenCall, Clock, Leg, Transport, Unreachable } from '../../../src/engine/ports';
import { toBinaryMessage } from '../../../src/runtime/shared/cloud-event';

/** A call that succeeded. */
export interface Call {
  readonly event: string;
  readonly queue: string;
  readonly service: string;
  /** The steps that the event had passed before. */
  readonly trail: readonly string[];
  readonly isLastStep: boolean;
  readonly startedAt: number;
  readonly endedAt: number;
}

const MAX_CALL_MS = 1500;
const MAX_OUTAGE_MS = 20_000;

/** Services that are slow, fail in every way, and are down for a while. A step adds its name to the event. */
export class Targets implements Transport {
  public readonly calls: Call[] = [];
  public areWell = false;

  private readonly downUntil = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  public async send({ to, queue, event }: Leg): Promise<Result> {
    const { clock, random } = this;
    const [service] = new URL((to as { url: string }).url).hostname.split('.');
    const startedAt = clock.now();
    const happens = (chance: number) => !this.areWell && random.percent(chance);
    if (startedAt < (this.downUntil.get(service) ?? 0)) throw new Unreachable('no pod');
    if (happens(3)) this.downUntil.set(service, startedAt + random.below(MAX_OUTAGE_MS));
    await clock.sleep(random.below(MAX_CALL_MS));
    if (happens(3)) throw new BrokenCall('the pod died');
    if (happens(20)) return resultOf({ ...ACCEPTED, status: random.pick([500, 500, 503, 429, 400])! });

    const trail = event.body.toString().split(' ').filter(Boolean);
    const isStep = queue.label !== undefined;
    const isLastStep = isStep && queue.replyTo === undefined;
    const call = { event: event.attributes.id, queue: queue.name, service, trail, isLastStep };
    this.calls.push({ ...call, startedAt, endedAt: clock.now() });
    if (!isStep) return resultOf(ACCEPTED);
    return resultOf({
      status: 200,
      ...toBinaryMessage({ ...event, body: Buffer.from([...trail, service].join(' ')) }),
    });
  }
}
