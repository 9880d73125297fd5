import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { RuntimeEnv } from '../../src/contract/runtime-config';
import type { WokenFunction } from '../../src/contract/waker';
import { Relay } from '../../src/runtime/relay/relay';
import { ClusterPorts } from '../../src/runtime/waker/cluster-ports';
import type { OwnLabels } from '../../src/runtime/waker/own-labels';
import { freePort } from '../support/free-port';

const host = (process.env[RuntimeEnv.HOST] = '127.0.0.1');

test("a waker learns the age of an image's oldest call", async () => {
  const [port, metricsPort, imagePort] = [await freePort(), await freePort(), await freePort()];
  const image = createServer();
  await once(image.listen(imagePort, host), 'listening');
  // With no token, it announces nothing.
  const waker = { host, port: imagePort, tokenFile: '' };
  const relay = new Relay({ name: 'fn', port, metricsPort, image: { port: imagePort }, drainDelayMs: 0, waker }, host);
  await relay.start();
  const ports = new ClusterPorts({ name: 'fn', metricsPort } as WokenFunction, 'ns', {} as OwnLabels);
  const usage = async () => (await ports.usageOf({ name: 'a', address: host, isReady: true }))!;
  const begin = async () => {
    get({ host, port, agent: false }, (answer) => answer.resume());
    return (await once(image, 'request'))[1];
  };
  expect(await usage()).toMatchObject({ inFlight: 0, oldestCallMs: 0 });

  const first = await begin();
  const since = performance.now();
  const second = await begin();
  const leastMs = performance.now() - since;
  const { inFlight, oldestCallMs } = await usage();
  for (const response of [first, second]) response.end();
  await relay.stop();
  image.close().closeAllConnections();
  expect(inFlight).toBe(2);
  expect(oldestCallMs).toBeGreaterThan(leastMs);
});
