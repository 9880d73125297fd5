import { setMaxListeners } from 'node:events';
import { openConnection } from './connection';
import { Sources } from './inputs/sources';
import { renderMetrics, renderStoreUp } from './metrics';
import { jetstreamManager, type NatsConnection } from './nats';
import { DispatcherObserver } from './observer';
import { SetupError } from './setup-error';
import { Link } from './store/link';
import { NatsStore } from './store/nats-store';
import { ClusterTransport } from './transport';
import { Versions } from './versions';
import { reportsUrlOf } from './workflow-port';
import type { DispatcherConfig } from '../../contract/dispatcher';
import { Engine } from '../../engine/engine';
import { repeatUntil } from '../../engine/repeat';
import { labelOf } from '../../rules/queues';
import { fail } from '../shared/exit';
import { log } from '../shared/log';
import { systemClock as clock } from '../shared/system-clock';

const OFTEN_MS = 2000;
const SELDOM_MS = 30_000;
/** By then every older dispatcher has heard of this one, and routes for it. */
const RESCUE_FOR_MS = 30_000;

/** Runs the engine on NATS. It keeps no state of its own. */
export class Dispatcher {
  /** Waits for as long as the server is not there, and resolves when every stream and consumer exists. */
  public static async open(config: DispatcherConfig): Promise<Dispatcher> {
    const observer = new DispatcherObserver(config.queues.map(labelOf));
    for (let last: string | undefined; ; await clock.sleep(500)) {
      let connection: NatsConnection | undefined;
      try {
        connection = await openConnection(config);
        const store = new NatsStore(new Link(connection, await jetstreamManager(connection), config), {
          clock,
          observer,
        });
        store.declare(config.queues);
        await store.open();
        return new Dispatcher(store, observer, await Sources.open(store, { clock, observer }));
      } catch (error) {
        await connection?.close();
        if (error instanceof SetupError) throw error;
        const { message: reason } = error as Error;
        if (reason !== last) log.warn('Waiting for NATS', { reason });
        last = reason;
      }
    }
  }

  public readonly engine: Engine;

  private readonly versions: Versions;
  private readonly stopper = new AbortController();
  private readonly feeding: Promise<void>;

  private constructor(
    private readonly store: NatsStore,
    private readonly observer: DispatcherObserver,
    public readonly sources: Sources,
  ) {
    const runs = { store: store.runs, reportsUrl: reportsUrlOf, wait: clock.sleep };
    const ports = { store, clock, observer, sources, runs, transport: new ClusterTransport() };
    const engine = (this.engine = new Engine(store.link.config, ports));
    this.versions = new Versions(store.link, (versions) => engine.hubs.follow(versions));
    setMaxListeners(0, this.stopper.signal);
    engine.start();
    this.feeding = sources.run(this.stopper.signal);
    this.lookAfterStore();
    if (process.env.KUBERNETES_SERVICE_HOST) {
      // It goes on while the pod drains, as that is when the routing has changed.
      const failure = 'Cannot watch for a new routing, so a new trigger gets events only once its dispatcher runs';
      const watch = (): Promise<void> => this.versions.watch().then(() => clock.sleep(100));
      void repeatUntil(ports, new AbortController().signal, failure, watch);
    }
  }

  /** While NATS is away, the gauges of the queues are left out. */
  public async metrics(): Promise<string> {
    const states = this.store.link.isConnected ? await this.engine.states().catch(() => undefined) : undefined;
    return (
      renderStoreUp(states !== undefined) +
      renderMetrics(this.store, states ?? [], this.observer, this.engine.workflows.counts)
    );
  }

  /** Takes no more events from the queues, hands back those that only wait, and resolves when its calls have ended. */
  public async stopDelivering(): Promise<void> {
    this.stopper.abort();
    this.versions.stop();
    await Promise.all([this.engine.stop(), this.feeding]);
  }

  /** Comes last, when it takes no more events. */
  public async close(): Promise<void> {
    const { isConnected, connection } = this.store.link;
    if (!isConnected) return;
    await this.store.leaveToFormat1();
    await connection.flush();
  }

  private lookAfterStore(): void {
    const { engine, store, observer } = this;
    const every = (ms: number, failure: string, work: () => Promise<unknown>, signal = this.stopper.signal): void =>
      void repeatUntil({ clock, observer }, signal, failure, () => work().then(() => clock.sleep(ms, signal)));
    let rescued = 0;
    const rescue = async (): Promise<void> => void (rescued = await engine.hubs.rescue(rescued));
    const rescuing = new AbortController();
    setTimeout(() => rescuing.abort(), RESCUE_FOR_MS);
    every(500, 'Cannot hand on the events that no trigger took', rescue, rescuing.signal);
    every(OFTEN_MS, 'Cannot read how full the store is', () => store.review());
    every(OFTEN_MS, 'Cannot move the events of a renamed trigger', () => engine.inherit());
    every(OFTEN_MS, 'Cannot move the delayed events of an earlier version', () => store.timers.migrate());
    every(OFTEN_MS, "Cannot follow the server's clock", () => store.timers.followClock());
    every(SELDOM_MS, 'Cannot release overdue events', () => store.timers.releaseOverdue());
    every(SELDOM_MS, 'Cannot look for events that the server left behind', () => store.leftovers.requeue());
    every(OFTEN_MS, 'Cannot go through the runs of workflows', () => engine.workflows.sweep());
    every(SELDOM_MS, 'Cannot tidy the streams', () => store.tidy());
    every(SELDOM_MS, 'Cannot check the streams', () => store.open().catch(endOnSetupError));
  }
}

/** Another cluster has taken the streams over, or a later format has. */
function endOnSetupError(error: unknown): void {
  if (error instanceof SetupError) fail(error.message);
  else throw error;
}
