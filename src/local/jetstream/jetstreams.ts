import { type JetStreamOptions, LocalJetStream } from './local-jetstream';
import type { JetStreamPlan } from './plan';
import { type AdminApi, type DeadLetterSelection, endpointAt, type QueuedEvent } from '../../contract/dispatcher';
import type { Endpoint } from '../../contract/topology';
import { administer } from '../../engine/admin';
import { ACCEPTED, type Result, resultOf } from '../../engine/delivery-rules';
import type { Engine } from '../../engine/engine';
import { identityOf } from '../../engine/identity';
import type { Queues } from '../../engine/queues';
import type { Workflows } from '../../engine/workflows/workflows';
import { compareText } from '../../rules/text';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import { Refusal } from '../../runtime/shared/refusal';
import { fullName, keyOf, type Queue, type WorkflowNode } from '../../topology';
import { LocalError } from '../errors';

const REPEAT = 'a repeat, which is stored once';

/** Runs an app's JetStreams in memory, on the engine that their dispatchers run. */
export class JetStreams {
  /** By full name. */
  private readonly all = new Map<string, LocalJetStream>();
  /** By the key of the hub's endpoint. */
  private readonly hubs = new Map<string, { readonly jetStream: LocalJetStream; readonly path: string }>();

  constructor(private readonly options: JetStreamOptions) {}

  /** One that has left the app keeps its events, as its volume would. */
  public switchTo(plans: ReadonlyMap<string, JetStreamPlan>): void {
    for (const [name, jetStream] of this.all) {
      const empty = { config: { name: jetStream.plan.config.name, hubs: [], queues: [] }, courses: {} };
      jetStream.switchTo(plans.get(name) ?? empty).catch(this.options.onError);
    }
    this.hubs.clear();
    for (const [name, plan] of plans) {
      const jetStream = this.all.get(name) ?? new LocalJetStream(plan, this.options);
      this.all.set(name, jetStream);
      for (const path of plan.config.hubs) this.hubs.set(keyOf(endpointAt(path)), { jetStream, path });
    }
  }

  /** The running engine of each, by its full name. */
  public get engines(): Map<string, Engine> {
    return new Map([...this.all].map(([name, { engine }]) => [name, engine]));
  }

  public hasHub(endpoint: Endpoint): boolean {
    return this.hubs.has(keyOf(endpoint));
  }

  /** Gives what the hub's dispatcher would answer. */
  public async publish(hub: Endpoint, event: CloudEvent, delayMs?: number): Promise<Result> {
    const { jetStream, path } = this.hubs.get(keyOf(hub))!;
    try {
      const { isRepeat, takers } = await jetStream.engine.hubs.publish(path, event, delayMs);
      return { ...resultOf(ACCEPTED), problem: isRepeat ? REPEAT : takers === 0 ? 'no trigger takes it' : undefined };
    } catch (error) {
      return resultOfRefusal(error);
    }
  }

  /** Those of the JetStream that keeps a workflow's runs. */
  public workflowsOf({ dispatcher }: WorkflowNode): Workflows {
    return this.all.get(fullName(dispatcher))!.engine.workflows;
  }

  /** Gives what the workflow's dispatcher would answer to an event. */
  public async start(node: WorkflowNode, event: CloudEvent): Promise<Result> {
    const identity = identityOf(node.storedAs, event);
    const starting = this.workflowsOf(node).start(node.storedAs, event, { identity });
    return starting.then(
      ({ isNew }) => ({ ...resultOf(ACCEPTED), problem: isNew ? undefined : REPEAT }),
      resultOfRefusal,
    );
  }

  /** Answers for all JetStreams what a dispatcher's `AdminApi` says of workflows. */
  public async administer(path: string, request: { readonly workflow?: string }): Promise<object> {
    const engines = [...this.all.values()].map(({ engine }) => engine);
    const states = (await Promise.all(
      engines.map((engine) => administer(engine, '/queues', {})),
    )) as AdminApi['/queues']['answer'][];
    if (path === '/queues') {
      return {
        queues: states.flatMap(({ queues }) => queues),
        workflows: states.flatMap(({ workflows = [] }) => workflows),
      };
    }
    const engine =
      engines[states.findIndex(({ workflows }) => workflows?.some(({ name }) => name === request.workflow))];
    if (engine === undefined) throw new Refusal(404, `There is no workflow "${request.workflow}".`);
    return administer(engine, path, request);
  }

  /** Takes an event as if a trigger's outside source had given it. */
  public async feed({ dispatcher, name }: Queue, event: CloudEvent): Promise<void> {
    if (await this.all.get(fullName(dispatcher))!.feed(name, event)) return;
    this.options.report({ type: 'notice', level: 'info', message: `The event for ${name} is ${REPEAT}.` });
  }

  /** Oldest first. */
  public deadLetters(selection: DeadLetterSelection): QueuedEvent[] {
    const letters = this.select(selection).flatMap(([, own]) => own);
    return letters.sort((a, b) => compareText(a.time, b.time));
  }

  public async redrive(selection: DeadLetterSelection): Promise<{ count: number; skipped: number }> {
    const results = await this.change(selection, (queues, own) => queues.redrive(own));
    return { count: sum(results.map(({ count }) => count)), skipped: sum(results.map(({ skipped }) => skipped)) };
  }

  public async purge(selection: DeadLetterSelection): Promise<{ count: number }> {
    return { count: sum(await this.change(selection, (queues, own) => queues.purgeDeadLetters(own))) };
  }

  /** Drops all but the dead letters, once the engines' calls have ended. */
  public async stop(): Promise<void> {
    await Promise.all([...this.all.values()].map((jetStream) => jetStream.stop()));
  }

  public resume(): void {
    this.all.forEach((jetStream) => jetStream.resume());
  }

  /** Each engine knows only the ids of its own dead letters. */
  private change<T>(
    selection: DeadLetterSelection,
    work: (queues: Queues, own: DeadLetterSelection) => Promise<T>,
  ): Promise<T[]> {
    return Promise.all(
      this.select(selection).map(([{ engine }, letters]) =>
        work(engine.queues, selection.ids ? { ids: letters.map(({ id }) => id) } : selection),
      ),
    );
  }

  private select({ ids, trigger }: DeadLetterSelection): [LocalJetStream, QueuedEvent[]][] {
    const kept = [...this.all.values()].map((jetStream) => [jetStream, jetStream.deadLetters] as const);
    const known = new Set(kept.flatMap(([, letters]) => letters.map(({ id }) => id)));
    const unknown = ids?.find((id) => !known.has(id));
    if (unknown !== undefined) throw new LocalError(`There is no dead letter "${unknown}".`);
    const wanted = ids ? new Set(ids) : known;
    const isChosen = (letter: QueuedEvent): boolean =>
      wanted.has(letter.id) && (trigger ?? letter.trigger) === letter.trigger;
    return kept.map(([jetStream, letters]) => [jetStream, letters.filter(isChosen)]);
  }
}

function resultOfRefusal(error: unknown): Result {
  if (!(error instanceof Refusal)) throw error;
  return { ...resultOf({ ...ACCEPTED, status: error.status }), problem: error.message };
}

function sum(counts: readonly number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}
