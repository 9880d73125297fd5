import type { IncomingMessage, ServerResponse } from 'node:http';
import { Activity } from './activity';
import { Addresses } from './addresses';
import { Directory } from './directory';
import { Halted, Unavailable } from './errors';
import { type FeedTrigger, type HubNode, isTimer, readTopology, type TimerTrigger } from '../topology';
import { Queues } from './events/queues';
import { type Result, Retrier, type Wait } from './events/retrier';
import { EventRouter } from './events/router';
import { Fleet, type FleetOptions, type Replacement } from './fleet';
import { IncomingCall } from './http/calls';
import { type Entrances, serveGateway } from './http/gateway';
import { LocalGuards, type ReadSecret, reportingLogger } from './http/guards';
import { type Answer, close, createLocalServer, exchange, listen, type Message } from './http/message';
import { Routes } from './http/routes';
import { Jobs } from './jobs';
import { limitsOf } from './limits';
import { DataStore } from './pods/data-store';
import type { Pod } from './pods/pod-process';
import { Workspace } from './pods/workspace';
import { Timers } from './timers';
import type { Endpoint } from '../contract/topology';
import type { CloudEvent } from '../runtime/shared/cloud-event';
import { delayMsOf, sizeRefusal } from '../engine/intake';

export interface LocalAppOptions extends Pick<FleetOptions, 'report' | 'advice' | 'standIns' | 'inspector'> {
  /** Takes the pause between two tries. */
  readonly wait: Wait;
  /** Hears of an error that is no fault of the app's. */
  readonly onError: (error: unknown) => void;
}

/** An app's manifests, running on this machine. */
export class LocalApp implements Entrances {
  public directory = new Directory(readTopology([]));
  public routes = new Routes([]);
  public readonly queues = new Queues();
  /** While set, the gateway refuses every request, giving this reason. */
  public closedBecause?: string = 'The app has not been loaded yet.';

  private held: Promise<unknown> = Promise.resolve();
  private store = new DataStore([], {});
  private readonly hubGuards = new WeakMap<HubNode, LocalGuards>();
  private readonly workspace = new Workspace();
  private readonly addresses = new Addresses((...call) => this.serveService(...call));
  private readonly gateway = createLocalServer((...call) => this.serveOutside(...call));
  private readonly activity: Activity;
  private readonly retrier: Retrier;
  private readonly fleet: Fleet;
  private readonly jobs: Jobs;
  private readonly router: EventRouter;
  private readonly timers: Timers;

  constructor(private readonly options: LocalAppOptions) {
    const { workspace, addresses } = this;
    const { report, wait, onError } = options;
    const directory = (): Directory => this.directory;
    const retrier = (this.retrier = new Retrier(report, wait, (name) => this.fleet.isDebugged(name)));
    const activity = (this.activity = new Activity((error) => error instanceof Halted || onError(error)));
    const fleet = (this.fleet = new Fleet({ ...options, addresses, workspace }));
    const jobs = (this.jobs = new Jobs({ fleet, retrier, workspace, activity, report }));
    const router = (this.router = new EventRouter({
      directory,
      retrier,
      activity,
      call: (...call) => this.post(...call),
      startJob: (...job) => this.startJob(...job),
      runJob: (...job) => this.runJob(...job),
      queues: this.queues,
      report,
    }));
    this.timers = new Timers({ directory, router, jobs, retrier, report });
  }

  /** What does not run here, or runs otherwise, in sentences. */
  public get limits(): string[] {
    return limitsOf(this.directory.topology, this.fleet.versions);
  }

  /** The names of the stand-ins that stand in for nothing. */
  public get strayStandIns(): string[] {
    const names = this.directory.callable.flatMap((endpoint) => this.directory.aliasesOf(endpoint));
    return [...this.options.standIns.keys()].filter((name) => !names.includes(name));
  }

  /** All that a stand-in may take the place of. */
  public get callableNames(): string[] {
    return this.fleet.versions.map(({ name }) => name);
  }

  /** Opens the gateway on loopback, and gives its port. */
  public listen(port: number): Promise<number> {
    return listen(this.gateway, port);
  }

  /**
   * Runs these manifests from now on. A function that has not changed keeps its process.
   * @param values For Secrets and ConfigMaps, by `OBJECT.KEY` or a bare key.
   */
  public async load(
    manifests: readonly object[],
    values: Readonly<Record<string, string>>,
  ): Promise<{ readonly replaced: Promise<Replacement[]> }> {
    const directory = new Directory(readTopology(manifests));
    const store = new DataStore(manifests, values);
    const switchOver = await this.fleet.prepare(directory, store);
    this.directory = directory;
    this.store = store;
    this.routes = new Routes(directory.topology.triggers.filter((trigger) => trigger.kind === 'http'));
    this.closedBecause = undefined;
    return { replaced: switchOver() };
  }

