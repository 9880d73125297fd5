import { Chart, Duration, Size } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { eventually, useNamespace } from './cluster';
import { Cluster, Code, Eventing, JetStream, Scaling, Source, Trigger } from '../../src';
import { KafkaBroker, KafkaTopic, PASSWORD, USER } from '../sources/kafka/broker';
import { fn } from '../support/synth';

const { kubectl, cli, apply } = useNamespace('kafka');

const HANDLER = `exports.handler = ({ data, extensions }) => console.log('got ' + extensions.key + ' ' + data);`;

let broker: KafkaBroker;
let topic: KafkaTopic;
beforeAll(async () => {
  broker = await KafkaBroker.start(process.env.E2E_HOST_ADDRESS ?? '10.250.0.1');
  topic = await broker.createTopic(2);
}, 120_000);
afterAll(() => broker?.stop());

const app = (passwordKey: string) => (chart: Chart) => {
  const events = new JetStream(chart, 'events', { size: Size.mebibytes(64), image: process.env.E2E_NATS_IMAGE });
  Cluster.configure(chart, { eventing: Eventing.jetStream(events) });
  const secret = Secret.fromSecretName(chart, 'kafka', 'kafka');
  const key = (name: string) => ({ secret, key: name });
  const source = Source.kafka({
    ...topic.options(),
    bootstrapServers: [broker.address('sasl')],
    sasl: { user: key('user'), password: key(passwordKey), mechanism: key('mechanism') },
    tls: { caCert: key('ca') },
  });
  const scaling = Scaling.onDemand({ max: 1, idleTimeout: Duration.minutes(10) });
  new Trigger(chart, 'clicks', { source, target: fn(chart, 'count', { code: Code.fromInline(HANDLER), scaling }) });
};

const triggerStatus = async () => JSON.parse((await cli(['status', '-o', 'json'])).stdout).triggers[0];

test('records reach a function in order through a failed apply, which gives its cause, and status shows an outage', async () => {
  const values = { user: USER, password: PASSWORD, wrong: 'not-the-pa55word', mechanism: 'SCRAM-SHA-512' };
  const literals = Object.entries({ ...values, ca: broker.certificate.cert }).map(
    (one) => `--from-literal=${one.join('=')}`,
  );
  await kubectl('create', 'secret', 'generic', 'kafka', ...literals);
  await apply(app('password'));

  let sent = 0;
  const send = () => topic.send(['ann', 'bob'].map((key) => ({ key, value: String(sent) }))).then(() => sent++);
  await send();
  const sending = setInterval(() => void topic.send([{ key: 'noise', value: '0' }]), 200);
  const failure = await apply(app('wrong'))
    .then(String, String)
    .finally(() => clearInterval(sending));
  expect(failure.replace(/\s+/g, ' ')).toMatch(/SASL authentication failed/);
  expect(failure).not.toContain('pa55word');

  while (sent < 20) await send();
  await eventually(async () => {
    const log = await kubectl('logs', '-l', 'cdk8s-fn/function=count', '--tail=-1');
    for (const key of ['ann', 'bob']) {
      const got = [...log.matchAll(new RegExp(`got ${key} (\\d+)`, 'g'))].map(([, n]) => Number(n));
      expect([...new Set(got)]).toEqual([...Array(20).keys()]);
    }
  }, 90);
  await eventually(async () => expect(await triggerStatus()).toMatchObject({ kind: 'kafka', ready: true, lag: 0 }), 60);

  await broker.kill();
  await eventually(
    async () => expect((await triggerStatus()).problems.join()).toMatch(/cannot be read.*ECONNREFUSED/),
    60,
  );
}, 480_000);
