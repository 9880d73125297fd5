import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { DispatcherClient } from './dispatcher-client';
import type { CreateInput, InputHost } from './host';
import type { Secrets } from './secrets';
import { type ConnectorConfig, REPORT_EVERY_MS } from '../../contract/connector';
import { INTERNAL_PORT } from '../../contract/pod-layout';
import { RuntimeEnv } from '../../contract/runtime-config';
import { Feed } from '../../engine/feed';
import type { InputRecord, Ports, Sink } from '../../engine/ports';
import { repeatUntil } from '../../engine/repeat';
import { integerEnv, requiredEnv } from '../shared/environment';
import { systemClock as clock } from '../shared/system-clock';

/** With their pauses they take four seconds or more. A NetworkPolicy may need that long to let a new pod through. */
const FIRST_TRIES = 5;
/** Tries that end only with a timeout must still fail a rollout in good time. */
const FIRST_TRIES_MS = 20_000;
const STARTING_REPORT_EVERY_MS = 250;
const LAST_REPORT_MS = 1000;

/** Runs one trigger's input, and tells the dispatcher how that goes. */
export class Connector {
  public readonly feed: Feed;
  /** Set once it has reached its source and the dispatcher. It stays set, so that an outage fails no unrelated apply. */
  public isReady = false;

  private readonly dispatcher: DispatcherClient;
  private readonly ports: Pick<Ports, 'clock' | 'observer'>;
  private readonly stopper = new AbortController();
  private readonly sender = randomUUID();

  constructor(
    { trigger, url, settings, contentType }: ConnectorConfig,
    createInput: CreateInput<unknown>,
    private readonly secrets: Secrets,
  ) {
    setMaxListeners(0, this.stopper.signal);
    this.dispatcher = new DispatcherClient(url);
    this.ports = { clock, observer: { warn: secrets.log.warn, tried: () => undefined, settled: () => undefined } };
    const host: InputHost = {
      trigger,
      namespace: requiredEnv(RuntimeEnv.NAMESPACE),
      log: secrets.log,
      port: integerEnv(RuntimeEnv.PORT, INTERNAL_PORT),
      address: process.env[RuntimeEnv.HOST],
      secret: (name, isConfidential) => secrets.read(name, isConfidential),
      loadState: () => this.loadState(),
    };
    const sink: Sink = (records, changes) =>
      this.dispatcher.store(contentType ? records.map((record) => typed(record, contentType)) : records, changes);
    this.feed = new Feed(trigger, createInput(settings, host), sink, this.ports);
  }

  /** Resolves when it has been stopped. Rejects with the cause if the source was never reached, which fails a rollout. */
  public async run(): Promise<void> {
    const { signal } = this.stopper;
    const failure = this.stopIfNeverReached();
    void repeatUntil(this.ports, signal, 'Cannot report to the dispatcher', async () => {
      const { hasConnected } = this.feed;
      await this.report(false);
      if (hasConnected && !this.isReady) this.secrets.log.info('Reading');
      this.isReady = hasConnected;
      await clock.sleep(hasConnected ? REPORT_EVERY_MS : STARTING_REPORT_EVERY_MS, signal);
    });
    await this.feed.run(signal);
    const cause = await failure;
    await Promise.race([this.report(cause === undefined).catch(() => undefined), clock.sleep(LAST_REPORT_MS)]);
    if (cause !== undefined) throw new Error(cause);
  }

  public stop(): void {
    this.stopper.abort();
  }

  /** Gives the cause, if it has stopped the connector. */
  private async stopIfNeverReached(): Promise<string | undefined> {
    const { feed } = this;
    const deadline = performance.now() + FIRST_TRIES_MS;
    for (let known = 0; !feed.hasConnected && !this.stopper.signal.aborted;) {
      if (feed.failures >= FIRST_TRIES || (feed.failures > known && performance.now() > deadline)) {
        this.stop();
        return feed.state.problem;
      }
      known = feed.failures;
      await clock.sleep(STARTING_REPORT_EVERY_MS);
    }
    return undefined;
  }

  private report(isLast: boolean): Promise<void> {
    const { lag, problem } = this.feed.state;
    return this.dispatcher.report({ sender: this.sender, lag, problem: problem && this.secrets.hide(problem), isLast });
  }

  private async loadState(): Promise<Map<string, Buffer>> {
    const loaded = new AbortController();
    let state: Map<string, Buffer> | undefined;
    const until = AbortSignal.any([loaded.signal, this.stopper.signal]);
    await repeatUntil(this.ports, until, "Cannot load the source's state", async () => {
      state = await this.dispatcher.loadState();
      loaded.abort();
    });
    if (state === undefined) throw new Error('the connector is stopping');
    return state;
  }
}

function typed(record: InputRecord, datacontenttype: string): InputRecord {
  const { attributes, body } = record.event;
  return { ...record, event: { attributes: { datacontenttype, ...attributes }, body } };
}