  public guardsOf(hub: HubNode): LocalGuards {
    if (!this.hubGuards.has(hub)) {
      const readSecret: ReadSecret = (name) => this.store.named('Secret', hub.namespace, name) ?? [];
      const log = reportingLogger(hub.name, this.options.report);
      this.hubGuards.set(hub, new LocalGuards({ routes: hub.durable?.routes }, readSecret, log));
    }
    return this.hubGuards.get(hub)!;
  }

  /** Has requests to the gateway wait for something, such as the next version of the app. */
  public hold(until: Promise<unknown>): void {
    this.held = until;
  }

  /** Starts the functions ahead of their first calls. One that cannot start says so in its log. */
  public startFunctions(isWanted: (pod: Pod) => boolean): Promise<void> {
    return this.fleet.warmUp(isWanted);
  }

  /** Fires the schedules that are now loaded whenever they are due. */
  public keepTime(): void {
    this.timers.keep(this.directory.topology.triggers.filter(isTimer), (due) => void this.track(this.timers.tick(due)));
  }

  /** Tries once, as a sender from outside Knative does. */
  public send(from: string, target: Endpoint, event: CloudEvent, delayMs?: number): Promise<void> {
    return this.track(this.router.follow({ from, target, delivery: { retries: 0 }, delayMs }, event));
  }

  /** Like `send`, for an event that came over HTTP. Throws the `Refusal` that a JetStream's dispatcher would answer with. */
  public publish(from: string, target: Endpoint, event: CloudEvent, headers: Message['headers'] = {}): Promise<void> {
    if (!this.directory.hubAt(target)?.durable) return this.send(from, target, event);
    const refusal = sizeRefusal(event);
    if (refusal) throw refusal;
    return this.send(from, target, event, delayMsOf(headers));
  }

  public feed({ name, target, delivery, replyTo }: FeedTrigger, event: CloudEvent): Promise<void> {
    return this.track(this.router.follow({ from: name, trigger: name, target, delivery, replyTo }, event));
  }

  public fire(trigger: TimerTrigger): Promise<void> {
    return this.track(this.timers.fire(trigger));
  }

  public idle(): Promise<void> {
    return this.activity.idle();
  }

  /** Waits for the lines that the functions log just after their answers. */
  public flushLogs(): Promise<void> {
    return this.fleet.flushLogs();
  }

  /** Drops the events that are under way. */
  public async cancel(): Promise<void> {
    this.retrier.halt();
    await this.idle();
    this.retrier.resume();
  }

  public async stop(): Promise<void> {
    this.retrier.halt();
    this.timers.keep([], () => undefined);
    await Promise.all([close(this.gateway), this.addresses.close(), this.fleet.stop()]);
    await this.workspace.close();
  }

  private track(work: Promise<void>): Promise<void> {
    this.activity.add(work);
    return work.catch(() => undefined);
  }

  private async post(target: Endpoint, message: Message, signal: AbortSignal): Promise<Answer> {
    const backend = this.fleet.backendOf(target);
    const origin = await backend.origin('internal');
    const { pathname, search } = 'url' in target ? new URL(target.url) : { pathname: '/', search: '' };
    const request = { ...message, target: pathname + search === '/' ? '' : pathname + search };
    return exchange(origin, request, signal).catch((error: unknown) => {
      if (!signal.aborted) backend.onBrokenCall?.();
      throw error;
    });
  }

  private startJob(target: Endpoint, event: CloudEvent): boolean {
    const node = this.directory.functionAt(target);
    if (node?.job) this.jobs.accept(node, this.directory.nameOf(target), event);
    return node?.job !== undefined;
  }

  private runJob(target: Endpoint, event: CloudEvent): Promise<Result> | undefined {
    const node = this.directory.functionAt(target);
    const name = this.directory.nameOf(target);
    return node?.job && this.jobs.run(node, { from: name, to: name, event });
  }

  private serveOutside(request: IncomingMessage, response: ServerResponse): void {
    this.serve(request, response, undefined, async (call) => {
      // A later edit may have overtaken the one that it waited for.
      for (let held; held !== this.held;) await (held = this.held);
      if (this.closedBecause !== undefined) throw new Unavailable(this.closedBecause);
      await serveGateway(this, call);
    });
  }

  private serveService(from: string, to: Endpoint, request: IncomingMessage, response: ServerResponse): void {
    this.serve(request, response, from, (call) =>
      this.directory.hubAt(to)
        ? call.takeEvent(null, (event, headers) => this.publish(from, to, event, headers))
        : call.forward(to),
    );
  }

  private serve(
    request: IncomingMessage,
    response: ServerResponse,
    from: string | undefined,
    work: (call: IncomingCall) => Promise<void>,
  ): void {
    const surroundings = { directory: () => this.directory, fleet: this.fleet, report: this.options.report };
    const call = new IncomingCall(surroundings, request, response, from);
    this.activity.add(call.run(() => work(call)));
  }
}
