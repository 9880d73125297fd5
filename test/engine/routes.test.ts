import { hubPath, QueueRoute, Routing } from '../../src/contract/dispatcher';
import { Routes, versionsToRouteBy } from '../../src/engine/routes';

// Rollouts in which the model test has found a loss.

const version = (hub: string, ...queues: Array<Omit<QueueRoute, 'hub'>>): Routing => ({
  hubs: [hub],
  queues: queues.map((queue) => ({ ...queue, hub })),
});

test('a renamed sequence takes events at both of its addresses', () => {
  const [before, after] = ['sale', 'order'].map((name) =>
    version(hubPath('Sequence', 'ns', name), { name: `${name}/charge`, purpose: 'same' }),
  );
  const routes = new Routes([after, before]);
  expect([before, after].map(({ hubs }) => routes.takersOf(hubs[0], {}))).toEqual([['sale/charge'], ['order/charge']]);
});

describe('a stopping dispatcher', () => {
  const [orders, renamed] = ['orders', 'sales'].map((name) => hubPath('Channel', 'ns', name));
  const own = version(orders, { name: 'bill', purpose: 'a' });
  const takersBeside = (...others: Routing[]) => new Routes(versionsToRouteBy(own, others, true)).takersOf(orders, {});

  test('stores nothing for a trigger that its successor has removed', () => {
    expect(takersBeside(version(orders))).toEqual([]);
  });

  test('stores for its own triggers when it is alone', () => {
    expect(takersBeside()).toEqual(['bill']);
  });

  test('stores for them when the hub is renamed, though an older version still has that hub', () => {
    expect(takersBeside(version(orders), version(renamed, { name: 'bill', purpose: 'b' }))).toEqual(['bill']);
  });
});
