import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { IncomingMessage, ServerResponse, createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { Duplex, pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { WebSocket, WebSocketServer } from 'ws';
import { object } from '../../../runner/support/objects';
import type { Sandbox } from '../../../runner/support/sandbox';
import { adminCluster } from '../../support/api-sandbox';

/**
 * Stands in for a kubelet, on loopback, so that the real API server has pods to forward to. Each pod answers
 * with what it was sent, and its log is whatever the test puts in `logs`.
 */
export class FakeNode {
  public static async start(box: Sandbox): Promise<FakeNode> {
    const node = new FakeNode(box);
    await once(node.server.listen(0, '127.0.0.1'), 'listening');
    const status = {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: (node.server.address() as AddressInfo).port } },
    };
    await box.create(object('v1', 'Node', box.namespace, { status }));
    return node;
  }

  /** By pod. One that has none fails, as when its node is in trouble. */
  public readonly logs = new Map<string, (response: ServerResponse, query: URLSearchParams) => void>();

  /** What the pods were sent, oldest first. */
  public readonly requests: object[] = [];

  /** By `POD:PORT`: the port on loopback of a real program, which answers in place of the pod. */
  public readonly programs = new Map<string, number>();

  private readonly server;

  private constructor(private readonly box: Sandbox) {
    const certificate = adminCluster['certificate-authority'];
    const tls = { cert: readFileSync(certificate), key: readFileSync(certificate.replace(/crt$/, 'key')) };
    this.server = createTlsServer(tls, (request, response) => {
      const { pod, query } = parse(request);
      (this.logs.get(pod) ?? (() => response.writeHead(500).end('the disk is gone')))(response, query);
    });
    new WebSocketServer({ server: this.server }).on('connection', (socket, upgrade) => forward(socket, upgrade, this));
  }

  /** A pod from a template, running and ready unless `status` says otherwise. */
  public async run(name: string, template: any, { labels = {}, status = {} } = {}): Promise<void> {
    const { containers, volumes, serviceAccountName } = template.spec;
    const spec = { containers, volumes, serviceAccountName, nodeName: this.box.namespace };
    const pod = object('v1', 'Pod', name, { spec }, { labels: { ...template.metadata?.labels, ...labels } });
    await this.box.create(pod);
    await this.box.setStatus(pod, {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: 'True' }],
      containerStatuses: [{ name: containers[0].name, ready: true, restartCount: 0, state: { running: {} } }],
      ...status,
    });
  }

  public async stop(): Promise<void> {
    await this.box.delete(object('v1', 'Node', this.box.namespace));
    this.server.close().closeAllConnections();
  }
}

function parse(request: IncomingMessage) {
  const { pathname, searchParams } = new URL(request.url!, 'https://node');
  return { pod: pathname.split('/')[3], query: searchParams };
}

function forward(socket: WebSocket, upgrade: IncomingMessage, { requests, programs }: FakeNode): void {
  const { pod, query } = parse(upgrade);
  const port = Number(query.get('port'));
  for (const channel of [0, 1]) socket.send(Buffer.of(channel, port % 256, Math.floor(port / 256)));
  const connection = new Duplex({
    read() {},
    write: (chunk, _, done) => socket.send(Buffer.concat([Buffer.of(0), chunk]), () => done()),
  });
  socket.on('message', (message: Buffer) => connection.push(message.subarray(1)));
  socket.on('close', () => connection.destroy());
  const program = programs.get(`${pod}:${port}`);
  if (program) return void pipeline(connection, connect(program, '127.0.0.1'), connection, () => socket.close());
  createServer(async (request, response) => {
    const { method, url: path, headers } = request;
    const body = (await buffer(request)).toString();
    if (path === '/hang') return;
    if (path === '/drop') return socket.close();
    requests.push({ pod, port, method, path, headers, body });
    response.end(JSON.stringify(requests.at(-1)));
  }).emit('connection', connection);
}
