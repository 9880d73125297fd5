import { ApiObject, Chart, Duration, Testing } from 'cdk8s';
import { Broker, CallType, Channel, ISource, ITarget, Source, Target, Trigger } from '../../src';
import { TestApp } from '../../src/testing';
import { readTopology, toMermaid } from '../../src/topology';
import { DISCARD, errorsOf, fn, synth } from '../support/synth';

const feed: ISource = {
  bindSource(context) {
    const { scope, name, labels } = context;
    const spec = Source.bindKnativeSink(context);
    new ApiObject(scope, 'Resource', { apiVersion: 'example.com/v1', kind: 'Feed', metadata: { name, labels }, spec });
    return { description: 'A feed', supportsDelivery: true };
  },
};
const bare: ISource = {
  bindSource: ({ scope, target }) => target.bindTarget({ scope, callType: CallType.EVENT }) && { description: 'Bare' },
};

function news(chart: Chart) {
  const delivery = { retries: 2, backoffDelay: Duration.seconds(1), deadLetter: fn(chart, 'parked') };
  new Trigger(chart, 'on-news', { source: feed, target: fn(chart), delivery });
}

test("a user's own source gets a whole delivery block, and is drawn", () => {
  const { one, objects } = synth(news);
  expect(one('Feed').spec).toMatchObject({
    sink: { ref: { name: 'fn' } },
    delivery: { retry: 2, backoffDelay: 'PT1S', deadLetterSink: { ref: { name: 'parked' } } },
  });
  expect(toMermaid(readTopology(objects))).toContain(
    'n3(["on-news<br>A feed"])\n  n3 --> n2\n  n2 -.->|"dead letter"| n1',
  );
});

test('it takes events in a test, by its policy', async () => {
  const chart = Testing.chart();
  news(chart);
  const app = await TestApp.start(chart, { fakes: { fn: () => Promise.reject(new Error('no')), parked: () => {} } });
  const { deliveries } = await app.send('on-news', { type: 'news' }).finally(() => app.stop());
  expect(deliveries).toMatchObject([
    { to: 'fn', trigger: 'on-news', backoffMs: [1000, 2000] },
    { to: 'parked', role: 'dead-letter', succeeded: true },
  ]);
});

test.each<[string, ITarget, object]>([
  ['a Service', Target.fromService('web'), { kind: 'Service', name: 'web', namespace: 'ns' }],
  ['an address', Target.fromUrl('https://example.com/in'), { url: 'https://example.com/in' }],
  [
    "a user's own",
    { bindTarget: () => ({ description: 'mine' }) },
    { kind: 'Target', name: 't-target', namespace: 'ns' },
  ],
])('its target may be %s', (_, target, endpoint) => {
  const { objects } = synth((chart) => new Trigger(chart, 't', { source: bare, target }));
  expect(readTopology(objects).triggers).toMatchObject([{ kind: 'custom', name: 't', target: endpoint }]);
});

test('one that wraps a built-in source is read as that one, and adds no object', () => {
  const source: ISource = {
    bindSource: (context) => ({ ...Source.ping('@daily').bindSource(context), description: 'x' }),
  };
  const { objects } = synth(
    (chart) => new Trigger(chart, 't', { source, target: Target.fromService('web'), delivery: DISCARD }),
  );
  expect(objects.map(({ kind }) => kind)).toEqual(['PingSource']);
});

test.each([Channel, Broker])('the policy of a %p is checked there, once', (Hub) => {
  const errors = errorsOf((chart) => {
    const hub = new Hub(chart, 'hub', { delivery: { ...DISCARD, retries: -1 } });
    new Hub(chart, 'idle', { delivery: { backoffDelay: Duration.millis(5) } });
    const source = hub instanceof Broker ? Source.broker(hub) : Source.channel(hub);
    new Trigger(chart, 't', { source, target: fn(chart) });
  });
  expect(errors).toEqual([
    expect.stringMatching(/^\[app\/hub\] `delivery.retries` is -1/),
    expect.stringMatching(/^\[app\/idle\] `delivery.backoffDelay` is 5 ms/),
  ]);
});
