import { once } from 'node:events';
import { AddressInfo, Socket, connect, createServer } from 'node:net';

/** A TCP proxy on loopback that delays every byte by half a round trip in each direction. Returns its port. */
export async function startLatencyProxy(targetPort: number, roundTripMs: number): Promise<number> {
  // Timers of one duration fire in the order in which they were set.
  const relay = (from: Socket, to: Socket): void => {
    from.on('data', (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2));
    from.on('close', () => setTimeout(() => to.end(), roundTripMs / 2));
  };
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    for (const socket of [client, upstream]) socket.on('error', () => {});
    relay(upstream, client);
    // Loopback completes the TCP handshake at once, so its round trip is added here.
    setTimeout(() => relay(client, upstream), roundTripMs);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return (server.address() as AddressInfo).port;
}
