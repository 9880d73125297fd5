import { setTimeout as sleep } from 'node:timers/promises';
import { Chart } from 'cdk8s';
import { Channel, ChannelClass, JetStream, JetStreamProps, Scaling, Sequence, Source, Trigger } from '../../../src';
import { Label } from '../../../src/contract/labels';
import { ADMIN_PORT, INTERNAL_PORT } from '../../../src/contract/pod-layout';
import * as runner from '../../../src/runner';
import { post, Sent, System } from '../../nats/support/system';
import { runCli } from '../../runner/support/cli';
import { object } from '../../runner/support/objects';
import type { Sandbox } from '../../runner/support/sandbox';
import { freePort } from '../../support/free-port';
import { fn, synth } from '../../support/synth';
import { FakeNode } from '../operate/support/fake-node';
import { newSandbox } from '../support/api-sandbox';
import { KUBECONFIG } from '../support/api-server';

const STEPS = ['check', 'charge', 'ship'];
const FUNCTIONS = [...STEPS, 'bill', 'mail'];
const DEPLOYMENT = object('apps/v1', 'Deployment', '');
const STATEFUL_SET = object('apps/v1', 'StatefulSet', '');

export interface Shop {
  /** Each trigger's target. The source of all is the channel "orders". */
  readonly triggers?: Record<string, string>;
  readonly steps?: string[];
  readonly jetStream?: JetStreamProps;
}

export function shop({ triggers = { 'on-order': 'bill' }, steps = ['charge', 'ship'], jetStream }: Shop = {}) {
  return (chart: Chart) => {
    const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events', jetStream));
    const propsOf = (id: string) => ({ scaling: Scaling.fixed(1), replyType: STEPS.includes(id) ? 'done' : undefined });
    const functions = Object.fromEntries(FUNCTIONS.map((id) => [id, fn(chart, id, propsOf(id))]));
    const orders = new Channel(chart, 'orders', { channelClass });
    for (const [name, target] of Object.entries(triggers)) {
      new Trigger(chart, name, { source: Source.channel(orders), target: functions[target] });
    }
    new Sequence(chart, 'fulfil', {
      channelClass,
      replyTo: functions.mail,
      steps: steps.map((step) => functions[step]),
    });
  };
}

/**
 * A release on the real API server, whose dispatcher and NATS server are real processes. It plays their controllers.
 * No function listens, so every event waits.
 */
export class Site {
  public static async start(app?: Shop): Promise<Site> {
    const box = await newSandbox();
    const site = new Site(box, await FakeNode.start(box), await freePort());
    await site.apply(app).catch((error) => site.stop().then(() => Promise.reject(error)));
    return site;
  }

  /** By the name of their JetStream. */
  public readonly systems = new Map<string, System>();
  /** Runs when a dispatcher's Deployment has changed, while the old one still serves. */
  public duringRollout?: () => Promise<unknown>;
  /** Whether the controllers stand still. */
  public isPaused = false;
  public readonly orphaned: string[] = [];

  private objects: any[] = [];
  private readonly seen = new Set<string>();
  private isStopped = false;
  private readonly running = this.run();

  private constructor(
    public readonly box: Sandbox,
    public readonly node: FakeNode,
    private readonly closedPort: number,
  ) {}

  public get where() {
    return { namespace: this.box.namespace, onEvent: (event: runner.RunnerEvent) => void this.box.events.push(event) };
  }

  public get warnings(): string {
    return this.box.events.flatMap((event) => (event.type === 'warning' ? event.message : [])).join('\n');
  }

  public manifests(app?: Shop): any[] {
    return synth(shop(app), { namespace: this.box.namespace }).objects;
  }

  public async apply(app?: Shop, options: Partial<runner.ApplyOptions> = {}) {
    return this.applyObjects(this.manifests(app), options);
  }

  public applyObjects(objects: any[], options: Partial<runner.ApplyOptions> = {}) {
    this.objects = objects;
    this.box.events.length = 0;
    const outcome = this.box.apply(objects, { wait: true, timeoutMs: 40_000, ...options });
    // A controller that fails must fail the test.
    return Promise.race([outcome, this.running.then(() => outcome)]);
  }

  /** The refusals of a change, and the notes on it. */
  public async diff(app?: Shop) {
    const { refusals, changes } = await this.box.diff(this.manifests(app));
    return {
      options: refusals.map(({ option }) => option),
      refusals: refusals.map(({ message }) => message).join('\n'),
      notes: changes.flatMap(({ notes }) => notes).join('\n'),
    };
  }

