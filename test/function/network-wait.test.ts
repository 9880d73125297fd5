import { ApiObject, Chart, JsonPatch } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import { Channel, ChannelClass, Code, JetStream, Runtime, Scaling, Source, Trigger } from '../../src';
import { fluxRewrites } from '../../src/constructs/core/objects/flux';
import { Define, envOf, fn, IMAGE, job, synth } from '../support/synth';

const SHELL = { code: Code.fromInline('true'), runtime: Runtime.shell({ image: 'busybox:1.37' }) };
const DATABASE = { host: 'db', port: 5432 };
const API = { host: 'api', port: 80, openPort: 8083 };
const CLIENT = { labels: { uses: 'db' } };
const CLIENTS = { podSelector: { matchLabels: CLIENT.labels } };

function database(chart: Chart, rule: object, service: object = {}): void {
  const add = (apiVersion: string, kind: string, spec: object) =>
    new ApiObject(chart, kind, { apiVersion, kind, metadata: { name: 'db' }, spec });
  add('v1', 'Service', { selector: { app: 'db', role: 'primary' }, ports: [{ port: 5432 }], ...service });
  add('networking.k8s.io/v1', 'NetworkPolicy', { podSelector: { matchLabels: { app: 'db' } }, ingress: [rule] });
}

const peersOf = (container: any) => JSON.parse(envOf(container).CDK8S_FN_PEERS ?? '[]');
const functionPeers = (define: Define) => peersOf(synth(define).container());
const jobPod = (define: Define) => synth(define).one('CronJob').spec.jobTemplate.spec.template.spec;

test.each<[string, object, object[], object?]>([
  ['names it', { from: [CLIENTS] }, [DATABASE]],
  [
    'names it in an expression',
    { from: [{ podSelector: { matchExpressions: [{ key: 'uses', operator: 'In', values: ['db'] }] } }] },
    [DATABASE],
  ],
  [
    'names it and excludes it',
    {
      from: [
        { podSelector: { ...CLIENTS.podSelector, matchExpressions: [{ key: 'uses', operator: 'DoesNotExist' }] } },
      ],
    },
    [],
  ],
  ['names other pods', { from: [{ podSelector: { matchLabels: { uses: 'db', tier: 'web' } } }] }, []],
  [
    'is for another namespace',
    { from: [{ ...CLIENTS, namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'other' } } }] },
    [],
  ],
  ['admits its whole namespace', { from: [{ podSelector: {} }] }, []],
  ['admits anyone', {}, []],
  ['opens no port of the Service', { from: [CLIENTS], ports: [{ port: 9187 }] }, []],
  ['guards other pods than the Service has', { from: [CLIENTS] }, [], { selector: { app: 'cache' } }],
  [
    'opens the second port of the Service',
    { from: [CLIENTS], ports: [{ port: 6432 }] },
    [DATABASE],
    { ports: [{ port: 9187 }, { port: 5432, targetPort: 6432 }] },
  ],
  ['has a name for the only port', { from: [CLIENTS], ports: [{ port: 'sql' }] }, [DATABASE]],
  [
    'guards a headless Service',
    { from: [CLIENTS] },
    [{ host: 'db', port: 6432 }],
    { clusterIP: 'None', ports: [{ port: 5432, targetPort: 6432 }] },
  ],
])("a function's peers, with a rule that %s", (_, rule, expected, service = undefined) => {
  expect(functionPeers((chart) => [fn(chart, 'fn', CLIENT), database(chart, rule, service)])).toEqual(expected);
});

test('under a rule for a whole namespace, a variable with the name of the Service counts', () => {
  const env = { DATABASE_URL: 'postgres://shop@db/shop' };
  const define = (chart: Chart) => [fn(chart, 'fn', { env }), database(chart, { from: [{ podSelector: {} }] })];
  expect(functionPeers(define)).toEqual([DATABASE]);
});

test('a policy of cdk8s-plus in another namespace counts', () => {
  const peers = functionPeers((chart, app) => {
    const data = new Chart(app, 'data', { namespace: 'data' });
    const server = new kplus.Deployment(data, 'db', { containers: [{ image: 'postgres:17', portNumber: 5432 }] });
    server.exposeViaService({ name: 'db' });
    server.connections.allowFrom(fn(chart), { isolation: kplus.PodConnectionsIsolation.POD });
  });
  expect(peers).toEqual([{ host: 'db.data.svc', port: 5432 }]);
});

test("a function waits for one whose address is in a variable, and leaves its grants to the runtime's clients", () => {
  const peers = functionPeers((chart) => {
    const env = { API: fn(chart, 'api').url, IMAGE: fn(chart, 'image', IMAGE).url, OTHER: 'http://unknown' };
    fn(chart, 'granted').grantInvoke(fn(chart, 'fn', { env }));
  });
  expect(peers).toEqual([API, { host: 'image', port: 80 }]);
});

test('a function that may be asleep has no port that tells whether it has pods', () => {
  const env = (chart: Chart) => ({ API: fn(chart, 'api', { scaling: Scaling.onDemand() }).url });
  expect(functionPeers((chart) => fn(chart, 'fn', { env: env(chart) }))).toEqual([{ host: 'api', port: 80 }]);
});

test('a job also waits for its grants, and a Node job needs no init container for that', () => {
  const pod = jobPod((chart) => {
    const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events'));
    const orders = new Channel(chart, 'orders', { channelClass });
    orders.grantPublish(job(chart));
    new Trigger(chart, 'work', { source: Source.channel(orders), target: fn(chart) });
  });
  expect(peersOf(pod.containers[0])).toEqual([{ ...API, host: 'events-dispatcher' }]);
  expect(pod.initContainers).toBeUndefined();
});

describe.each(Object.entries({ script: SHELL, image: IMAGE }))('a job that runs a(n) %s', (_, code) => {
  test('has no init container if it has no guarded peer', () => {
    expect(
      jobPod((chart) => [job(chart, 'job', code), database(chart, { from: [CLIENTS] })]).initContainers,
    ).toBeUndefined();
  });

  test("waits in an init container, before the user's own", () => {
    const { initContainers } = jobPod((chart) => {
      const env = { API: fn(chart, 'api').url, CACHE: 'redis://cache.data.svc.cluster.local:6379/0' };
      const client = job(chart, 'job', { ...code, ...CLIENT, env, resources: { cpu: { limit: kplus.Cpu.units(1) } } });
      client.addPodSpecPatch(JsonPatch.add('/initContainers', [{ name: 'own', image: 'own:1' }]));
      database(chart, { from: [CLIENTS] });
    });
    const [{ command, resources }, own] = initContainers;
    expect(JSON.parse(command.at(-1))).toEqual([API, { host: 'cache.data.svc.cluster.local', port: 6379 }, DATABASE]);
    expect([own.name, resources.limits.cpu, command.some(fluxRewrites)]).toEqual(['own', '1000m', false]);
  });
});

test('a function never gets an init container', () => {
  const { pod } = synth((chart) => {
    fn(chart, 'fn', { ...IMAGE, ...CLIENT, scaling: Scaling.fixed(1) });
    database(chart, { from: [CLIENTS] });
  });
  expect(pod().initContainers).toBeUndefined();
});
