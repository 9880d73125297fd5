import type { IncomingMessage, ServerResponse } from 'node:http';
import { Activity } from './activity';
import { Addresses } from './addresses';
import { LocalBuckets } from './buckets';
import { Directory } from './directory';
import { Halted, Unavailable } from './errors';
import {
  type FeedTrigger,
  type FunctionNode,
  type HubNode,
  isTimer,
  readTopology,
  type TimerTrigger,
  type WorkflowNode,
} from '../topology';
import { callWithBatch } from './events/direct-batch';
import { Receivers, type Receive } from './events/receivers';
import { Retrier } from './events/retrier';
import { KnativeRouter } from './events/router';
import { Tries } from './events/tries';
import { type Condition, Fleet, type FleetOptions, type Replacement } from './fleet';
import { IncomingCall } from './http/calls';
import { serveRuns } from './http/durable';
import { type Entrances, serveGateway } from './http/gateway';
import { LocalGuards, type ReadSecret, reportingLogger } from './http/guards';
import { fetchKeys } from './http/issuers';
import { close, createLocalServer, listen, type Message } from './http/message';
import { Routes } from './http/routes';
import { JetStreams } from './jetstream/jetstreams';
import { planJetStreams } from './jetstream/plan';
import { ReportDesk } from './jetstream/report-desk';
import { Jobs } from './jobs';
import { limitsOf } from './limits';
import { DataStore } from './pods/data-store';
import type { Pod } from './pods/pod-process';
import { Workspace } from './pods/workspace';
import { Timers } from './timers';
import type { Witness } from './witness';
import type { JwtConfig } from '../contract/auth';
import type { Endpoint } from '../contract/topology';
import type { Result } from '../engine/delivery-rules';
import { delayMsOf } from '../engine/intake';
import type { Clock } from '../engine/ports';
import { type CloudEvent, toBinaryMessage } from '../runtime/shared/cloud-event';
import { Refusal } from '../runtime/shared/refusal';

export interface LocalAppOptions extends Pick<FleetOptions, 'report' | 'advice' | 'standIns' | 'inspector'> {
  /** Times delays and the pauses between tries. */
  readonly clock: Clock;
  /** Hears of an error that is no fault of the app's. */
  readonly onError: (error: unknown) => void;
  /** Whether a workflow is replayed after each step. */
  readonly replaysEachStep?: boolean;
  readonly witness?: Witness;
  /** Sees each request to the gateway first, even while that is closed. It gives true for one that it has taken. */
  readonly intercept?: (request: IncomingMessage, response: ServerResponse) => boolean;
}

/** An app's manifests, running on this machine. */
export class LocalApp implements Entrances {
  public directory = new Directory(readTopology([]));
  public routes = new Routes([]);
  public readonly jetStreams: JetStreams;
  public readonly buckets: LocalBuckets;
  /** While set, the gateway refuses every request, giving this reason. */
  public closedBecause?: string = 'The app has not been loaded yet.';

  private held: Promise<unknown> = Promise.resolve();
  private store = new DataStore([], {});
  private readonly hubGuards = new WeakMap<HubNode | WorkflowNode, Promise<LocalGuards>>();
  private readonly workspace = new Workspace();
  private readonly desk = new ReportDesk();
  private readonly addresses = new Addresses(
    (...call) => this.serveService(...call),
    (...call) => this.serveKeys(...call),
  );
  private readonly gateway = createLocalServer((...call) => this.serveOutside(...call));
  private readonly activity: Activity;
  private readonly tries: Tries;
  private readonly retrier: Retrier;
  private readonly fleet: Fleet;
  private readonly receivers: Receivers;
  private readonly router: KnativeRouter;
  private readonly timers: Timers;
  private readonly jobs: Jobs;

