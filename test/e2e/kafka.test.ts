import { setTimeout as sleep } from 'node:timers/promises';
import { Chart, Duration, Size } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { eventually, useNamespace } from './cluster';
import { Cluster, Code, Eventing, JetStream, Scaling, Source, Trigger } from '../../src';
import { KafkaBroker, KafkaTopic, PASSWORD, USER } from '../sources/kafka/broker';
import { fn } from '../support/synth';

const [working, failing] = ['kafka', 'kafka-login'].map(useNamespace);

const HANDLER = `exports.handler = ({ data, extensions }) => console.log('got ' + extensions.key + ' ' + data);`;

let broker: KafkaBroker;
let topic: KafkaTopic;
beforeAll(async () => {
  broker = await KafkaBroker.start(process.env.E2E_HOST_ADDRESS ?? '10.250.0.1');
  topic = await broker.createTopic(2);
}, 120_000);
afterAll(() => broker?.stop());

const app = (consumers: number) => (chart: Chart) => {
  const events = new JetStream(chart, 'events', { size: Size.mebibytes(64), image: process.env.E2E_NATS_IMAGE });
  Cluster.configure(chart, { eventing: Eventing.jetStream(events) });
  const secret = Secret.fromSecretName(chart, 'kafka', 'kafka');
  const key = (name: string) => ({ secret, key: name });
  const source = Source.kafka({
    ...topic.options(),
    consumers,
    bootstrapServers: [broker.address('sasl')],
    sasl: { user: key('user'), password: key('password'), mechanism: key('mechanism') },
    tls: { caCert: key('ca') },
  });
  const scaling = Scaling.onDemand({ max: 1, idleTimeout: Duration.minutes(10) });
  new Trigger(chart, 'clicks', { source, target: fn(chart, 'count', { code: Code.fromInline(HANDLER), scaling }) });
};

const triggerIn = async ({ cli }: typeof working) =>
  JSON.parse((await cli(['status', '-o', 'json'])).stdout).triggers[0];

async function setPassword({ kubectl }: typeof working, password: string): Promise<void> {
  const values = { user: USER, password, mechanism: 'SCRAM-SHA-512', ca: broker.certificate.cert };
  const literals = Object.entries(values).map((entry) => `--from-literal=${entry.join('=')}`);
  await kubectl('create', 'secret', 'generic', 'kafka', ...literals);
}

test.concurrent(
  'a wrong password fails the apply with its cause, and is not shown',
  async () => {
    await setPassword(failing, 'not-the-pa55word');
    const failure = await failing.apply(app(1)).then(String, String);
    expect(failure.replace(/\s+/g, ' ')).toMatch(/clicks-connector.*SASL authentication failed/);
    expect(failure).not.toContain('pa55word');
  },
  400_000,
);

test.concurrent(
  'records reach a function in order while a second connector rolls out',
  async () => {
    await setPassword(working, PASSWORD);
    await working.apply(app(1));
    let [sent, isApplying] = [0, true];
    const applied = working.apply(app(2)).finally(() => (isApplying = false));
    for (; isApplying; sent++) {
      await topic.send([0, 1].map((partition) => ({ partition, key: `k${partition}`, value: String(sent) })));
      await sleep(100);
    }
    await applied;
    await eventually(async () => {
      const log = await working.kubectl('logs', '-l', 'cdk8s-fn/function=count', '--tail=-1');
      for (const key of ['k0', 'k1']) {
        const got = [...log.matchAll(new RegExp(`got ${key} (\\d+)`, 'g'))].map(([, n]) => Number(n));
        expect([...new Set(got)]).toEqual([...Array(sent).keys()]);
      }
    }, 90);
    await eventually(
      async () => expect(await triggerIn(working)).toMatchObject({ kind: 'kafka', ready: true, lag: 0 }),
      60,
    );

    await topic.call('deleteTopic');
    await eventually(
      async () => expect((await triggerIn(working)).problems.join()).toMatch(/cannot be read: Unknown topic/),
      60,
    );
  },
  400_000,
);
