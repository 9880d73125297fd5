import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';
import { scheduledJob } from './jobs';
import { type GuardedPeer, PEERS_VARIABLE } from '../../../src/contract/guarded-peers';
import { Pod, type Program } from '../support/pod';

/** It connects once, as it loads. */
const CODE = {
  'client.cjs': `const connected = require('node:events').once(require('node:net').connect(process.env.PEER, '127.0.0.1'), 'connect');
    exports.handler = async () => void (await connected);`,
  'client.py': `import os, socket
socket.create_connection(("127.0.0.1", int(os.environ["PEER"])))
def handler(event, context): pass`,
};

const servers: Server[] = [];

async function listen(port = 0): Promise<{ server: Server; port: number }> {
  const server = createServer((socket) => socket.on('error', () => {}).unref()).listen(port, '127.0.0.1');
  servers.push(server);
  await once(server, 'listening');
  return { server, port: (server.address() as AddressInfo).port };
}

async function closedPort(): Promise<number> {
  const { server, port } = await listen();
  await once(server.close(), 'close');
  return port;
}

/** The near end of a connection: nothing listens on its port, and no server is given it. */
async function reservedPort(): Promise<number> {
  const socket = connect({ host: '127.0.0.1', port: (await listen()).port, localAddress: '127.0.0.1' }).unref();
  await once(socket, 'connect');
  return socket.localPort!;
}

const inPod = (...peers: Omit<GuardedPeer, 'host'>[]) => ({
  KUBERNETES_SERVICE_HOST: '127.0.0.1',
  [PEERS_VARIABLE]: JSON.stringify(peers.map((peer) => ({ host: '127.0.0.1', ...peer }))),
});

/** Starts a wait that takes ten seconds, beside the other tests. Gives the tests, to be run after those. */
export function networkWait(program: Program): () => void {
  let refusing: number;
  let impatient: Pod;
  beforeAll(async () => {
    refusing = await reservedPort();
    impatient = new Pod(program, { env: inPod({ port: refusing }) });
  });
  afterAll(() => servers.forEach((server) => server.close()));

  return () => {
    test.each(['job', 'function'])("a %s's code loads once a peer that refused it no longer does", async (kind) => {
      const [port, open] = [await closedPort(), await listen()];
      const options = {
        code: CODE,
        config: { entry: program.entry!.replace('probe', 'client') },
        env: { ...inPod({ port, openPort: open.port }), PEER: String(port) },
      };
      const pod = kind === 'job' ? scheduledJob(program, '', undefined, options) : new Pod(program, options);
      // The open port is tried only after a refusal.
      await once(open.server, 'connection');
      await listen(port);
      await pod.logged({ message: kind === 'job' ? 'The job succeeded' : 'Listening' });
      expect(pod.lines.filter(({ level }) => level !== 'info')).toEqual([]);
    });

    test.each([
      ['for a Service that has no pods', () => inPod({ port: refusing, openPort: refusing })],
      ['outside a pod', () => ({ ...inPod({ port: refusing }), KUBERNETES_SERVICE_HOST: undefined })],
    ])('there is no wait %s', async (_, env) => {
      const pod = await new Pod(program, { env: env() }).ready();
      expect(pod.lines).toMatchObject([{ message: 'Listening' }]);
    });

    test('the code starts, with a warning, if a peer goes on refusing', async () => {
      await impatient.ready();
      expect(impatient.lines).toMatchObject([{ level: 'warn', port: refusing }, { message: 'Listening' }]);
    });
  };
}