  constructor(private readonly options: LocalAppOptions) {
    const { workspace, addresses, desk } = this;
    const { report, replaysEachStep } = options;
    const directory = (): Directory => this.directory;
    const receive: Receive = (...call) => this.receivers.receive(...call);
    const onError = (error: unknown): void => void (error instanceof Halted || options.onError(error));
    const activity = (this.activity = new Activity(onError));
    const clock = activity.watch(options.clock);
    const fleet = (this.fleet = new Fleet({ ...options, addresses, workspace }));
    const tries = (this.tries = new Tries(activity, (name) => fleet.isDebugged(name)));
    const retrier = (this.retrier = new Retrier(report, clock, tries));
    const buckets = (this.buckets = new LocalBuckets({ directory, workspace, feed: (...call) => this.feed(...call) }));
    const jobs = (this.jobs = new Jobs({ fleet, buckets, retrier, workspace, activity, report }));
    const router = (this.router = new KnativeRouter({ directory, receive, retrier, clock, activity }));
    const jetStreams = (this.jetStreams = new JetStreams({
      directory,
      receive,
      tries,
      jobs,
      clock,
      report,
      onError,
      desk,
      replaysEachStep,
    }));
    this.timers = new Timers({ directory, router, receive, jobs, retrier, report });
    this.receivers = new Receivers({
      directory,
      fleet,
      jobs,
      startRun: (workflow, { event }) => jetStreams.start(workflow, event),
      witness: options.witness,
      enterHub: (hub, { event, delayMs }) =>
        jetStreams.hasHub(hub.endpoint) ? jetStreams.publish(hub.endpoint, event, delayMs) : router.accept(hub, event),
    });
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

  public conditionOf(endpoint: Endpoint): Condition {
    return this.fleet.conditionOf(endpoint);
  }

  /** Opens the gateway on loopback, and gives its port. */
  public listen(port: number): Promise<number> {
    return listen(this.gateway, port);
  }

  /**
   * Runs these manifests from now on. A function that has not changed keeps its process.
   * @param values For Secrets and ConfigMaps, by `OBJECT.KEY` or a bare key.
   * @param wholeApp Gives the objects of all charts, for a JetStream that is defined in a chart that is not run.
   */
  public async load(
    manifests: readonly object[],
    values: Readonly<Record<string, string>>,
    wholeApp: () => readonly object[] = () => manifests,
  ): Promise<{ readonly replaced: Promise<Replacement[]> }> {
    const directory = new Directory(readTopology(manifests));
    const store = new DataStore(manifests, values);
    const plans = planJetStreams(directory, manifests, wholeApp);
    if (directory.topology.workflows.length > 0) await this.desk.open();
    const switchOver = await this.fleet.prepare(directory, store);
    this.directory = directory;
    this.store = store;
    this.routes = new Routes(directory.topology.triggers.filter((trigger) => trigger.kind === 'http'));
    this.closedBecause = undefined;
    this.jetStreams.switchTo(plans);
    return { replaced: switchOver() };
  }

  public guardsOf(hub: HubNode | WorkflowNode): Promise<LocalGuards> {
    if (!this.hubGuards.has(hub)) {
      const readSecret: ReadSecret = (name) => this.store.named('Secret', hub.namespace, name) ?? [];
      const log = reportingLogger(hub.name, this.options.report);
      const own = hub.kind === 'workflow' ? hub.routes : hub.durable?.routes;
      const localized = this.addresses.localizeRoutes(own ?? [], hub.name, this.directory);
      this.hubGuards.set(
        hub,
        localized.then((routes) => new LocalGuards({ routes }, readSecret, log)),
      );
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
    this.timers.keep(this.directory.topology.triggers.filter(isTimer), (due) =>
      this.activity.detach(this.timers.tick(due)),
    );
  }

  /** Tries once, as a sender from outside the app does. */
  public send(from: string, target: Endpoint, event: CloudEvent, delayMs: number = 0): Promise<Result> {
    const to = this.directory.nameOf(target);
    const request = (): Message => {
      const { headers, body } = toBinaryMessage(event);
      return { headers: { ...headers, prefer: 'reply' }, body };
    };
    return this.retrier.run({
      hop: { from, role: 'event', event, ...(delayMs > 0 && { delayMs }), to, trigger: undefined },
      policy: { retries: 0 },
      attempt: (signal) => this.receivers.receive(target, { event, request, delayMs }, signal),
    });
  }

  /** Tries once to have a function handle these events as one batch. */
  public async sendBatch(from: string, node: FunctionNode, events: readonly CloudEvent[]): Promise<void> {
    if (events.length === 0) return;
    if (node.job) {
      const name = this.directory.nameOf(node.endpoint);
      return this.activity.detach(this.jobs.run(node, { from: name, to: name, event: events[0], batch: events }));
    }
    const { directory, tries, options } = this;
    const receive: Receive = (...call) => this.receivers.receive(...call);
    await callWithBatch({ directory, receive, tries, report: options.report }, from, node, events);
  }

  /** Like `send`, for an event that came over HTTP. Throws the `Refusal` that a JetStream's dispatcher would answer with. */
  public async publish(
    from: string,
    target: Endpoint,
    event: CloudEvent,
    headers: Message['headers'] = {},
  ): Promise<void> {
    const isStored = this.jetStreams.hasHub(target);
    const { succeeded, answer, problem } = await this.send(from, target, event, isStored ? delayMsOf(headers) : 0);
    if (isStored && !succeeded) throw new Refusal(answer?.status ?? 500, problem!);
  }

  /** Starts the delivery of an event from a trigger's outside source. */
  public feed({ name, target, delivery, replyTo, sample }: FeedTrigger, given: CloudEvent): void {
    const event = { ...given, attributes: { ...sample, ...given.attributes } };
    this.activity.detach(
      delivery.queue
        ? this.jetStreams.feed(delivery.queue, event)
        : this.router.follow({ from: name, trigger: name, target, delivery, replyTo }, event),
    );
  }

  /** Starts a run. */
  public fire(trigger: TimerTrigger): void {
    this.activity.detach(this.timers.fire(trigger));
  }

  /** Resolves when nothing is left to do but to wait for the clock. */
  public idle(): Promise<void> {
    return this.activity.idle();
  }

  /** Waits for the lines that the functions log just after their answers. */
  public flushLogs(): Promise<void> {
    return this.fleet.flushLogs();
  }

  /** Drops the events that are under way, or that wait for the clock. */
  public async cancel(): Promise<void> {
    await this.halt();
    await this.idle();
    this.tries.resume();
    this.jetStreams.resume();
  }

  public async stop(): Promise<void> {
    this.timers.keep([], () => undefined);
    await Promise.all([this.halt(), close(this.gateway), this.addresses.close(), this.desk.close(), this.fleet.stop()]);
    await this.workspace.close();
  }

  private halt(): Promise<void> {
    // The engines stop first, so they take a halted call for no failure of its event.
    const stopped = this.jetStreams.stop();
    this.tries.halt();
    return stopped;
  }

  private serveOutside(request: IncomingMessage, response: ServerResponse): void {
    if (this.options.intercept?.(request, response)) return;
    this.serve(request, response, undefined, async (call) => {
      // A later edit may have overtaken the one that it waited for.
      for (let held; held !== this.held;) await (held = this.held);
      if (this.closedBecause !== undefined) throw new Unavailable(this.closedBecause);
      await serveGateway(this, call);
    });
  }

  private serveService(from: string, to: Endpoint, request: IncomingMessage, response: ServerResponse): void {
    const workflow = this.directory.workflowAt(to);
    if (workflow) return this.serve(request, response, from, (call) => serveRuns(call, this.jetStreams, workflow));
    this.serve(request, response, from, (call) =>
      this.directory.hubAt(to)
        ? call.takeEvent((event, headers) => this.publish(from, to, event, headers), {
            takesBatches: this.jetStreams.hasHub(to),
          })
        : call.forward(to),
    );
  }

  private serveKeys(from: string, auth: JwtConfig, request: IncomingMessage, response: ServerResponse): void {
    this.serve(request, response, from, async (call) =>
      call.answer(200, await fetchKeys(auth, this.directory, (endpoint) => this.fleet.backendOf(endpoint))),
    );
  }

  private serve(
    request: IncomingMessage,
    response: ServerResponse,
    from: string | undefined,
    work: (call: IncomingCall) => Promise<void>,
  ): void {
    const surroundings = { directory: () => this.directory, fleet: this.fleet, report: this.options.report };
    const call = new IncomingCall(surroundings, request, response, from, this.options.witness?.arrives(request, from));
    this.activity.detach(this.activity.during(call.run(() => work(call))));
  }
}
