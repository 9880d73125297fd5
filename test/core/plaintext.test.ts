import { Chart, JsonPatch } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { Broker, BrokerClass, JetStream, Source, Target, Trigger } from '../../src';
import { DISCARD, errorsOf, synth } from '../support/synth';

interface Login {
  readonly hosts: string[];
  readonly tls?: boolean;
  readonly allowPlaintext?: boolean;
}

function kafkaSource(chart: Chart, { hosts, tls, allowPlaintext }: Login) {
  const value = { secret: Secret.fromSecretName(chart, 'login', 'login'), key: 'k' };
  const source = Source.kafka({
    bootstrapServers: hosts.map((host) => `${host}:9092`),
    topics: ['t'],
    consumerGroup: 'g',
    sasl: { user: value, password: value },
    tls: tls ? {} : undefined,
    allowPlaintext,
  });
  return new Trigger(chart, 'feed', { source, target: Target.fromService('web'), delivery: DISCARD });
}

function kafkaBroker(chart: Chart, { hosts, tls, allowPlaintext }: Login) {
  const authSecret = new Secret(chart, 'login');
  const bootstrapServers = hosts.map((host) => `${host}:9092`);
  const brokerClass = BrokerClass.kafka({ bootstrapServers, replicationFactor: 3, authSecret, allowPlaintext });
  new Broker(chart, 'bus', { brokerClass });
  authSecret.addStringData('protocol', tls ? 'SASL_SSL' : 'SASL_PLAINTEXT');
}

function natsServer(chart: Chart, { hosts, tls, allowPlaintext }: Login) {
  const url = hosts.map((host) => `${tls ? 'tls' : 'nats'}://${host}:4222`).join(',');
  JetStream.fromUrl(chart, 'nats', {
    url,
    allowPlaintext,
    credentials: Secret.fromSecretName(chart, 'login', 'login'),
  });
}

describe.each([
  ['a Kafka source', kafkaSource, 'Add `tls: {}`'],
  ['a Kafka broker', kafkaBroker, 'Use SASL_SSL'],
  ['an existing NATS server', natsServer, 'Write the address with "tls://"'],
])('the login of %s', (_, define, fix) => {
  test.each([[['queue.infra']], [['localhost', 'queue.infra']], [['localhost.example.com']]])(
    'is refused with no TLS to %j',
    (hosts) => {
      const errors = errorsOf((chart) => define(chart, { hosts }));
      expect(errors).toEqual([expect.stringContaining(`would cross the network unencrypted. ${fix}`)]);
      expect(errors[0]).toContain('`allowPlaintext: true`');
    },
  );

  test.each<Login>([
    { hosts: ['queue.infra'], tls: true },
    { hosts: ['queue.infra'], allowPlaintext: true },
    { hosts: ['localhost', '127.0.0.1'] },
  ])('is used with %j', (login) => {
    const objects = synth((chart) => define(chart, login)).objects.filter(({ kind }) => kind !== 'Secret');
    expect(JSON.stringify(objects)).toContain('login');
  });
});

test('a patch may give a Kafka source its TLS', () => {
  const { one } = synth((chart) =>
    kafkaSource(chart, { hosts: ['kafka'] }).apiObjects[0].addJsonPatch(
      JsonPatch.add('/spec/net/tls', { enable: true }),
    ),
  );
  expect(one('KafkaSource').spec.net).toMatchObject({ sasl: { enable: true }, tls: { enable: true } });
});
