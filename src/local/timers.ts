import type { Cron } from 'croner';
import { clockOf } from './clock';
import type { Directory } from './directory';
import { fullName, type TimerTrigger } from '../topology';
import type { Receive } from './events/receivers';
import type { Retrier } from './events/retrier';
import type { KnativeRouter } from './events/router';
import type { Jobs } from './jobs';
import type { Reporter } from './reports';
import { INPUT_HEADER } from '../contract/runtime-config';
import type { Result } from '../engine/delivery-rules';
import { bodyOf, createEvent, type Message, toBinaryMessage } from '../runtime/shared/cloud-event';

interface TimersOptions {
  readonly directory: () => Directory;
  readonly router: KnativeRouter;
  readonly receive: Receive;
  readonly jobs: Jobs;
  readonly retrier: Retrier;
  readonly report: Reporter;
}

/** Runs schedules as CronJobs and PingSources do. */
export class Timers {
  private clocks: Cron[] = [];
  private readonly runs = new Map<string, Set<AbortController>>();

  constructor(private readonly options: TimersOptions) {}

  /** From now on, has `onDue` told when each of these is due, and no others. */
  public keep(triggers: readonly TimerTrigger[], onDue: (trigger: TimerTrigger) => void): void {
    this.clocks.forEach((clock) => clock.stop());
    const active = triggers.filter(({ isSuspended }) => !isSuspended);
    this.clocks = active.map((trigger) => clockOf(trigger).schedule(() => onDue(trigger)));
  }

  /** A run by the clock, which gives way to the last one, or ends it, as `overlap` says. */
  public async tick(trigger: TimerTrigger): Promise<void> {
    const running = [...(this.runs.get(fullName(trigger)) ?? [])];
    if (trigger.overlap === 'Replace') running.forEach((run) => run.abort(new Error('the next run replaced it')));
    if (trigger.overlap !== 'Forbid' || running.length === 0) return this.fire(trigger);
    const message = `${trigger.name} is due, but skips this run, as its last has not finished.`;
    return this.options.report({ type: 'notice', level: 'info', message });
  }

  public async fire(trigger: TimerTrigger): Promise<void> {
    const run = new AbortController();
    const runs = this.runs.get(fullName(trigger)) ?? new Set();
    this.runs.set(fullName(trigger), runs.add(run));
    await this.run(trigger, run.signal).finally(() => runs.delete(run));
  }

  private async run(
    { kind, name, event: template, target, delivery }: TimerTrigger,
    signal: AbortSignal,
  ): Promise<void> {
    const { router, receive, jobs, retrier } = this.options;
    const directory = this.options.directory();
    const { data, ...attributes } = template;
    const event = createEvent(attributes, bodyOf(data, attributes.datacontenttype));
    if (kind === 'ping') return router.follow({ from: name, trigger: name, target, delivery }, event);

    const hop = { from: name, to: directory.nameOf(target), trigger: name, event };
    const node = directory.functionAt(target);
    if (node?.job) return void (await jobs.run(node, hop, signal));
    const { headers, body } = toBinaryMessage(event);
    const request = (): Message => ({ headers: { ...headers, [INPUT_HEADER]: 'schedule' }, body });
    // A Job tries again whatever the status.
    const attempt = (ending: AbortSignal): Promise<Result> => receive(target, { event, request }, ending);
    return void (await retrier.run({ hop: { ...hop, role: 'event' }, policy: delivery, signal, attempt }));
  }
}
