import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { Secret } from 'cdk8s-plus-27';
import { FAULTS_TIMEOUT_MS, survivesFaults } from './support/fault-scenario';
import { closeInputs, inputOf, readBatches } from './support/in-process';
import { PASSWORD, RabbitMq, rabbitMqUpstream } from './support/rabbitmq';
import { Rig, type SourceUnderTest } from './support/rig';
import { Source } from '../../src';
import type { RabbitMqSettings } from '../../src/contract/inputs/rabbitmq';
import { identityOf } from '../../src/engine/identity';
import type { InputRecord } from '../../src/engine/ports';
import { createInput } from '../../src/runtime/connectors/inputs/rabbitmq';
import { log } from '../../src/runtime/shared/log';
import { until } from '../nats/support/system';

const TOO_LARGE = Buffer.alloc(2 ** 20 + 1, 'x');

let server: RabbitMq;
let rig: Rig | undefined;

beforeAll(async () => (server = await RabbitMq.launch()), 200_000);
afterAll(() => server?.stop());
afterEach(async () => {
  await Promise.all([rig?.stop(), closeInputs()]);
  rig = undefined;
});

const numbered = (count: number) =>
  Array.from({ length: count }, (_, index): [string, object] => [String(index), { messageId: `m${index}` }]);
const bodiesOf = (records: readonly InputRecord[]) => records.map(({ event }) => String(event.body));
const patience = () => AbortSignal.timeout(40_000);
const rabbitInput = (queue: string, secrets: Record<string, string> = {}, settings: Partial<RabbitMqSettings> = {}) =>
  inputOf(createInput, { queue, ...settings }, { url: server.url(), ...secrets });
const secure = () => `amqps://127.0.0.1:${server.tlsPort}`;

describe('in a connector, over TLS', () => {
  const sourceOf = (queue: string): SourceUnderTest => ({
    source(chart) {
      const secret = Secret.fromSecretName(chart, 'mq', 'mq');
      const tls = { caCert: { secret, key: 'ca' } };
      return Source.rabbitMq({ url: { secret, key: 'url' }, queue, tls, contentType: 'text/plain' });
    },
    secrets: { 'mq/url': `${server.url({ origin: secure() })}\n`, 'mq/ca': server.pem('ca.crt') },
  });

  test('messages arrive as they were sent, past one that is too large and past the deletion of their queue', async () => {
    // With arguments that a declaration would have to repeat.
    const queue = await server.declare('orders', 'classic', { 'x-max-length': 100 });
    rig = await Rig.start(sourceOf(queue), { delivery: { orderBy: 'source' } });
    const body = '{"amount":12345678901234567890}';
    const headers = { 'Tenant-Id': 'acme', tries: 2, nested: { a: [1] } };
    const properties = {
      messageId: 'm1',
      contentType: 'application/json',
      correlationId: 'c1',
      timestamp: 1e9,
      headers,
    };
    const structured = JSON.stringify({ specversion: '1.0', id: 'e1', source: '/shop', type: 'order.paid', data: 1 });
    await server.send(
      queue,
      [body, properties],
      ['alike'],
      ['alike'],
      [TOO_LARGE, { messageId: 'large' }],
      [structured, { contentType: 'application/cloudevents+json' }],
    );
    expect(await rig.called(4)).toMatchObject([
      {
        body,
        headers: {
          'content-type': 'application/json',
          'ce-id': 'm1',
          'ce-type': 'cdk8s-fn.rabbitmq',
          'ce-source': '/rabbitmq/orders',
          'ce-subject': 'orders',
          'ce-time': '2001-09-09T01:46:40.000Z',
          'ce-amqpcorrelationid': 'c1',
          'ce-amqpheadertenantid': 'acme',
          'ce-headernames': 'Tenant-Id',
          'ce-amqpheadertries': '2',
          'ce-amqpheadernested': '{"a":[1]}',
        },
      },
      ...Array(3).fill({}),
    ]);
    expect(
      rig.calls
        .slice(1)
        .map((call) => [call.body, call.headers['ce-type'], call.headers['content-type']])
        .sort(),
    ).toEqual([
      ['1', 'order.paid', 'application/json'],
      ...Array(2).fill(['alike', 'cdk8s-fn.rabbitmq', 'text/plain']),
    ]);

    await until(async () =>
      expect(await rig!.deadLetters()).toMatchObject([
        {
          reason: expect.stringMatching(
            /large of \/rabbitmq\/orders .* 1048577 bytes .* in the queue "orders.too-large"/,
          ),
        },
      ]),
    );
    const parked = await server.channel.get('orders.too-large');
    expect(parked && [parked.properties.messageId, parked.content.equals(TOO_LARGE)]).toEqual(['large', true]);

    await server.channel.deleteQueue(queue);
    await until(async () => expect((await rig!.state()).problem).toContain('RabbitMQ has no queue "orders"'));
    await server.send(await server.declare(queue), ['again']);
    expect((await rig.called(5))[4].body).toBe('again');
    expect(rig.connectors[0].output).not.toMatch(/w%C3%B6rd|wörd/);
  });
});

