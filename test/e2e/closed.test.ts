import { Chart, Size, Yaml } from 'cdk8s';
import { EnvValue, Secret } from 'cdk8s-plus-27';
import { call, env, eventually, useNamespace } from './cluster';
import { Auth, Channel, ChannelClass, Code, JetStream, Scaling, Source, Trigger } from '../../src';
import { run } from '../support/run';
import { fn, job, synth } from '../support/synth';

// Needs a cluster that enforces NetworkPolicy.

const app = useNamespace('closed');
const elsewhere = useNamespace('stranger');
const host = `${app.namespace}.localhost`;
const KEY = 'k'.repeat(32);

/** Sends some text to each address, and gives the start of each answer. */
const PROBE = `
  const { connect } = require('node:net');
  const tell = (address, text) => new Promise((resolve) => {
    const [host, port] = address.split(':');
    let answer = '';
    const socket = connect({ host, port, timeout: 2000 }, () => socket.write(text.replace('PASSWORD', process.env.PASSWORD)));
    socket.on('data', (data) => (answer += data)).on('timeout', () => socket.destroy()).on('error', () => {});
    socket.on('close', () => resolve(/^HTTP.1.. (\\d+)|(PONG|Authorization Violation)/.exec(answer)?.slice(1).join('') ?? 'refused'));
  });
  exports.handler = ({ data }) => Promise.all(data.map(([address, text]) => tell(address, text)));`;
const PUBLISH = `exports.handler = (event, context) => context.publish('orders', { type: 'order', data: process.env.WHO });`;

const one = { scaling: Scaling.fixed(1) };
const probe = (chart: Chart, id: string) => fn(chart, id, { ...one, code: Code.fromInline(PROBE) });

const shop = (version: string) => (chart: Chart) => {
  const client = probe(chart, 'client');
  const options = { size: Size.mebibytes(64), image: process.env.E2E_NATS_IMAGE, allowFrom: [client] };
  const events = new JetStream(chart, 'events', options);
  client.addEnv('PASSWORD', EnvValue.fromSecretValue({ secret: events.credentials, key: 'password' }));
  const orders = new Channel(chart, 'orders', { channelClass: ChannelClass.jetStream(events) });
  const api = fn(chart, 'api', { ...one, code: Code.fromInline(PUBLISH), env: { WHO: version } });
  const worker = fn(chart, 'worker', {
    ...one,
    code: Code.fromInline('exports.handler = ({ data }) => console.log("got " + data);'),
  });
  const report = job(chart, 'report', { code: Code.fromInline(PUBLISH), env: { WHO: 'a new pod' }, retries: 0 });
  for (const publisher of [api, report]) orders.grantPublish(publisher);
  api.grantInvoke(client);
  probe(chart, 'neighbour');
  const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
  new Trigger(chart, 'web', { source: Source.http({ host, auth }), target: api });
  new Trigger(chart, 'work', { source: Source.channel(orders), target: worker });
};

const at = (service: string, port: number) => `${service}.${app.namespace}.svc.cluster.local:${port}`;
const request = (line: string, headers = '') =>
  `${line} HTTP/1.1\r\nhost: ${host}\r\nconnection: close\r\n${headers}\r\n`;
const forged = request(
  `POST /cdk8s-fn/Channel/${app.namespace}/orders`,
  'ce-specversion: 1.0\r\nce-id: 1\r\nce-source: /x\r\nce-type: order\r\ncontent-length: 0\r\n',
);
const signIn = (fields: string) => `CONNECT {"verbose":false${fields}}\r\nPING\r\n`;

async function from({ cli }: typeof app, name: string, attempts: Record<string, [string, string]>) {
  const { stdout } = await cli(['invoke', name, '-d', JSON.stringify(Object.values(attempts))]);
  return Object.fromEntries(
    JSON.parse(stdout).map((answer: string, index: number) => [Object.keys(attempts)[index], answer]),
  );
}

const arrives = (text: string) =>
  eventually(async () => expect(await app.kubectl('logs', 'deployment/worker')).toContain(`got ${text}`));

