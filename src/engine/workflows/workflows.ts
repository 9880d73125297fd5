import { setMaxListeners } from 'node:events';
import { answersOf } from './answers';
import { CallDelivery, type QueueSetting, TurnDelivery } from './deliveries';
import { isName } from './limits';
import { toRunEvent } from './outbox';
import type { Answerers, Ask, Questions, Start } from './questions';
import { sweep, sweepEveryMs } from './sweep';
import { Turns } from './turns';
import { type WorkflowPorts, Writer } from './writer';
import type { QueueConfig } from '../../contract/dispatcher';
import type { RunCounts, WorkflowConfig } from '../../contract/workflow';
import type { WorkflowState } from '../../contract/workflow-api';
import type { Receipt, Report } from '../../contract/workflow-turn';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import { derivedId } from '../../runtime/shared/ids';
import { Refusal } from '../../runtime/shared/refusal';
import { tracer } from '../../runtime/shared/tracer';
import type { Caller } from '../delivery';
import { sizeRefusal } from '../intake';
import type { Lead, Ports } from '../ports';
import type { Sender } from '../sender';
import { Serial } from '../serial';

/** A workflow whose runs this engine writes. */
interface Led {
  readonly writer: Writer;
  readonly answers: Answerers;
  readonly turns: Turns;
  sweepAt: number;
}

interface Question {
  readonly topic: keyof Questions;
  readonly request: object;
}

/** With neither, the engine that was asked is the writer no more. */
interface Reply {
  readonly answer?: object;
  readonly refusal?: { readonly status: number; readonly message: string };
}

/** Together they outlast the change of a leader, and end before a caller gives up. */
const PAUSES_MS = [0, 10, 40, 150, 300, 500, 1000, 1000, 1000, 2000, 2000];
const FIRST_SWEEP_MS = 300_000;

/** The workflows of one JetStream. Whoever leads a workflow's queue of turns writes its runs, and the others ask that engine. */
export class Workflows {
  private readonly led = new Map<string, Led>();
  private readonly readings = new Serial();

  constructor(
    private readonly configs: readonly WorkflowConfig[],
    private readonly givenPorts: Ports,
    private readonly stopping: AbortSignal,
  ) {}

  /** Of the workflows that this engine leads. */
  public get counts(): Map<string, RunCounts> {
    return new Map([...this.led].map(([name, { writer }]) => [name, writer.table.counts]));
  }

  public readonly ask: Ask = async (workflow, topic, request) => {
    const { runs, clock } = this.ports;
    let problem = 'no dispatcher leads it';
    for (const pauseMs of PAUSES_MS) {
      const led = this.led.get(workflow);
      const waitMs = 'waitMs' in request ? Number(request.waitMs) || 0 : 0;
      const { answer, refusal }: Reply = led
        ? await replyOf(led, { topic, request })
        : await runs.store
            .ask(workflow, { topic, request }, waitMs)
            .catch((error: Error) => ((problem = error.message), {}));
      if (answer) return answer as never;
      if (refusal) throw new Refusal(refusal.status, refusal.message);
      await (pauseMs === 0 ? clock.sleep(0) : runs.wait(pauseMs));
    }
    throw new Refusal(503, `The workflow "${workflow}" cannot be reached, as ${problem}.`, [['retry-after', '1']]);
  };

  public has(workflow: string): boolean {
    return this.configs.some(({ name }) => name === workflow);
  }

  /** Starts a run, with the event's id unless it is given one. */
  public async start(
    workflow: string,
    event: CloudEvent,
    { id, identity, admission = 'new' }: Partial<Omit<Start, 'event' | 'parent'>> = {},
  ): Promise<{ id: string; isNew: boolean }> {
    const refusal = sizeRefusal(event);
    if (refusal) throw refusal;
    const { attributes, body } = event;
    // All of a run's turns are part of one trace.
    const span = attributes.traceparent ? undefined : tracer?.startSend('publish', workflow, attributes);
    span?.end();
    const traced = span ? { attributes: { ...attributes, traceparent: span.traceparent }, body } : event;
    id ??= isName(attributes.id) ? attributes.id : derivedId([attributes.id]);
    return this.ask(workflow, 'start', { id, event: toRunEvent(traced), identity, admission });
  }

  public async report(workflow: string, reports: readonly Report[]): Promise<Receipt[]> {
    return (await this.ask(workflow, 'report', { reports, isLeaving: this.stopping.aborted })).receipts;
  }