test('it takes a bounded number ahead and holds them, so that a quorum queue counts no try', async () => {
  const queue = await server.declare('many', 'quorum', { 'x-delivery-limit': 0 });
  await server.send(queue, ...numbered(3000));
  const input = rabbitInput(queue);
  await input.connect();
  const [first] = await readBatches(input, 1);
  const held = await input.read(patience());
  await until(async () => expect(await server.waitingIn(queue)).toBe(3000 - 1 - 512));
  await until(async () => expect(await input.lag()).toBe(3000 - 1 - held.records.length));

  await held.acknowledge();
  const rest = await readBatches(input, 3000 - 1 - held.records.length);
  expect(bodiesOf([first, held.records, ...rest].flat())).toEqual(numbered(3000).map(([body]) => body));
  await input.close();
  await until(async () =>
    expect(await server.channel.checkQueue(queue)).toMatchObject({ consumerCount: 0, messageCount: 0 }),
  );
});

test('the larger the messages, the fewer it takes ahead', async () => {
  const queue = await server.declare('heavy', 'classic');
  await server.send(queue, ...Array(20).fill([Buffer.alloc(2 ** 20)]));
  const input = rabbitInput(queue);
  await input.connect();
  await readBatches(input, 1);
  await until(async () => expect(await server.waitingIn(queue)).toBe(20 - 1 - 16));
});

test.each(['quorum', 'classic'])(
  'what a %s queue gives again comes singly, in order, and is known for a repeat',
  async (type) => {
    const queue = await server.declare(`again-${type}`, type, { 'x-single-active-consumer': true });
    await server.send(queue, ...numbered(6));
    const input = rabbitInput(queue);
    await input.connect();
    await readBatches(input, 1);
    const unacknowledged: InputRecord[] = [];
    while (unacknowledged.length < 5) unacknowledged.push(...(await input.read(patience())).records);
    await input.close();

    await until(async () => expect(await server.waitingIn(queue)).toBe(5));
    await input.connect();
    const identities = (records: readonly InputRecord[]) => records.map(({ event }) => identityOf(queue, event));
    expect((await readBatches(input, 5)).map(identities)).toEqual(identities(unacknowledged).map((id) => [id]));
  },
);