  public async publish(hub: 'Channel/orders' | 'Sequence/fulfil', event?: Sent) {
    const { origin } = this.systems.get('events')!.dispatchers.at(-1)!;
    const answer = await post(`${origin}/cdk8s-fn/${hub.replace('/', `/${this.box.namespace}/`)}`, event);
    expect(answer).toMatchObject({ status: 202 });
  }

  /** Stores an event that has got as far as this queue and state. */
  public put(trigger: string, fields: object = {}) {
    return runner.importQueues(this.box.cluster, { ...this.where, input: [lineOf(trigger, fields)] });
  }

  /** What each queue that is not empty holds: due, delayed and dead. */
  public async held(jetStream?: string) {
    const queues = await runner.listQueues(this.box.cluster, { ...this.where, jetStream });
    const counts = queues.map((queue) => [queue.storedAs, [queue.backlog, queue.delayed, queue.deadLetters]] as const);
    return Object.fromEntries(counts.filter(([, each]) => each.some(Boolean)));
  }

  public cli(args: string[], input?: string) {
    return runCli([...args, '-n', this.box.namespace, '--kubeconfig', KUBECONFIG], { input });
  }

  public async pods(jetStream = 'events') {
    const pods = await this.box.list(object('v1', 'Pod', ''));
    return pods.filter(
      ({ metadata }) => metadata.labels[Label.DISPATCHER] === jetStream && !metadata.deletionTimestamp,
    );
  }

  public async stop() {
    this.isStopped = true;
    await this.running.finally(() =>
      Promise.all([this.node.stop(), ...[...this.systems.values()].map((system) => system.stop())]),
    );
    this.box.cluster.close();
  }

  private async run() {
    for (await sleep(0); !this.isStopped; await sleep(100)) {
      for (const live of [...(await this.box.list(STATEFUL_SET)), ...(await this.box.list(DEPLOYMENT))]) {
        if (this.isPaused) break;
        const { uid, generation, finalizers, labels, name } = live.metadata;
        if (finalizers?.includes('orphan')) {
          this.orphaned.push(name);
          await this.box.edit(live, { metadata: { finalizers: null } });
        } else if (this.seen.size < this.seen.add(`${uid}/${generation}`).size) {
          if (labels[Label.DISPATCHER]) await this.rollOut(live, labels[Label.DISPATCHER]);
          const { replicas } = live.spec;
          const counts = { replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas };
          await this.box.setStatus(live, counts);
        }
      }
    }
  }

  private async rollOut({ metadata, spec }: any, jetStream: string) {
    await this.duringRollout?.();
    if (!this.systems.has(jetStream)) {
      const origins = Object.fromEntries(FUNCTIONS.map((name) => [name, `http://127.0.0.1:${this.closedPort}`]));
      this.systems.set(jetStream, await new System(this.objects, origins).startServers());
    }
    const system = this.systems.get(jetStream)!;
    const [oldProcess, oldPods] = [system.dispatchers.at(-1), await this.pods(jetStream)];
    system.objects = this.objects;
    const { origin, adminOrigin } = await system.startDispatcher();
    const pod = `${metadata.name}-${system.dispatchers.length}`;
    this.node.programs.set(`${pod}:${INTERNAL_PORT}`, Number(new URL(origin).port));
    this.node.programs.set(`${pod}:${ADMIN_PORT}`, Number(new URL(adminOrigin).port));
    await this.node.run(pod, spec.template);
    await Promise.all([oldProcess?.stop('SIGTERM'), ...oldPods.map((old) => this.box.delete(old))]);
  }
}

let lines = 0;

/** A line of an export. */
export function lineOf(trigger: string, fields: object = {}, data = '{}'): string {
  const head = { id: `events-${++lines}`, trigger, state: 'due', time: '2027-01-01T00:00:00.000Z', ...fields };
  const event = `{"specversion":"1.0","id":"put-${lines}","source":"/test","type":"test","data":${data}}`;
  return `${JSON.stringify(head).slice(0, -1)},"event":${event}}\n`;
}

export const DEAD = { state: 'dead', attempts: 3, status: 500, reason: 'It answered 500.' };
export const DELAYED = { state: 'delayed', due: '2099-01-01T00:00:00.000Z' };
