import { setTimeout as sleep } from 'node:timers/promises';
import { RuntimePath } from '../../contract/pod-layout';
import { DRAINED_PATH, type RelayConfig } from '../../contract/waker';
import { announce } from '../modules/announce';
import { isCheck } from '../proxy/checks';
import { Listeners } from '../proxy/listeners';
import type { Passage } from '../proxy/passage';
import { DrainNotice } from '../server/drain-notice';
import { passesCheck } from '../server/health-check';
import { Metrics } from '../server/metrics';
import { log } from '../shared/log';
import { METRICS_TYPE } from '../shared/metric-family';
import { Refusal } from '../shared/refusal';

const MAX_CALLS = 10_000;
const CHECK_EVERY_MS = 20;

/** Does for an image what the runtimes do for a handler: it counts the calls, announces the pod, and drains it. */
export class Relay {
  private readonly calls: Listeners;
  private readonly reports = new Listeners(100);
  private readonly metrics: Metrics;
  /** When each call in flight started, the oldest first. */
  private readonly inFlight = new Map<Passage, number>();
  private readonly drainNotice = new DrainNotice();
  private drained?: Promise<void>;

  /** @param address The pod's own. An image may trust what comes from the loopback. */
  constructor(
    private readonly config: RelayConfig,
    private readonly address: string,
  ) {
    this.calls = new Listeners(MAX_CALLS, config.idleTimeoutMs);
    this.metrics = new Metrics(config.name);
  }

  public async start(): Promise<void> {
    const { name, port, metricsPort, waker } = this.config;
    await this.calls.listen(port, (passage) => this.pass(passage), true);
    await this.reports.listen(metricsPort, (passage) => this.report(passage), false, false);
    log.info('Relaying', { function: name, port });
    while (!(await this.isImageUp())) await sleep(CHECK_EVERY_MS);
    announce(name, waker);
  }

  public async stop(): Promise<void> {
    this.drainNotice.begin();
    await (this.drained ??= this.calls.drain(this.config.drainDelayMs));
    this.drainNotice.end();
    await this.reports.drain(0);
  }

  private async pass(passage: Passage): Promise<void> {
    const startedAt = performance.now();
    if (!isCheck(passage.request)) {
      this.inFlight.set(passage, startedAt);
      void passage.ended.then(() => {
        this.inFlight.delete(passage);
        this.metrics.record('', passage.status, (performance.now() - startedAt) / 1000);
      });
    }
    if (!(await passage.forward(this.address, this.config.image.port))) {
      passage.postpone(`The image of "${this.config.name}" takes no connections.`);
    }
  }

  private async report(passage: Passage): Promise<void> {
    switch (passage.request.url) {
      case RuntimePath.LIVE:
        return passage.answer(200, 'ok');
      case RuntimePath.READY:
        return !this.drained && (await this.isImageUp()) ? passage.answer(200, 'ok') : passage.answer(503, 'not ready');
      case RuntimePath.METRICS:
        return passage.answer(200, this.renderMetrics(), METRICS_TYPE);
      case DRAINED_PATH:
        await this.drainNotice.wait();
        return passage.answer(200, 'ok');
      default:
        throw new Refusal(403, 'This address serves only health checks and metrics. Call a route.');
    }
  }

  private renderMetrics(): string {
    const now = performance.now();
    const [oldest = now] = this.inFlight.values();
    const age = `cdk8s_fn_oldest_call_seconds{function="${this.config.name}"} ${(now - oldest) / 1000}\n`;
    return this.metrics.render(this.inFlight.size) + age;
  }

  private isImageUp(): Promise<boolean> {
    const { port, readinessPath: path } = this.config.image;
    return passesCheck({ host: this.address, port, path });
  }
}