test('after a break that RabbitMQ has not noticed, it waits for what the old connection holds', async () => {
  const links: Array<[near: Socket, far: Socket]> = [];
  const proxy = createServer((near) => {
    const far = connect(server.port, '127.0.0.1');
    links.push([near, far]);
    near.on('error', () => undefined).pipe(far, { end: false });
    far.on('error', () => undefined).pipe(near);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  try {
    const queue = await server.declare('cut', 'classic');
    await server.send(queue, ...numbered(3));
    const input = rabbitInput(queue, {
      url: server.url({ origin: `amqp://127.0.0.1:${(proxy.address() as AddressInfo).port}` }),
    });
    await input.connect();
    await input.read(patience());
    links[0][0].destroy();
    await expect(input.read(patience())).rejects.toThrow(/Unexpected close|ECONNRESET/);
    await input.close();

    await expect(input.connect()).rejects.toThrow('RabbitMQ still holds messages for the connection that broke');
    await input.close();
    links[0][1].destroy();
    await until(async () => expect(await server.waitingIn(queue)).toBe(3));
    await input.connect();
    expect(bodiesOf((await readBatches(input, 3)).flat())).toEqual(['0', '1', '2']);
    await input.close();
  } finally {
    links.flat().forEach((socket) => socket.destroy());
    proxy.close();
  }
});

test('a message that is too large stays in its queue while the user may only read', async () => {
  const queue = await server.declare('guarded', 'quorum');
  await server.send(queue, ['first'], [TOO_LARGE], ['last']);
  const warn = jest.spyOn(log, 'warn');
  const input = rabbitInput(queue, { url: server.url({ user: 'reader' }) });
  await input.connect();
  expect(bodiesOf((await readBatches(input, 2)).flat())).toEqual(['first', 'last']);
  const reason = expect.stringContaining('configure "guarded.too-large"');
  await until(() => expect(warn).toHaveBeenCalledWith(expect.any(String), { reason }));
  await input.close();
  await until(async () => expect(await server.waitingIn(queue)).toBe(1));
});

test('a message that is too large waits for room in the queue that someone declared for it, and others pass it', async () => {
  const queue = await server.declare('bulky', 'quorum', { 'x-delivery-limit': 0 });
  const parking = await server.declare('bulky.too-large', 'classic', {
    'x-max-length': 1,
    'x-overflow': 'reject-publish',
  });
  await server.send(parking, ['in the way']);
  await server.send(queue, [TOO_LARGE], ...numbered(3));
  const input = rabbitInput(queue);
  await input.connect();
  expect(bodiesOf((await readBatches(input, 3)).flat())).toEqual(['0', '1', '2']);

  await server.channel.purgeQueue(parking);
  expect((await readBatches(input, 1)).flat()).toMatchObject([{ problem: expect.stringContaining(`"${parking}"`) }]);
  const parked = await server.channel.get(parking, { noAck: true });
  expect(parked && parked.content.length).toBe(TOO_LARGE.length);
});

describe('signing in', () => {
  // The same server, under a name that does not pass for loopback.
  const afar = () => server.url({ origin: `amqp://127.1:${server.port}` });

  beforeAll(async () => {
    await server.declare('open', 'classic');
    await server.declare('private', 'classic');
    await server.declare('log', 'stream');
  });

  test("works by a client's certificate alone, and with no TLS where that is allowed", async () => {
    const certified = {
      url: secure(),
      ca: server.pem('ca.crt'),
      cert: server.pem('client.crt'),
      key: server.pem('client.key'),
    };
    await rabbitInput('open', certified).connect();
    await rabbitInput('open', { url: afar() }, { allowPlaintext: true }).connect();
    expect((await server.channel.checkQueue('open')).consumerCount).toBe(2);
  });

  test.each<[string, () => string, Partial<RabbitMqSettings>, string]>([
    ['a wrong password', () => server.url({ password: `${PASSWORD}!` }), {}, 'it refused the login'],
    ['a virtual host that does not exist', () => `${server.url()}/absent`, {}, 'it refused the virtual host'],
    ['an unknown authority', () => server.url({ origin: secure() }), {}, 'Give `tls.caCert` the authority'],
    ['no TLS', afar, {}, 'would cross the network unencrypted'],
    ['`tls` with amqp://', () => server.url(), { needsTls: true }, 'Change that to amqps://'],
    ['a password that is not escaped', () => decodeURIComponent(server.url()), {}, 'percent-encoded'],
    ['a queue that does not exist', () => server.url(), { queue: 'absent' }, 'RabbitMQ has no queue "absent"'],
    [
      'a queue that it may not read',
      () => server.url({ user: 'reader' }),
      { queue: 'private' },
      'may not read the queue',
    ],
    ['a stream', () => server.url(), { queue: 'log' }, '"log" is a stream'],
  ])('fails with the cause for %s', async (_, url, settings, cause) => {
    const failure = await rabbitInput('open', { url: url() }, settings)
      .connect()
      .catch((error: Error) => error.message);
    expect(failure).toContain(cause);
    expect(failure).not.toMatch(/w%C3%B6rd|wörd/);
  });
});

test(
  'a quorum queue loses nothing through faults, and keeps the order of each routing key',
  async () => {
    const upstream = await rabbitMqUpstream(server, await server.declare('faults'));
    await survivesFaults(upstream, { isOrdered: true, delivery: { orderBy: 'subject' } });
  },
  FAULTS_TIMEOUT_MS,
);
