import { Version } from './app';
import { Engine } from '../../../src/engine/engine';
import { Ports } from '../../../src/engine/ports';
import { repeatUntil } from '../../../src/engine/repeat';
import { versionsToRouteBy } from '../../../src/engine/routes';

// The pace of a real dispatcher.
const RESCUE_EVERY_MS = 500;
const RESCUE_FOR_MS = 30_000;
const INHERIT_EVERY_MS = 2000;
/** A stopping pod takes events for so long, and then the others forget it. */
const DRAIN_MS = 6000;

/** One pod. */
export class Dispatcher {
  public readonly engine: Engine;
  /** The versions that it has heard of, and its own. */
  public known: readonly Version[] = [];

  private readonly stopper = new AbortController();

  constructor(
    public readonly version: Version,
    private readonly ports: Ports,
  ) {
    this.engine = new Engine(version.config, ports);
  }

  public get isStopping(): boolean {
    return this.stopper.signal.aborted;
  }

  public start(): void {
    const { engine, ports, stopper } = this;
    const every = (ms: number, work: () => Promise<unknown>) =>
      void repeatUntil(ports, stopper.signal, 'Upkeep failed', () => work().then(() => ports.clock.sleep(ms)));
    const rescueUntil = ports.clock.now() + RESCUE_FOR_MS;
    let rescued = 0;
    engine.start();
    every(RESCUE_EVERY_MS, async () => {
      if (ports.clock.now() < rescueUntil) rescued = await engine.hubs.rescue(rescued);
    });
    every(INHERIT_EVERY_MS, () => engine.inherit());
  }

  public hear(others: readonly Version[]): void {
    this.known = [this.version, ...others];
    const routings = others.map(({ config }) => config);
    this.engine.hubs.follow(versionsToRouteBy(this.version.config, routings, this.isStopping));
  }

  public stop(): Promise<void> {
    this.stopper.abort();
    return this.engine.stop();
  }
}

/** The pods behind the dispatcher's Service, which share a store. */
export class Dispatchers {
  public pods: readonly Dispatcher[] = [];

  private applied?: Version;

  /** @param canWatch Whether they reach the Kubernetes API. Otherwise they hear only of versions that run. */
  constructor(
    private readonly ports: Ports,
    private readonly canWatch: boolean,
  ) {}

  /** The watch on the routing's ConfigMap fires. */
  public announce(version: Version): void {
    if (this.canWatch) this.applied = version;
    this.update();
  }

  public start(version: Version, count: number): void {
    const started = Array.from({ length: count }, () => new Dispatcher(version, this.ports));
    this.pods = [...this.pods, ...started];
    started.forEach((pod) => pod.start());
    this.update();
  }

  public async stop(version: Version): Promise<void> {
    const stopping = this.pods.filter((pod) => pod.version === version);
    const stopped = stopping.map((pod) => pod.stop());
    this.update();
    await Promise.all([...stopped, this.ports.clock.sleep(DRAIN_MS)]);
    this.pods = this.pods.filter((pod) => pod.version !== version);
    this.update();
  }

  private update(): void {
    const running = [...new Set(this.pods.map(({ version }) => version))];
    for (const pod of this.pods) pod.hear(this.applied ? [this.applied] : running.filter((one) => one !== pod.version));
  }
}
