import { newSandbox } from './api-sandbox';
import { FaultProxy } from './fault-proxy';
import type { Sandbox } from '../../runner/support/sandbox';

/** Each test of a file that imports these gets a new namespace, and a new proxy that it may go through. */
export let box: Sandbox;
export let proxy: FaultProxy;

beforeEach(async () => {
  [box, proxy] = await Promise.all([newSandbox(), FaultProxy.start()]);
});

afterEach(() => {
  box.cluster.close();
  proxy.close();
});

/** Acts just before an apply, through the proxy, takes its nth look at an object that it is waiting to see confirmed. */
export function beforeLook(nth: number, path: string, action: () => Promise<unknown>): void {
  let looks = 0;
  const isConfirming = () =>
    box.events.some((event) => event.type === 'progress' && /yet to confirm/.test(event.detail ?? ''));
  proxy.on(
    ({ method, url }) => method === 'GET' && url.endsWith(path) && isConfirming() && ++looks === nth,
    (exchange) => action().then(() => exchange.pass()),
  );
}
