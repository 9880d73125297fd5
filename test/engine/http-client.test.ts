import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { ClientRequest, createServer } from 'node:http';
import { AddressInfo } from 'node:net';
import { BrokenCall } from '../../src/engine/ports';
import { exchange } from '../../src/runtime/dispatcher/http-client';

// Loopback always answers the kernel's probes, so this gives the socket the error that the kernel would.

test.each([
  ['ETIMEDOUT', true],
  ['EHOSTUNREACH', true],
  ['HPE_INVALID_CONSTANT', false],
])('a call that ends with %s counts as broken: %s', async (code, isBroken) => {
  let outgoing: ClientRequest;
  const remember = (message: any) => void (outgoing = message.request);
  subscribe('http.client.request.start', remember);
  const server = createServer(() => outgoing.socket!.destroy(Object.assign(new Error(code), { code })));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);

  const request = { method: 'POST', headers: {}, body: Buffer.alloc(0), timeoutMs: 60_000 };
  const error = await exchange(url, request).catch((thrown) => thrown);
  unsubscribe('http.client.request.start', remember);
  server.close().closeAllConnections();
  expect([error.message, error instanceof BrokenCall]).toEqual([code, isBroken]);
});
