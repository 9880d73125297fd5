import { once } from 'node:events';
import { createServer, IncomingMessage, Server, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect, MsgHdrsImpl } from '@nats-io/transport-node';
import { Chart } from 'cdk8s';
import { DispatcherProcess, manifestsOf, post, postBatch, Sent, System, until } from './system';
import { freePort } from '../../support/free-port';

interface Call {
  readonly headers: IncomingMessage['headers'];
  /** The name of the function. */
  readonly to: string;
  readonly body: string;
  readonly response: ServerResponse;
}

/** A test with servers and a target of its own. */
export function scenario(name: string, define: (chart: Chart) => unknown, body: (world: World) => Promise<unknown>) {
  // Before any test runs, as a synth would hold up the sockets of the others.
  const objects = manifestsOf(define);
  test.concurrent(
    name,
    async () => {
      const world = new World(new System(objects), await freePort());
      await body(world).finally(() => world.stop());
    },
    120_000,
  );
}

/** Answers with an event. */
export function reply({ headers, to, response }: Call, data: string | Buffer, type = to) {
  const event = { 'ce-specversion': '1.0', 'ce-id': headers['ce-id'], 'ce-source': '/', 'ce-type': type };
  response.writeHead(200, event).end(data);
}

export class World {
  public readonly calls: Call[] = [];
  public answer: (call: Call) => unknown;
  private readonly target: Server = createServer(async (request, response) => {
    // A request that is cut off, as by the end of a test, is no call.
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const call = { headers: request.headers, to: request.url!.split('/')[1], body, response };
    this.calls.push(call);
    this.answer(call);
  });
  private readonly closers: (() => unknown)[] = [];

  constructor(
    public readonly system: System,
    private readonly port: number,
  ) {
    this.answer = ({ response }) => response.end();
    system.otherOrigin = (name) => `http://127.0.0.1:${port}/${name}`;
  }

  /** Of the events of all calls. */
  public get ids() {
    return this.calls.map(({ headers }) => headers['ce-id']);
  }

  public async start() {
    await this.system.startServers();
    return this.system.startDispatcher();
  }

  public listen() {
    return once(this.target.listen(this.port, '127.0.0.1'), 'listening');
  }

  public send(name: string, event?: Sent) {
    return this.post(`Channel/ns/${name}-in`, event);
  }

  public async sendAll(name: string, events: readonly object[], dispatcher = this.system.dispatchers.at(-1)!) {
    const answer = await postBatch(`${dispatcher.origin}/cdk8s-fn/Channel/ns/${name}-in`, events);
    expect(answer).toEqual({ status: 202, text: '' });
  }

  public order(event?: Sent, dispatcher?: DispatcherProcess) {
    return this.post('Broker/ns/orders', event, dispatcher);
  }

  public post(hub: string, event?: Sent, dispatcher = this.system.dispatchers.at(-1)!) {
    return post(`${dispatcher.origin}/cdk8s-fn/${hub}`, event);
  }

  /** Starts the dispatcher of an edited app, beside the one that runs. */
  public deploy(objects: any[]) {
    this.system.objects = objects;
    return this.system.startDispatcher();
  }

  public async metrics() {
    return (await fetch(`${this.system.dispatchers.at(-1)!.origin}/_fn/metrics`)).text();
  }

  public called(count: number) {
    return until(() => (expect(this.calls).toHaveLength(count), this.calls));
  }

  public holds(queue: string, state: object) {
    return until(async () => expect(await this.system.queue(queue)).toMatchObject(state));
  }

  public async nats() {
    const connection = await connect(this.system.client);
    this.closers.push(() => connection.close());
    const manager = await jetstreamManager(connection);
    const publish = (subject: string, data: string, headers: Record<string, string> = {}) =>
      manager.jetstream().publish(subject, data, { headers: MsgHdrsImpl.fromRecord(headers) });
    return { connection, manager, publish };
  }

  public async stop() {
    this.target.close().closeAllConnections();
    await Promise.all([...this.closers.map((close) => close()), this.system.stop()]);
  }
}
