import { setImmediate } from 'node:timers/promises';
import { types } from 'node:util';
import type { App, Chart, Duration } from 'cdk8s';
import { FakeServer } from './fake-server';
import { millisOf, refuseUnknown, toCloudEvent, toHttpRequest } from './inputs';
import { Journal, parsed } from './journal';
import { keepAlive } from './keep-alive';
import { manifestsOf, wholeAppOf } from './manifests';
import type {
  DeadLetter,
  DeadLetterSelection,
  Outcome,
  TestAppOptions,
  TestEvent,
  TestRequest,
  TestResponse,
  TestWorkflow,
} from './types';
import { VirtualClock } from './virtual-clock';
import { type CloudEvent, exchange, findNamed, LocalApp, LocalError, originAt, type StandIn } from '../local';
import { toDeadLetter } from '../rules/queues';
import { delayOf } from '../runtime/server/publish';
import { eachChecked } from '../runtime/server/publish-many';
import type { PublishedEvent } from '../runtime/shared/handler';
import { isFeed, isTimer } from '../topology';
import { testWorkflow } from './test-workflow';

const ADVICE = {
  standIn: (name: string) => `Give it a fake: TestApp.start(chart, { fakes: { ${JSON.stringify(name)}: handler } }).`,
  values: (names: readonly string[]) => `Add ${names.join(' and ')} to the \`secrets\` of TestApp.start().`,
};

/**
 * Runs a chart on this machine for a test, with no cluster.
 *
 * Each function starts when it is first called. Schedules run only when you call `fire`. Delays and the pauses between
 * retries are on a virtual clock. Each method waits for the call before it, and returns once the app is idle.
 */