  /** What handles a queue's events while a lead lasts, if the queue is a workflow's. */
  public async callerFor(
    queue: QueueConfig,
    lead: Lead,
    onFailure: (error: unknown) => void,
  ): Promise<((sender: Sender) => Caller) | undefined> {
    const config = this.configs.find((one) => queuesOf(one).includes(queue.name));
    if (config === undefined) return undefined;
    const { ports, ask } = this;
    const setting = (sender: Sender): QueueSetting => ({
      workflow: config.name,
      queue,
      ports,
      sender,
      ask,
      ended: lead.ended,
    });
    if (queue.name !== config.turns) return (sender) => new CallDelivery(setting(sender));

    const { turns } = await this.open(config, lead.ended, onFailure);
    return (sender) => new TurnDelivery(setting(sender), turns);
  }

  /** Opens the runs of a workflow that has left the app, and that nothing leads, so that they can be read. */
  public whileOpen<T>(name: string, read: () => Promise<T>): Promise<T> {
    return this.readings.run(async () => {
      if (!(await this.states([])).some((state) => state.name === name)) {
        throw new Refusal(404, `There is no workflow "${name}".`);
      }
      // During a rollout, the version that has it may be running.
      if (await this.ports.runs.store.ask(name, { topic: 'get', request: { id: '' } }, 0).catch(() => false)) {
        return read();
      }
      const closer = new AbortController();
      try {
        await this.open(
          { name, version: 0, retentionMs: Infinity, port: 0, turns: '' },
          closer.signal,
          () => undefined,
        );
        return await read();
      } finally {
        closer.abort();
      }
    });
  }

  /** Call it often. It goes through the runs of each workflow that is due for that. */
  public async sweep(): Promise<void> {
    for (const led of [...this.led.values()]) {
      const now = led.writer.now();
      if (now < led.sweepAt) continue;
      led.sweepAt = now + sweepEveryMs(led.writer);
      await sweep(led.writer);
    }
  }

  /** @param queues The names of all stored queues. */
  public async states(queues: readonly string[]): Promise<WorkflowState[]> {
    const stored = new Map((await this.givenPorts.runs?.store.workflows())?.map(({ name, counts }) => [name, counts]));
    return [...new Set([...this.configs.map(({ name }) => name), ...stored.keys()])].map((name) => {
      const config = this.configs.find((one) => one.name === name);
      // A queue is named WORKFLOW/PURPOSE, and then has any namespace.
      const own = config
        ? queuesOf(config)
        : queues.filter((queue) => queue !== name && queue.replace(/\/[^.]*/, '') === name);
      return { name, isDeclared: config !== undefined, counts: this.counts.get(name) ?? stored.get(name), queues: own };
    });
  }

  /** Deletes all that is stored of a workflow that has left the app, and gives the number of its runs. */
  public async purge({ name, isDeclared, counts, queues }: WorkflowState): Promise<number> {
    if (isDeclared) throw new Refusal(409, `The workflow "${name}" is in the app. Cancel its runs instead.`);
    const { store, runs } = this.ports;
    for (const queue of queues) for (const state of ['delayed', 'due'] as const) await store.purge(state, queue);
    await runs.store.drop(name);
    return Object.values(counts ?? {}).reduce((sum, count) => sum + count, 0);
  }

  private async open(config: WorkflowConfig, closed: AbortSignal, close: (error: unknown) => void): Promise<Led> {
    const { ports, ask } = this;
    const answer = async (question: object): Promise<Reply> => {
      const current = this.led.get(config.name);
      return current ? replyOf(current, question as Question) : {};
    };
    const journals = await ports.runs.store.open(config.name, answer, closed);
    closed.throwIfAborted();
    setMaxListeners(0, closed);
    const writer = new Writer(config, ports, journals, closed, { ask, close });
    const turns = new Turns(writer);
    const answers = { ...answersOf(writer), report: turns.report, close: turns.close };
    // Soon, as an app that is deployed every hour would otherwise never be swept.
    const led = { writer, turns, answers, sweepAt: writer.now() + Math.min(FIRST_SWEEP_MS, sweepEveryMs(writer)) };
    this.led.set(config.name, led);
    closed.addEventListener('abort', () => this.led.delete(config.name));
    return led;
  }

  private get ports(): WorkflowPorts {
    return this.givenPorts as WorkflowPorts;
  }
}

export function queuesOf({ turns, invokes = {} }: WorkflowConfig): string[] {
  return [...new Set([turns, ...Object.values(invokes).flatMap((callee) => ('queue' in callee ? callee.queue : []))])];
}

async function replyOf({ answers, writer }: Led, { topic, request }: Question): Promise<Reply> {
  try {
    return { answer: await answers[topic](request as never) };
  } catch (error) {
    if (error instanceof Refusal && (error.status < 500 || error.status === 507)) {
      return { refusal: { status: error.status, message: error.message } };
    }
    if (!writer.closed.aborted) writer.ports.observer.warn('Could not change a run', { reason: String(error) });
    return {};
  }
}
