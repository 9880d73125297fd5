import { once } from 'node:events';
import { AddressInfo, Socket, connect, createServer } from 'node:net';

/** A TCP proxy on loopback that delays every byte by half a round trip in each direction. Returns its port. */
export async function startLatencyProxy(targetPort: number, roundTripMs: number): Promise<number> {
  const relay = (from: Socket, to: Socket, readyAt: number): void => {
    const later = (action: () => void): void =>
      void setTimeout(action, Math.max(readyAt - performance.now(), 0) + roundTripMs / 2);
    let queue = Promise.resolve();
    const inOrder = (action: () => void): void => {
      const due = new Promise<void>(later);
      queue = queue.then(() => due).then(action);
    };
    from.on('data', (chunk) => inOrder(() => to.write(chunk)));
    from.on('close', () => inOrder(() => to.end()));
    from.on('error', () => {});
  };
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    // Loopback has completed the TCP handshake at once, so its round trip is added to the first bytes.
    relay(client, upstream, performance.now() + roundTripMs);
    relay(upstream, client, 0);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return (server.address() as AddressInfo).port;
}
