import { once } from 'node:events';
import { createServer } from 'node:http';
import { AddressInfo, connect } from 'node:net';
import { Secret } from 'cdk8s-plus-27';
import { app, box, node, remarks, where } from './support/shop';
import { Auth, Cluster, Scaling, Source, Trigger } from '../../../src';
import { Label } from '../../../src/contract/labels';
import { RuntimePath } from '../../../src/contract/pod-layout';
import {
  AppLogsOptions,
  CallResult,
  InvokeOptions,
  JobResult,
  LogLine,
  LogsOptions,
  invoke,
  logs,
} from '../../../src/runner';
import { object, service } from '../../runner/support/objects';
import { eventually, failureOf } from '../../runner/support/sandbox';
import { fn, synth } from '../../support/synth';
import { adminCluster, adminUser, connectAs } from '../support/api-sandbox';
import { FaultProxy } from '../support/fault-proxy';

const attempt = (name: string, options: Partial<InvokeOptions> = {}, cluster = box.cluster) =>
  invoke(cluster, { ...where(), name, ...options });
const received = async (...args: Parameters<typeof attempt>) =>
  JSON.parse(Buffer.from(((await attempt(...args)) as CallResult).body).toString());
const hostOf = (name: string) => `${name}.${box.namespace}.svc.cluster.local`;
const event = { type: 'order.created' };

/** The event in a Secret, which must go when its Job does. */
async function eventIn(name: string, jobUid: string): Promise<string> {
  const { metadata, data } = await box.get(object('v1', 'Secret', name));
  expect(metadata.ownerReferences).toMatchObject([{ kind: 'Job', uid: jobUid }]);
  return Buffer.from(data.event, 'base64').toString();
}

/** What Knative's controllers would have made: addresses that are aliases of one shared Service. */
beforeAll(async () => {
  const warm = app.one('Service', 'warm');
  const slice = {
    addressType: 'IPv4',
    ports: [{ name: 'http', port: 8081 }],
    endpoints: [false, true].map((ready) => ({
      addresses: ['10.0.0.1'],
      conditions: { ready },
      targetRef: { kind: 'Pod', name: ready ? 'gateway' : 'starting' },
    })),
  };
  const aliasOf = (name: string) =>
    object('v1', 'Service', name, { spec: { type: 'ExternalName', externalName: hostOf('shared') } });
  const addressed = (kind: string, name: string, url: string) =>
    box.setStatus(app.one(kind, name), { address: { url } });
  await Promise.all([
    node.run('gateway', { spec: { containers: [{ name: 'proxy', image: 'proxy' }] } }),
    ...['1', '2', '3'].map((revision) =>
      node.run(`warm-${revision}`, warm.spec.template, { labels: { 'serving.knative.dev/revision': revision } }),
    ),
    box.setStatus(warm, { latestReadyRevisionName: '2' }),
    box.create(service('shared', { ports: [{ name: 'http', port: 80 }] })),
    box.create(
      object('discovery.k8s.io/v1', 'EndpointSlice', 'shared', slice, {
        labels: { 'kubernetes.io/service-name': 'shared' },
      }),
    ),
    ...['cold', 'orders-kn-channel'].map((name) => box.create(aliasOf(name))),
    addressed('Service', 'cold', `http://${hostOf('cold')}`),
    addressed('Channel', 'orders', `http://${hostOf('orders-kn-channel')}`),
    addressed('Broker', 'bus', `http://${hostOf('shared')}/${box.namespace}/bus`),
  ]);
});