beforeAll(async () => {
  await app.kubectl('create', 'secret', 'generic', 'keys', `--from-literal=acme=${KEY}`);
  await Promise.all([app.apply(shop('v1')), elsewhere.apply((chart) => probe(chart, 'stranger'))]);
}, 240_000);

test("a stranger's pod reaches the guard and the metrics, and nothing behind them", async () => {
  const server = await app.kubectl('get', 'pod', 'events-nats-0', '-o', 'jsonpath={.status.podIP}');
  const attempts: Record<string, [string, string]> = {
    guarded: [at('api', 80), request('GET /')],
    guard: [at('api', 8081), request('GET /')],
    unguarded: [at('worker', 80), request('GET /')],
    metrics: [at('api', 8083), request('GET /_fn/metrics')],
    callAtMetrics: [at('api', 8083), request('GET /')],
    dispatcher: [at('events-dispatcher', 80), forged],
    dispatcherAtMetrics: [at('events-dispatcher', 8083), forged],
    backlog: [at('events-dispatcher', 8083), request('GET /_fn/backlog/work')],
    nats: [at('events-nats', 4222), signIn('')],
    monitoring: [`${server}:8222`, request('GET /varz')],
  };
  const expected = {
    guarded: 'refused',
    guard: '401',
    unguarded: 'refused',
    metrics: '200',
    callAtMetrics: '403',
    dispatcher: 'refused',
    dispatcherAtMetrics: '403',
    backlog: '200',
    nats: 'refused',
    monitoring: 'refused',
  };
  await eventually(async () => expect(await from(elsewhere, 'stranger', attempts)).toEqual(expected));
  expect(await from(app, 'neighbour', attempts)).toEqual({ ...expected, unguarded: '204' });
});

test('a caller that the app names gets in, and NATS still asks it for the password', async () => {
  expect(
    await from(app, 'client', {
      guarded: [at('api', 80), request('GET /')],
      noPassword: [at('events-nats', 4222), signIn('')],
      password: [at('events-nats', 4222), signIn(',"user":"cdk8s-fn","pass":"PASSWORD"')],
    }),
  ).toEqual({ guarded: '204', noPassword: 'Authorization Violation', password: 'PONG' });
});

test('a pod may publish as soon as it starts, before the enforcer has heard of it', async () => {
  for (let round = 0; round < 3; round++) expect(await app.cli(['invoke', 'report'])).toMatchObject({ status: 0 });
  await arrives('a new pod');
}, 120_000);

test('the passwords outlast apply, rollback, kubectl and a restart of every pod', async () => {
  const passwords = () => app.kubectl('get', 'secret', 'events-nats-passwords', '-o', 'jsonpath={.data}');
  const first = await passwords();
  expect(JSON.parse(first)).toEqual({
    password: expect.stringMatching(/^.{64}$/),
    routes: expect.stringMatching(/^.{64}$/),
  });

  await app.apply(shop('v2'));
  expect(await app.cli(['rollback', '--yes', '--release', 'closed'])).toMatchObject({ status: 0 });
  const input = Yaml.stringify(...synth(shop('v3'), { namespace: app.namespace }).objects);
  for (const flags of [['--server-side', '--force-conflicts'], []]) {
    await run('kubectl', ['apply', '-f', '-', ...flags], { env, input });
  }
  await app.kubectl('delete', 'pod', '-l', 'cdk8s-fn/jetstream');
  await app.kubectl('delete', 'pod', '-l', 'cdk8s-fn/dispatcher', '--wait=false');
  for (const workload of ['statefulset/events-nats', 'deployment/events-dispatcher', 'deployment/api']) {
    await app.kubectl('rollout', 'status', workload, '--timeout=90s');
  }
  expect(await passwords()).toBe(first);
  await eventually(async () => {
    expect((await call(host, '/', { headers: { 'x-api-key': KEY } })).status).toBe(204);
    expect(await app.kubectl('logs', 'deployment/worker')).toContain('got v3');
  });
}, 300_000);
