import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, Size } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { KafkaBroker, KafkaRecord, KafkaTopic, PASSWORD, USER } from './kafka/broker';
import { FAULTS_TIMEOUT_MS, survivesFaults } from './support/fault-scenario';
import { Call, Rig, RigOptions, SourceUnderTest } from './support/rig';
import { KafkaSourceOptions } from '../../src';
import { DispatcherClient } from '../../src/runtime/connectors/dispatcher-client';
import { until } from '../nats/support/system';

jest.setTimeout(240_000);

let broker: KafkaBroker;
beforeAll(async () => void (broker = await KafkaBroker.start()));
afterAll(() => broker?.stop());

const texts = (...values: string[]): KafkaRecord[] => values.map((value) => ({ value }));
const bodies = (calls: readonly Call[]) => calls.map(({ body }) => body);
const numbers = (count: number, from = 0) => Array.from({ length: count }, (_, index) => String(from + index));
const committed = (topic: KafkaTopic, offsets: Record<number, number>) =>
  until(async () => expect(await topic.call('offsets')).toEqual(offsets));

type Start = (source?: Partial<KafkaSourceOptions> | SourceUnderTest, options?: RigOptions) => Promise<Rig>;

/** Each has a topic and a group of its own. They mostly wait, so they run side by side. */
function scenario(name: string, partitions: number, run: (topic: KafkaTopic, start: Start) => Promise<void>) {
  test.concurrent(name, async () => {
    const topic = await broker.createTopic(partitions);
    let rig: Rig | undefined;
    const start: Start = async (source = {}, options) =>
      (rig = await Rig.start('source' in source ? source : topic.upstream(() => source), options));
    await run(topic, start).finally(() => rig?.stop());
  });
}