describe('invoke', () => {
  test('calls a Knative Service at the proxy in a pod of its ready revision', async () => {
    expect(await received('warm')).toMatchObject({ pod: 'warm-2', port: 8012, method: 'GET', path: '/' });
    expect((await received('warm', { trigger: 'site' })).headers['k-original-host']).toBe(`warm.${box.namespace}.test`);
  });

  test('wakes one that has no pod through its gateway', async () => {
    expect(await received('cold', { path: '/a?b=c', headers: { Authorization: 'Bearer mine' } })).toMatchObject({
      pod: 'gateway',
      port: 8081,
      path: '/a?b=c',
      headers: { host: hostOf('cold'), authorization: 'Bearer mine' },
    });
  });

  test('calls a guarded one on its loopback port, as its proxy lets in only routes', async () => {
    const host = `guarded.${box.namespace}.test`;
    const guarded = synth(
      (chart) => {
        Cluster.configure(chart, { tlsInFront: true });
        const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
        const target = fn(chart, 'guarded', { scaling: Scaling.knative() });
        new Trigger(chart, 'keyed', { source: Source.http({ host, auth }), target });
      },
      { namespace: box.namespace },
    ).one('Service');
    await box.create(guarded);
    await box.setStatus(guarded, { latestReadyRevisionName: '1', address: { url: `http://${hostOf('shared')}` } });

    // It has no pod, so the gateway gets a probe that wakes it, and never the call.
    const earlier = node.requests.length;
    const first = received('guarded', { body: 'words' });
    const probe = await eventually(async () => node.requests[earlier]);
    await node.run('guarded-1', guarded.spec.template, { labels: { 'serving.knative.dev/revision': '1' } });
    expect(await first).toMatchObject({ pod: 'guarded-1', port: 8082, body: 'words' });
    expect(probe).toMatchObject({ pod: 'gateway', method: 'GET', path: RuntimePath.READY, body: '' });

    expect(await received('guarded')).toMatchObject({ pod: 'guarded-1', port: 8082 });
    expect(await received('guarded', { trigger: 'keyed' })).toMatchObject({
      port: 8012,
      headers: { 'k-original-host': host },
    });

    // With no kubelet, only a pod that has ended can be deleted.
    const pod = object('v1', 'Pod', 'guarded-1');
    await box.setStatus(pod, { phase: 'Succeeded' });
    await Promise.all([box.delete(guarded), box.delete(pod)]);
  });

  test('sends an event into a channel by its host, and into a broker by its path', async () => {
    expect(await received('channel/orders', { event: { ...event, id: 'é "1"' }, body: '{"a":1}' })).toMatchObject({
      method: 'POST',
      body: '{"a":1}',
      headers: {
        host: hostOf('orders-kn-channel'),
        'content-type': 'application/json',
        'ce-specversion': '1.0',
        'ce-type': 'order.created',
        'ce-source': '/cdk8s-fn/invoke',
        'ce-id': Buffer.from('é "1"').toString('latin1'),
      },
    });
    expect(await received('bus', { event })).toMatchObject({ pod: 'gateway', path: `/${box.namespace}/bus` });
  });

  test("takes an event's id and source from headers too", async () => {
    const { headers } = await received('plain', { event, headers: { 'CE-Id': '7', 'ce-source': '/till' } });
    expect(headers).toMatchObject({ 'ce-id': '7', 'ce-source': '/till' });
  });

  test('sends one into a sequence once that has an address', async () => {
    expect((await failureOf(attempt('steps', { event }))).message).toBe(
      'The sequence "steps" has no address yet: its controller has not seen it yet.',
    );
    const addressed = (url: string) => box.setStatus(app.one('Sequence'), { address: { url } });
    await addressed(`http://${hostOf('gone')}`);
    expect((await failureOf(attempt('steps', { event }))).message).toContain('/gone does not exist');
    await addressed(`http://${hostOf('orders-kn-channel')}`);
    expect(await received('steps', { event })).toMatchObject({ pod: 'gateway' });
  });

  test('frames the body itself, whatever the method and the headers say', async () => {
    const headers = { 'Content-Length': '1', 'X-Twice': ['a', 'b'] };
    expect(await received('plain', { method: 'delete', body: 'words', headers, path: 'é x' })).toMatchObject({
      method: 'DELETE',
      path: '/%C3%A9%20x',
      body: 'words',
      headers: { 'x-twice': 'a, b', 'content-type': 'text/plain; charset=utf-8' },
    });
    expect(remarks()).toContain('pass --trigger api');
  });

  test("goes through the kubeconfig's proxy", async () => {
    const tunnels: string[] = [];
    const proxy = createServer().on('connect', ({ url }, client) => {
      tunnels.push(url!);
      const upstream = connect(Number(new URL(adminCluster.server).port), '127.0.0.1');
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client
        .on('error', () => {})
        .pipe(upstream.on('error', () => {}))
        .pipe(client);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const cluster = await connectAs(adminUser, {
      server: 'https://cluster.invalid',
      'tls-server-name': 'kubernetes',
      'proxy-url': `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    });
    expect(await received('plain', {}, cluster)).toMatchObject({ pod: 'plain-1', port: 8080 });
    expect(new Set(tunnels)).toEqual(new Set(['cluster.invalid:443']));
    cluster.close();
    proxy.close();
  });

  test("runs a JobSink's Job, which destroy will know by its owner", async () => {
    const body = '{"id": 9007199254740993}';
    // As Knative's webhook does.
    const { job } = structuredClone(app.one('JobSink').spec);
    job.spec.template.spec.containers[0].env.push({ name: 'K_EXECUTION_MODE', value: 'batch' });
    await box.edit(app.one('JobSink'), { spec: { job } });
    const result = (await attempt('archive', { event, body, wait: false })) as JobResult;
    expect(result).toMatchObject({ kind: 'job', ok: true, status: 'running' });
    const { metadata, spec } = await box.get(object('batch/v1', 'Job', result.job));
    expect(metadata.ownerReferences).toMatchObject([{ uid: (await box.get(app.one('JobSink'))).metadata.uid }]);
    expect(JSON.stringify(spec)).not.toContain('9007199254740993');
    const { secretName } = spec.template.spec.volumes.at(-1).secret;
    const sent = await eventIn(secretName, metadata.uid);
    expect(JSON.parse(sent)).toMatchObject({ ...event, id: result.eventId, specversion: '1.0' });
    expect(sent).toContain(body);
    expect(spec.template.spec.containers[0].env.filter(({ name }: any) => name === 'K_EXECUTION_MODE')).toHaveLength(1);
  });

  test("gives a schedule's Job its data in a Secret, and needs none without data", async () => {
    const run = async (options: Partial<InvokeOptions>) => {
      const { job } = (await attempt('nightly', { ...options, wait: false })) as JobResult;
      const { metadata, spec } = await box.get(object('batch/v1', 'Job', job));
      const variables = spec.template.spec.containers[0].env.filter(({ name }: any) => name === 'CDK8S_FN_EVENT');
      return { uid: metadata.uid, variables };
    };
    const { uid, variables } = await run({ body: '{"card":"$(A)"}' });
    expect(variables).toEqual([{ name: 'CDK8S_FN_EVENT', valueFrom: expect.anything() }]);
    expect(JSON.parse(await eventIn(variables[0].valueFrom.secretKeyRef.name, uid)).data).toEqual({ card: '$(A)' });
    expect((await run({})).variables).toMatchObject([{ value: expect.stringContaining('cdk8s-fn.schedule') }]);
  });

  test.each([true, false])('leaves no Job behind if its Secret is refused (in the dry run: %s)', async (inDryRun) => {
    const jobs = () => box.names(object('batch/v1', 'Job', ''));
    const [before, proxy] = await Promise.all([jobs(), FaultProxy.start()]);
    proxy.on(
      ({ method, url, isDryRun }) => method === 'POST' && url.includes('/secrets') && isDryRun === inDryRun,
      (exchange) => exchange.fail(403, { message: 'exceeded quota' }),
    );
    const failure = await failureOf(attempt('archive', { wait: false }, proxy.cluster));
    proxy.close();
    expect([failure.message, await jobs()]).toEqual([expect.stringContaining('exceeded quota'), before]);
  });

  test.each<[string, Partial<InvokeOptions>, RegExp]>([
    ['orders', {}, /Say which: function\/orders or channel\/orders/],
    ['buss', {}, /Did you mean "bus"\?/],
    ['plain', { release: 'other' }, /no function "plain" in the release "other"/],
    ['bus', {}, /takes only events/],
    ['queue', {}, /has no ready pod/],
    ['plain', { trigger: 'apu' }, /Did you mean "api"\?/],
    ['plain', { trigger: 'api' }, /is \/a\/\{id\}. Fill it in/],
    ['plain', { method: 'GET /' }, /cannot be the method/],
    ['plain', { headers: { a: 'secret\r\nb: c' } }, /^The header "a" must be text(?!.*secret)/s],
    ['plain', { path: '/hang', timeoutMs: 100 }, /did not finish its answer in 0.1 s/],
    ['plain', { path: '/drop' }, /gave no complete answer/],
    ['archive', { path: '/' }, /gets an event and no request/],
    ['archive', { body: 'x'.repeat(130_000) }, /larger than the 120 KiB/],
    ['archive', { timeoutMs: 1 }, /not finished.* The Job goes on/],
    ['nightly', { body: Uint8Array.of(0xff) }, /only JSON or text/],
  ])('explains a failure of %s (%#)', async (name, options, message) => {
    expect((await failureOf(attempt(name, options))).message).toMatch(message);
  });
});

describe('logs', () => {
  const at = (time: string, text: string) => `2030-01-01T${time} ${text}\n`;
  const serve = (pod: string, ...lines: string[]) => node.logs.set(pod, (response) => response.end(lines.join('')));
  async function read(name: string, options: Partial<LogsOptions> = {}, count = Infinity): Promise<string[]> {
    const texts: string[] = [];
    for await (const { text } of logs(box.cluster, { ...where(), name, ...options })) {
      if (texts.push(text) === count) break;
    }
    return texts;
  }

  test("merges pods whatever their nodes' zones, and goes on without one that cannot be read", async () => {
    serve('warm-1', at('10:00:00.5Z', 'b'), at('10:00:02Z', ''));
    serve('warm-2', at('12:00:00.45+02:00', 'a'), at('12:00:01+02:00', 'c\r'));
    expect(await read('warm')).toEqual(['a', 'b', 'c', '']);
    expect(remarks()).toMatch(/^Cannot read the log of pod warm-3: .*the disk is gone/);
    expect(await read('warm', { tail: 2 })).toEqual(['c', '']);
  });

  test('resumes a stream that ends early with no line lost or repeated', async () => {
    const lines = ['a', 'b', 'c', 'd'].map((text) => at('10:00:00.1Z', text));
    const answers = [lines.slice(0, 1), lines.slice(0, 2), lines];
    const starts: (string | null)[] = [];
    node.logs.set('plain-1', (response, query) => {
      starts.push(query.get('sinceTime'));
      response.end((answers.shift() ?? lines).join(''));
    });
    expect(await read('plain', { follow: true, since: new Date('2030-01-01T09:00:00Z') }, 4)).toEqual([
      'a',
      'b',
      'c',
      'd',
    ]);
    expect(starts.slice(0, 2)).toEqual(['2030-01-01T09:00:00Z', '2030-01-01T10:00:00Z']);
  });

  test('starts at a time within a second', async () => {
    serve('plain-1', at('10:00:00.1Z', 'early'), at('10:00:00.5Z', 'on time'));
    expect(await read('plain', { since: new Date('2030-01-01T10:00:00.5Z') })).toEqual(['on time']);
  });

  test('says why there is nothing', async () => {
    expect([await read('cold'), await read('plain', { previous: true })]).toEqual([[], []]);
    expect(remarks()).toMatch(/There are no pods.*\nNo container has restarted/);
  });

  describe('of the whole app', () => {
    const TRACE = '0af7651916cd43dd8448eb211c80319c';
    const entry = (second: number, message: string, ids: object = {}) =>
      at(`10:00:0${second}Z`, JSON.stringify({ level: 'info', message, ...ids }));
    const start = (pod: string, labels: object, status = {}) =>
      node.run(pod, { spec: { containers: [{ name: 'function', image: 'a' }] } }, { labels, status });
    const summaryOf = (line: LogLine) => `${line.function}: ${JSON.parse(line.text).message}`;
    async function find(options: AppLogsOptions | LogsOptions): Promise<string[]> {
      const found: string[] = [];
      for await (const line of logs(box.cluster, { ...where(), ...options })) found.push(summaryOf(line));
      return found;
    }

    beforeAll(async () => {
      const restarted = { containerStatuses: [{ name: 'function', restartCount: 1, state: { running: {} } }] };
      await Promise.all([
        start('archive-1', { [Label.JOB]: 'archive', [Label.TRIGGER]: 'on-order' }),
        start('nightly-1', { [Label.TRIGGER]: 'nightly' }),
        start('events-1', { [Label.DISPATCHER]: 'events' }),
        start('foreign-1', { [Label.FUNCTION]: 'foreign' }, restarted),
      ]);
      for (const pod of ['warm-1', 'warm-2', 'warm-3']) serve(pod);
      serve('gateway', entry(0, 'not of the app'));
      serve('plain-1', entry(1, 'asked', { callId: 'c1', traceId: TRACE }), entry(6, 'c1', { callId: 'c12' }));
      serve('archive-1', entry(2, 'stored', { callId: 'c2', eventId: 'e1', traceId: TRACE }));
      serve('events-1', entry(3, 'kept', { eventId: 'e1' }));
      serve('nightly-1', entry(4, 'called'));
      node.logs.set('foreign-1', (response, query) =>
        response.end(query.get('previous') ? entry(5, 'crashed', { callId: 'c1' }) : entry(7, 'back')),
      );
    });

    test('merges functions, jobs, schedules and dispatchers by time, with what came before a restart', async () => {
      expect(await find({ all: true })).toEqual([
        'plain: asked',
        'archive: stored',
        'events-dispatcher: kept',
        'nightly: called',
        'foreign: crashed',
        'plain: c1',
        'foreign: back',
      ]);
      expect(await find({ all: true, tail: 2 })).toEqual(['plain: c1', 'foreign: back']);
    });

    test("of a release leaves out others' pods", async () => {
      expect(await find({ all: true, release: 'app' })).toEqual([
        'plain: asked',
        'archive: stored',
        'nightly: called',
        'plain: c1',
      ]);
      expect(await find({ all: true, release: 'ap', follow: true })).toEqual([]);
      expect(remarks()).toContain('The release has no functions');
    });

    test('finds a call, an event or a trace by its whole id', async () => {
      expect(await find({ call: 'c1' })).toEqual(['plain: asked', 'foreign: crashed']);
      expect(await find({ call: 'c1', name: 'plain', tail: 1 })).toEqual(['undefined: asked']);
      expect(await find({ call: 'e1' })).toEqual(['archive: stored', 'events-dispatcher: kept']);
      for (const trace of [TRACE.toUpperCase(), `00-${TRACE}-b7ad6b7169203331-01`]) {
        expect(await find({ trace })).toEqual(['plain: asked', 'archive: stored']);
      }
      expect([await find({ call: 'c' }), remarks()]).toEqual([[], expect.stringMatching(/^No line has the call id/)]);
    });

    test('follows a pod that starts later', async () => {
      const found: string[] = [];
      serve('late-1', entry(8, 'other'), entry(9, 'wanted', { callId: 'c2' }));
      for await (const line of logs(box.cluster, { ...where(), call: 'c2', follow: true })) {
        if (found.push(summaryOf(line)) === 2) break;
        await start('late-1', { [Label.JOB]: 'late' });
      }
      expect(found).toEqual(['archive: stored', 'late: wanted']);
    });

    test.each<[object, RegExp]>([
      [{}, /or pass --all.*--all is `all`/s],
      [{ all: true, name: 'plain' }, /a name or --all, not both/],
      [{ call: 'c1', trace: TRACE }, /--call or --trace, not both/],
      [{ call: '' }, /Give --call the `callId`/],
      [{ trace: 'c1' }, /32 hexadecimal digits/],
    ])('refuses %j', async (options, message) => {
      expect((await failureOf(find(options))).message).toMatch(message);
    });
  });
});
