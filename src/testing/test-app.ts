import { setImmediate } from 'node:timers/promises';
import type { App, Chart } from 'cdk8s';
import { FakeServer } from './fake-server';
import { Journal, parsed } from './journal';
import { manifestsOf } from './manifests';
import type { Outcome, TestAppOptions, TestEvent, TestRequest, TestResponse } from './types';
import { createEvent, exchange, findNamed, LocalApp, LocalError, originAt, type StandIn } from '../local';
import { encodePayload } from '../runtime/node/payload';
import { isFeed, isTimer } from '../topology';

const ADVICE = {
  standIn: (name: string) => `Give it a fake: TestApp.start(chart, { fakes: { ${JSON.stringify(name)}: handler } }).`,
  values: (names: readonly string[]) => `Add ${names.join(' and ')} to the \`secrets\` of TestApp.start().`,
};

/**
 * A chart, running on this machine for a test. Each function starts when it is first called. No schedule fires by
 * itself, and there is no pause between retries. Each call waits for the one before it, and then until the app is idle.
 */
export class TestApp {
  public static async start(
    scope: Chart | App,
    { fakes = {}, secrets = {}, ...unknown }: TestAppOptions = {},
  ): Promise<TestApp> {
    const [stray] = Object.keys(unknown);
    if (stray !== undefined) {
      throw new LocalError(`TestApp.start() has no option "${stray}". It has fakes and secrets.`);
    }
    const manifests = manifestsOf(scope);
    const test = new TestApp(fakes);
    try {
      await test.app.load(manifests, secrets);
      const [misnamed] = test.app.strayStandIns;
      if (misnamed !== undefined) {
        throw new LocalError(
          `There is a fake for "${misnamed}", but the app has ${test.app.callableNames.join(', ')}.`,
        );
      }
      test.port = await test.app.listen(0);
      return test;
    } catch (error) {
      await test.stop();
      throw error;
    }
  }

  private readonly app: LocalApp;
  private journal = new Journal();
  private turn: Promise<unknown> = Promise.resolve();
  private port = 0;
  private isStopped = false;

  private constructor(fakes: NonNullable<TestAppOptions['fakes']>) {
    const standIns = Object.entries(fakes).map(([name, fake]): [string, StandIn] => {
      if (typeof fake !== 'function') {
        throw new LocalError(`The fake for "${name}" must be a function, such as jest.fn().`);
      }
      return [name, (config) => new FakeServer(fake, config, () => this.journal)];
    });
    this.app = new LocalApp({
      standIns: new Map(standIns),
      advice: ADVICE,
      report: (report) => this.journal.add(report),
      onError: (error) => this.journal.fail(error),
      wait: async () => undefined,
    });
  }

  /**
   * Calls an HTTP trigger, or with `/function/NAME` a function itself.
   * @param url A path, or a whole URL where the host matters.
   */
  public async request(url: string, { method, headers = {}, body }: TestRequest = {}): Promise<TestResponse> {
    const [, host = 'localhost', path] = /^(?:https?:\/\/([^/?]+))?([/?].*)?$/s.exec(url) ?? [];
    if (path === undefined && !url.includes('://')) {
      throw new LocalError(`request() was given "${url}", but needs a path such as "/checkout", or a whole URL.`);
    }
    const payload = encodePayload(body);
    const given = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
    const request = {
      method: method ?? (payload ? 'POST' : 'GET'),
      target: (path?.startsWith('/') ? path : `/${path ?? ''}`).replace(/[^!-~]+/g, encodeURIComponent),
      headers: { host, ...(payload && { 'content-type': payload.contentType }), ...Object.fromEntries(given) },
      body: Buffer.from(payload?.body ?? ''),
    };
    const [answer, outcome] = await this.observe(() => exchange(originAt(this.port), request));
    return { ...answer, body: parsed(answer.body, answer.headers['content-type'] ?? 'text/plain'), ...outcome };
  }

  /** Sends an event to a channel, broker, sequence or function, or in by a Kafka or Kubernetes trigger. */
  public async send(name: string, { data, extensions = {}, ...attributes }: TestEvent): Promise<Outcome> {
    const { hubs, functions, triggers } = this.app.directory.topology;
    const what = 'channel, broker, sequence, function, or Kafka or Kubernetes trigger';
    const receiver = findNamed(what, name, [...hubs, ...functions, ...triggers.filter(isFeed)]);
    if (!attributes.type) throw new LocalError("An event needs a type, as in { type: 'order.created', data }.");
    const payload = encodePayload(data);
    const texts = Object.entries(extensions).map(([key, value]) => [key, value?.toString()]);
    const event = createEvent(
      { source: '/test', ...Object.fromEntries(texts), ...attributes, datacontenttype: payload?.contentType },
      Buffer.from(payload?.body ?? ''),
    );
    const [, outcome] = await this.observe(() =>
      'endpoint' in receiver ? this.app.send('test', receiver.endpoint, event) : this.app.feed(receiver, event),
    );
    return outcome;
  }

  /** Runs a schedule or a ping now, by its trigger's name. */
  public async fire(name: string): Promise<Outcome> {
    const trigger = findNamed('schedule or ping', name, this.app.directory.topology.triggers.filter(isTimer));
    const [, outcome] = await this.observe(() => this.app.fire(trigger));
    return outcome;
  }

  /** Ends its processes, and removes their files. */
  public async stop(): Promise<void> {
    this.isStopped = true;
    await this.app.stop();
  }

  private observe<T>(action: () => Promise<T>): Promise<[T, Outcome]> {
    const observed = this.turn.then(async (): Promise<[T, Outcome]> => {
      if (this.isStopped) throw new LocalError('This app has been stopped. Start another with TestApp.start().');
      const journal = (this.journal = new Journal());
      const result = await Promise.race([journal.failure, action()]);
      await Promise.race([journal.failure, this.app.idle()]);
      // What a function logged before it answered is in its pipe by now, and a whole turn of the loop reads it.
      await setImmediate();
      await setImmediate();
      return [result, journal.outcome];
    });
    this.turn = observed.catch(() => this.app.cancel());
    return observed;
  }
}