describe('records', () => {
  scenario('arrive in all five codecs, and those of an aborted transaction do not', 1, async (topic, start) => {
    const rig = await start();
    const codecs = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
    for (const codec of codecs) await topic.send(texts(`${codec} 1`, `${codec} 2`), { codec });
    await topic.send(texts('aborted'), { transaction: 'abort' });
    await topic.send(texts('committed'), { transaction: 'commit' });
    expect(bodies(await rig.called(11))).toEqual([...codecs.flatMap((one) => [`${one} 1`, `${one} 2`]), 'committed']);
    // Past the marks that end the transactions, so that no lag is left to keep a function awake.
    await committed(topic, { 0: 14 });
    await until(async () => expect(await rig.state()).toMatchObject({ lag: 0, backlog: 0 }));
  });

  scenario('have their key, headers and offset, and a CloudEvent keeps its attributes', 1, async (topic, start) => {
    const rig = await start({ contentType: 'text/plain' });
    const event = { specversion: '1.0', id: 'own', source: '/shop', type: 'order' };
    const binary = Object.fromEntries(Object.entries(event).map(([name, value]) => [`ce_${name}`, value]));
    await topic.send([
      {
        key: 'ann',
        value: ' {"n": 1} ',
        headers: { 'X-Tenant': 'a\r\nb', 'content-type': 'application/json', no: null },
      },
      { key: [0, 255], value: [255, 0, 254] },
      { key: 'gone' },
      { value: 'binary', headers: binary },
      { value: JSON.stringify({ ...event, data: [1] }), headers: { 'content-type': 'application/cloudevents+json' } },
    ]);
    const [plain, bytes, tombstone, ...events] = await rig.called(5);
    expect(plain.body).toBe(' {"n": 1} ');
    expect(plain.headers).toMatchObject({
      'content-type': 'application/json',
      'ce-id': 'partition:0/offset:0',
      'ce-type': 'dev.knative.kafka.event',
      'ce-source': `/apis/v1/namespaces/ns/kafkasources/source#${topic.name}`,
      'ce-subject': 'partition:0#0',
      'ce-key': 'ann',
      'ce-partitionkey': 'ann',
      'ce-kafkaheaderxtenant': 'a%0D%0Ab',
      'ce-headernames': 'X-Tenant',
      'ce-topicpartition': `${topic.name}-0`,
      'ce-knativekafkaoffset': '0',
    });
    expect(Math.abs(Date.parse(plain.headers['ce-time'] as string) - Date.now())).toBeLessThan(600_000);
    expect(bytes).toMatchObject({
      bytes: Buffer.of(255, 0, 254),
      headers: { 'ce-keybase64': 'AP8=', 'content-type': 'text/plain' },
    });
    expect(tombstone).toMatchObject({ body: '', headers: { 'ce-key': 'gone', 'ce-tombstone': 'true' } });
    expect(events).toMatchObject([
      { body: 'binary', headers: { 'ce-id': 'own', 'ce-type': 'order', 'ce-knativekafkaoffset': '3' } },
      { body: '[1]', headers: { 'ce-id': 'own', 'ce-type': 'order', 'ce-knativekafkaoffset': '4' } },
    ]);
  });

  scenario('that are too large or malformed become dead letters, and block nothing', 1, async (topic, start) => {
    const rig = await start();
    await topic.send([
      { zeros: 1024 * 1024 + 1 },
      { value: 'kept', headers: { long: 'x'.repeat(9000) } },
      { value: '{', headers: { 'content-type': 'application/cloudevents+json' } },
    ]);
    await topic.send([{ zeros: 40 * 1024 * 1024 }], { codec: 'zstd' });
    await topic.send([{ zeros: 1024 * 1024 }, { value: 'last' }]);
    expect((await rig.called(2)).map(({ bytes }) => bytes.length)).toEqual([1024 * 1024, 4]);
    const letters = await rig.deadLetters();
    expect(letters.map(({ reason }) => reason)).toEqual([
      expect.stringContaining(`at offset 0 of ${topic.name}-0 cannot be delivered: its 1048577 bytes are more than`),
      expect.stringContaining(`at offset 1 of ${topic.name}-0 cannot be delivered: its key or headers are too`),
      expect.stringContaining(`at offset 2 of ${topic.name}-0 cannot be delivered: it is a malformed CloudEvent`),
      expect.stringContaining(`at offsets 3 to 3 of ${topic.name}-0 cannot be delivered: it is damaged, or larger`),
    ]);
    expect(letters[1].event.data_base64).toBe(Buffer.from('kept').toString('base64'));
  });

  scenario('that unpack to 300 MB are not all unpacked, and a full store loses none', 1, async (topic, start) => {
    await topic.send(Array(600).fill({ zeros: 500_000 }), { codec: 'zstd' });
    const rig = await start({ fromBeginning: true }, { jetStream: { size: Size.mebibytes(64) }, members: 0 });
    let release!: (status: number) => void;
    const held = new Promise<number>((resolve) => (release = resolve));
    const offsets: string[] = [];
    rig.answer = ({ headers }) => {
      offsets.push(headers['ce-knativekafkaoffset'] as string);
      rig.calls.length = 0;
      return held;
    };
    const connector = await rig.launchConnector();
    await until(async () => expect((await rig.state()).problem).toMatch(/cannot be stored. The store has no room/), 90);
    // Only what is stored has been committed.
    await until(async () => {
      const [{ backlog, lag }, { 0: offset }] = await Promise.all([rig.state(), topic.call('offsets')]);
      expect({ backlog: Math.min(backlog, 600), lag }).toEqual({ backlog: 600, lag: 600 - offset });
      expect(offset).toBeLessThan(100);
    });
    const peakKiB = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${connector.child!.pid}/status`, 'utf8'))![1]);
    expect(peakKiB / 1024).toBeLessThan(250);
    release(204);
    await until(() => expect(offsets.length).toBeGreaterThan(120), 120);
    expect(offsets.slice(0, 120)).toEqual(numbers(120));
  });
});

describe("the group's offsets", () => {
  scenario('start at the end, and hold over a kill before the first record and over edits', 1, async (topic, start) => {
    await topic.send(texts('old'));
    const rig = await start();
    expect(await topic.call('offsets')).toEqual({ 0: 1 });
    await rig.connectors[0].stop();
    await topic.send(texts(...numbers(5)));
    rig.connectors[0].start();
    await rig.called(5, 90);
    await committed(topic, { 0: 6 });
    await rig.redeploy(undefined, { name: 'renamed', members: 0 });
    await topic.send(texts('5'));
    await rig.launchConnector();
    expect(bodies(await rig.called(6))).toEqual(numbers(6));
  });

  scenario(
    'start at the beginning of a partition that is added, and of a topic that is made again',
    1,
    async (topic, start) => {
      const rig = await start();
      await topic.call('addPartitions', { partitions: 2 });
      await topic.send([{ value: 'added', partition: 1 }]);
      await rig.called(1);
      await committed(topic, { 0: 0, 1: 1 });
      await topic.call('deleteTopic');
      await until(async () => expect((await rig.state()).problem).toMatch(/Unknown topic/));
      await topic.call('createTopic', { partitions: 2 });
      await topic.send([{ value: 'again', partition: 1 }], { codec: 'gzip' });
      expect(bodies(await rig.called(2))).toEqual(['added', 'again']);
    },
  );

  scenario('start at the beginning when Kafka has dropped them during a pause', 1, async (topic, start) => {
    const rig = await start();
    await topic.send(texts('before'));
    await rig.called(1);
    await rig.connectors[0].stop('SIGTERM');
    await topic.call('deleteTopic');
    await committed(topic, {});
    await until(() => topic.call('createTopic', { partitions: 1 }));
    await topic.send(texts('during'));
    await rig.connectors[0].start().logged('"startsAt":"beginning"');
    expect(bodies(await rig.called(2))).toEqual(['before', 'during']);
  });

  scenario('go to a renamed trigger while its old connector still runs', 2, async (topic, start) => {
    const rig = await start();
    const send = (value: string) => topic.send([0, 1].map((partition) => ({ value, partition })));
    await send('before');
    await committed(topic, { 0: 1, 1: 1 });
    await until(async () => expect((await rig.state()).backlog).toBe(0));
    const old = rig.connectors.pop()!;
    await rig.redeploy(undefined, { name: 'renamed' }).finally(() => rig.connectors.push(old));
    await send('after');
    expect(bodies(await rig.called(4, 90))).toEqual(['before', 'before', 'after', 'after']);
    expect(await topic.call('members')).toHaveLength(1);
  });

  scenario('go on at the oldest record when Kafka has deleted theirs', 1, async (topic, start) => {
    const rig = await start();
    await rig.connectors[0].stop('SIGTERM');
    await topic.send(texts(...numbers(4)));
    await topic.call('deleteRecords', { before: 2 });
    await rig.connectors[0].start().logged('Kafka no longer has the records');
    expect(bodies(await rig.called(2))).toEqual(['2', '3']);
  });

  // Knative's data plane is Kafka's Java consumer with this assignor. It may take a while to pause.
  scenario("are taken over from a consumer like Knative's, which is still in the group", 2, async (topic, start) => {
    const send = (values: string[]) => topic.send(values.map((value) => ({ value, partition: Number(value) % 2 })));
    await send(numbers(10));
    await topic.call('startConsumer', { assignor: 'StickyAssignor' });
    await until(async () => expect(await topic.call('consumed')).toHaveLength(10));
    const rig = await start({ fromBeginning: true });
    await send(numbers(10, 10));
    await rig.called(5);
    await until(async () => expect(await topic.call('consumed')).toHaveLength(15));
    const theirs: string[] = await topic.call('stopConsumer');
    await send(numbers(10, 20));
    expect([...theirs, ...bodies(await rig.called(15))].sort()).toEqual(numbers(30).sort());
  });

  scenario('are not moved back by a member that wakes after its session has ended', 1, async (topic, start) => {
    const rig = await start();
    const [first] = rig.connectors;
    await until(async () => expect(await new DispatcherClient(rig.connectorUrl).loadState()).toHaveProperty('size', 1));
    await rig.dispatcher.stop();
    await topic.send(texts('held'));
    await first.logged('cannot be stored');
    first.child!.kill('SIGSTOP');
    await rig.dispatcher.start().logged('Dispatching');
    const second = await rig.launchConnector();
    await topic.send(texts('later'));
    await rig.called(2, 90);
    await committed(topic, { 0: 2 });
    await second.stop('SIGTERM');
    first.child!.kill('SIGCONT');
    await topic.send(texts('last'));
    await committed(topic, { 0: 3 });
    expect(bodies(await rig.called(3))).toEqual(['held', 'later', 'last']);
    // It has stored the last, and may have tried the one that it held before it learned of its loss. From the offset
    // of that one it would have read a third.
    expect(await (await first.probe('/_fn/metrics')).text()).toMatch(/outcome="event"} [12]\n/);
  });

  scenario('decide alone who stores the records that wait during a rebalance', 2, async (topic, start) => {
    const rig = await start(undefined, { members: 2 });
    const [first, second] = rig.connectors;
    await until(async () => expect(await topic.call('members')).toMatchObject([{ partitions: 1 }, { partitions: 1 }]));
    const send = (value: string) => topic.send([0, 1].map((partition) => ({ value, partition })));
    await send('before');
    await committed(topic, { 0: 1, 1: 1 });
    const stored = async () =>
      Number(/outcome="event"} (\d+)/.exec(await (await first.probe('/_fn/metrics')).text())![1]);
    const joins = () => first.output.split('Joined the group').length;
    const [storedBefore, joinsBefore] = [await stored(), joins()];
    await rig.dispatcher.stop('SIGTERM');
    await send('held');
    await first.logged('cannot be stored');
    await second.stop('SIGTERM');
    await until(() => expect(joins()).toBeGreaterThan(joinsBefore));
    // A try that is under way would still get through, within seconds, and so count as a repeat.
    await until(() => expect(first.output.split('Joined the group').at(-1)).toContain('cannot be stored'));
    rig.dispatcher.start();
    await committed(topic, { 0: 2, 1: 2 });
    // It has read both from the group's offsets, and dropped the one that it held.
    expect((await stored()) - storedBefore).toBe(2);
  });

  scenario('move on each topic when the members read different ones', 2, async (topic, start) => {
    const other = await broker.createTopic(2);
    const rig = await start();
    const second = await Rig.start(other.upstream(() => ({ consumerGroup: topic.name })));
    try {
      for (const one of [topic, other]) await one.send([0, 1].map((partition) => ({ value: 'x', partition })));
      await Promise.all([rig.called(2), second.called(2)]);
    } finally {
      await second.stop();
    }
  });
});

describe('signing in', () => {
  const signingIn = (topic: KafkaTopic, port: 'sasl' | 'tls', values: Record<string, string> = {}): SourceUnderTest => {
    const { cert, key } = broker.certificate;
    const secrets = { user: USER, password: PASSWORD, mechanism: 'PLAIN', ca: cert, cert, key, ...values };
    const options = (chart: Chart): Partial<KafkaSourceOptions> => {
      const secret = Secret.fromSecretName(chart, 'kafka', 'kafka');
      const at = (name: keyof typeof secrets) => (secrets[name] ? { secret, key: name } : undefined);
      const bootstrapServers = [broker.address(port)];
      if (port === 'tls') return { bootstrapServers, tls: { caCert: at('ca'), cert: at('cert'), key: at('key') } };
      const sasl = { user: at('user')!, password: at('password')!, mechanism: at('mechanism') };
      return { bootstrapServers, sasl, tls: { caCert: at('ca') } };
    };
    const entries = Object.entries(secrets).map(([name, value]) => [`kafka/${name}`, value]);
    return { ...topic.upstream(options), secrets: Object.fromEntries(entries) };
  };

  scenario('works with a client certificate, PLAIN and SCRAM, and is renewed', 1, async (topic, start) => {
    const rig = await start(signingIn(topic, 'tls'));
    for (const [index, mechanism] of ['', 'SCRAM-SHA-256', 'SCRAM-SHA-512\n'].entries()) {
      await topic.send(texts('x'));
      await rig.called(index + 1);
      await rig.redeploy(signingIn(topic, 'sasl', { mechanism }));
    }
    // The broker ends a session after 3 s.
    for (const end = Date.now() + 7000; Date.now() < end;) {
      const count = rig.calls.length;
      await topic.send(texts('x'));
      await rig.called(count + 1);
    }
    expect(rig.connectors[0].output).not.toMatch(/Cannot read/);
    expect(JSON.stringify(rig.system.objects)).not.toContain(PASSWORD);
  });

  const WRONG = 'not-the-pa55word';
  const mistakes: [string, (topic: KafkaTopic) => SourceUnderTest, RegExp][] = [
    [
      'a wrong password',
      (topic) => signingIn(topic, 'sasl', { password: WRONG }),
      /authentication failed.*Check `sasl`/,
    ],
    ['an unknown authority', (topic) => signingIn(topic, 'sasl', { ca: '' }), /self-signed.*`tls.caCert`/],
    ['a password as the mechanism', (topic) => signingIn(topic, 'sasl', { mechanism: WRONG }), /must hold one of/],
    ['no TLS', (topic) => topic.upstream(() => ({ bootstrapServers: [broker.address('tls')] })), /`tls`/],
    ['a missing topic', (topic) => topic.upstream(() => ({ topics: ['absent'] })), /Unknown topic absent. Create it/],
  ];
  for (const [name, source, cause] of mistakes) {
    scenario(`with ${name} ends the connector, and gives the cause`, 1, async (topic, start) => {
      const rig = await start(source(topic), { members: 0 });
      const connector = await rig.launchConnector();
      expect((await connector.ended)[0]).toBe(1);
      expect(connector.lines.at(-1)).toMatch(cause);
      const { problem } = await rig.state();
      expect(problem).toMatch(cause);
      expect(connector.output + problem).not.toContain('pa55word');
    });
  }

  scenario('takes a corrected Secret with no restart', 1, async (topic, start) => {
    const rig = await start(signingIn(topic, 'sasl', { password: WRONG }), { members: 0 });
    const connector = await rig.launchConnector();
    await connector.logged('authentication failed');
    writeFileSync(join(connector.secretsFolder, 'password'), PASSWORD);
    await connector.ready();
    await until(async () => expect((await rig.state()).problem).toBeUndefined());
  });
});

// Last and alone, as it kills the broker.
describe('faults', () => {
  test(
    'with two members, killing each part in mid-flow loses no record and keeps each partition in order',
    async () => {
      const topic = await broker.createTopic(4);
      await survivesFaults(topic.upstream(), { isOrdered: true, members: 2 });
    },
    FAULTS_TIMEOUT_MS,
  );
});