export class TestApp {
  /** Starts a chart, or a whole app. Call `stop` when the test is over. */
  public static async start(
    scope: Chart | App,
    { fakes = {}, secrets = {}, clock = 'auto', ...unknown }: TestAppOptions = {},
  ): Promise<TestApp> {
    refuseUnknown('TestApp.start()', unknown, 'fakes, secrets and clock');
    if (clock !== 'auto' && clock !== 'manual') {
      throw new LocalError(`The clock is ${JSON.stringify(clock)}, but must be "auto" or "manual".`);
    }
    const [notText] = Object.keys(secrets).filter((key) => typeof secrets[key] !== 'string');
    if (notText !== undefined) throw new LocalError(`The secret "${notText}" must be a string.`);
    const manifests = manifestsOf(scope);
    const test = new TestApp(fakes, clock === 'manual');
    try {
      await keepAlive(test.app.load(manifests, secrets, () => wholeAppOf(scope)));
      const faked = test.app.directory.topology.workflows.find(({ name }) => name in fakes);
      if (faked !== undefined) {
        throw new LocalError(
          `"${faked.name}" is a workflow, which runs from its own code. Fake the functions that it calls.`,
        );
      }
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
  private readonly clock = new VirtualClock();
  private journal = new Journal();
  private turn: Promise<unknown> = Promise.resolve();
  private port = 0;
  private isStopped = false;

  private constructor(
    fakes: NonNullable<TestAppOptions['fakes']>,
    private readonly isManual: boolean,
  ) {
    const standIns = Object.entries(fakes).map(([name, fake]): [string, StandIn] => {
      if (typeof fake !== 'function') {
        throw new LocalError(`The fake for "${name}" must be a function, such as jest.fn().`);
      }
      return [name, (config, readSecret) => new FakeServer(fake, config, () => this.journal, readSecret)];
    });
    this.app = new LocalApp({
      standIns: new Map(standIns),
      advice: ADVICE,
      report: (report) => this.journal.add(report),
      onError: (error) => this.journal.fail(error),
      clock: this.clock,
      replaysEachStep: true,
    });
  }

  /**
   * Sends a request to an HTTP trigger. The path `/function/NAME` calls a function directly.
   *
   * @param url A path, or a whole URL where the host matters.
   */
  public async request(url: string, request: TestRequest = {}): Promise<TestResponse> {
    const [{ status, headers, cookies, body }, outcome] = await this.observe(async () =>
      exchange(originAt(this.port), await toHttpRequest(url, request)),
    );
    const allHeaders = { ...headers, ...(cookies && { 'set-cookie': cookies }) };
    return { status, headers: allHeaders, body: parsed(body, headers['content-type'] ?? 'text/plain'), ...outcome };
  }

  /**
   * Sends an event to a channel, broker, sequence or function, by name.
   *
   * To imitate an outside source, such as Kafka, give the name of its trigger. On JetStream the event gets the
   * `type`, `source` and extensions of that source, unless you give others.
   *
   * A list of events is stored in its order before any is delivered. A function gets it as one batch, in one try.
   */
  public async send(name: string, given: TestEvent | readonly TestEvent[]): Promise<Outcome> {
    const { hubs, triggers } = this.app.directory.topology;
    const functions = this.app.directory.topology.functions.map((node) => node.workflow ?? node);
    const what = 'channel, broker, sequence, function, workflow, or trigger with an outside source';
    const receiver = findNamed(what, name, [...hubs, ...functions, ...triggers.filter(isFeed)]);
    const { type, source = '/test' } = ('sample' in receiver && receiver.sample) || {};
    const prepare = (one: TestEvent): { event: CloudEvent; delayMs: number } => {
      const filled = { type, source, ...one } as PublishedEvent;
      return { event: toCloudEvent(filled), delayMs: delayOf(filled, name, 'durable' in receiver) * 1000 };
    };
    const isList = Array.isArray(given);
    const prepared = isList ? eachChecked(given, prepare) : [prepare(given as TestEvent)];
    const events = prepared.map(({ event }) => event);
    const [, outcome] = await this.observe(async () => {
      if (!('endpoint' in receiver)) return events.forEach((event) => this.app.feed(receiver, event));
      if (isList && 'pod' in receiver) return this.app.sendBatch('test', receiver, events);
      await Promise.all(prepared.map(({ event, delayMs }) => this.app.send('test', receiver.endpoint, event, delayMs)));
    });
    return outcome;
  }

  /**
   * Puts an object into a bucket, which starts the triggers that take its key. Buckets are in memory, and start empty.
   *
   * @param bucket Its `name`.
   */
  public async putObject(bucket: string, key: string, body: string | Uint8Array): Promise<Outcome> {
    if (typeof key !== 'string' || key === '' || !(typeof body === 'string' || types.isUint8Array(body))) {
      throw new LocalError('putObject() takes the name of a bucket, a key, and a string or bytes.');
    }
    const [, outcome] = await this.observe(async () => this.app.buckets.put(bucket, key, Buffer.from(body)));
    return outcome;
  }

  /** Returns a bucket's objects by their keys, those that jobs have uploaded included. */
  public objects(bucket: string): Record<string, Buffer> {
    return Object.fromEntries(this.app.buckets.objectsOf(bucket));
  }

  /** Gives the runs of a workflow. Its code is replayed after every step, so code that is not repeatable pauses its run. */
  public workflow(name: string): TestWorkflow {
    const { storedAs } = findNamed('workflow', name, this.app.directory.topology.workflows);
    return testWorkflow(
      storedAs,
      (path, request) => this.app.jetStreams.administer(path, request),
      async (action) => (await this.observe(action))[1],
    );
  }

  /** Runs a schedule, a ping or a rollout job now, by its trigger's name. */
  public async fire(name: string): Promise<Outcome> {
    const trigger = findNamed(
      'schedule, ping or rollout trigger',
      name,
      this.app.directory.topology.triggers.filter(isTimer),
    );
    const [, outcome] = await this.observe(async () => this.app.fire(trigger));
    return outcome;
  }

  /** Lets time pass. Each delay or pause that ends by then has its effects before the next one ends. */
  public async advance(duration: Duration): Promise<Outcome> {
    const [, outcome] = await this.observe(async () => undefined, millisOf(duration));
    return outcome;
  }

  /** Returns the events that triggers on JetStream have given up on, oldest first. */
  public deadLetters(selection: DeadLetterSelection = {}): DeadLetter[] {
    return this.app.jetStreams.deadLetters(selection).map(toDeadLetter);
  }

  /** Sends dead letters again, each to the trigger that failed. By default it sends all of them. */
  public async redrive(selection: DeadLetterSelection = {}): Promise<Outcome> {
    const [, outcome] = await this.observe(() => this.app.jetStreams.redrive(selection));
    return outcome;
  }

  /** Ends the app's processes, and removes their files. */
  public async stop(): Promise<void> {
    this.isStopped = true;
    await keepAlive(this.app.stop());
  }

  private observe<T>(action: () => Promise<T>, passingMs: number = 0): Promise<[T, Outcome]> {
    const observed = this.turn.then(async (): Promise<[T, Outcome]> => {
      if (this.isStopped) throw new LocalError('This app has been stopped. Start another with TestApp.start().');
      const journal = (this.journal = this.journal.next());
      const result = await Promise.race([journal.failure, action()]);
      const end = this.clock.now() + passingMs;
      do await Promise.race([journal.failure, this.app.idle()]);
      while (this.clock.fireNext(this.isManual ? end : Infinity));
      this.clock.passTo(end);
      await this.app.flushLogs();
      // What a function has logged is in its pipe by now, and a whole turn of the loop reads it.
      await setImmediate();
      await setImmediate();
      return [result, journal.outcome];
    });
    // A call that was only mistaken leaves the events that wait for a manual clock.
    this.turn = observed.catch(() => (this.isStopped || this.journal.isBlank ? undefined : this.app.cancel()));
    return keepAlive(observed);
  }
}
