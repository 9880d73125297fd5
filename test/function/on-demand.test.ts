import { Chart, Duration } from 'cdk8s';
import { Deployment, Secret } from 'cdk8s-plus-27';
import {
  Auth,
  Channel,
  Cluster,
  Code,
  Eventing,
  FunctionProps,
  IngressController,
  NetworkPeer,
  OnDemandOptions,
  Scaling,
  Source,
  Trigger,
} from '../../src';
import { readTopology } from '../../src/topology';
import { networkOf } from '../support/network';
import { Define, envOf, fn, IMAGE, refuses, synth } from '../support/synth';

const onDemand = (chart: Chart, id = 'fn', props: Partial<FunctionProps> = {}, options?: OnDemandOptions) =>
  fn(chart, id, { scaling: Scaling.onDemand(options), ...props });

function synthWaker(define: Define) {
  const app = synth(define);
  const { spec } = app.one('StatefulSet', 'app-waker');
  const settings = (name = 'fn') => JSON.parse(app.one('ConfigMap', 'app-waker').data[name]);
  return { ...app, spec, settings };
}

/** Where a Service's port leads on the pods of a template, as the EndpointSlice controller works it out. */
function endpointOf(service: any, port: number, { metadata, spec }: any): number | undefined {
  const { targetPort } = service.spec.ports.find((one: any) => one.port === port);
  const isSelected = Object.entries(service.spec.selector).every(([key, value]) => metadata.labels[key] === value);
  const ports = spec.containers.flatMap((container: any) => container.ports);
  return isSelected ? ports.find(({ name }: any) => name === targetPort)?.containerPort : undefined;
}

test("each port of a Service leads to the function's pods, and to a port of the waker that stands for it alone", () => {
  const { one, spec, settings } = synthWaker((chart) => [onDemand(chart), onDemand(chart, 'image', IMAGE)]);
  const leadsTo = (name: string, port: number) =>
    [spec.template, one('Deployment', name).spec.template].map((pod) => endpointOf(one('Service', name), port, pod));
  const { internal, public: outer } = settings();
  expect([leadsTo('fn', 80), leadsTo('fn', 8081)]).toEqual([
    [internal.waker, 8080],
    [outer.waker, 8081],
  ]);
  expect(leadsTo('image', 80)).toEqual([settings('image').internal.waker, 18080]);
  expect(new Set([internal.waker, outer.waker, settings('image').internal.waker]).size).toBe(3);
  // So no scrape reaches the waker.
  expect(leadsTo('fn', 8083)).toEqual([undefined, 8083]);
});

test('the defaults, with no count or autoscaler for a GitOps tool to restore', () => {
  const { one, all, settings, objects } = synthWaker((chart) => onDemand(chart));
  expect(settings()).toMatchObject({ min: 0, max: 10, callsPerPod: 10, idleMs: 300_000, startMs: 120_000 });
  expect([one('Deployment').spec.replicas, all('HorizontalPodAutoscaler')]).toEqual([undefined, []]);
  expect(readTopology(objects).functions).toMatchObject([{ waker: { name: 'app-waker', min: 0, max: 10 } }]);
});

test('an app with another scaling has no trace of a waker', () => {
  const { objects } = synth((chart) => [fn(chart), fn(chart, 'image', IMAGE)]);
  const own = objects.filter(({ metadata }) => metadata.labels['cdk8s-fn/content-role'] !== 'runtime');
  expect(JSON.stringify(own)).not.toMatch(/waker|woken|serves|relay|announce/);
});

test("the Role names the waker's own functions and pods", () => {
  const { one, spec } = synthWaker((chart) => {
    onDemand(chart, 'b');
    Cluster.configure(chart, { wakers: 2 });
    [onDemand(chart, 'a'), fn(chart, 'other'), onDemand(chart, 'removed')];
    chart.node.tryRemoveChild('removed');
  });
  const pods = [0, 1].map((index) => `app-waker-${spec.ordinals.start + index}`);
  expect(
    one('Role').rules.map(({ resources, resourceNames, verbs }: any) => [resources, resourceNames, verbs]),
  ).toEqual([
    [['deployments/scale'], ['a', 'b'], ['get', 'patch']],
    [['pods'], pods, ['patch']],
    [['endpointslices'], undefined, ['list', 'watch']],
  ]);
});

test('a waker with no function left may scale nothing', () => {
  const { one } = synthWaker((chart) => (onDemand(chart), chart.node.tryRemoveChild('fn')));
  expect(JSON.stringify(one('Role'))).not.toContain('deployments');
});

test('new settings give new pods beside the old, and new code or another order of lines does not', () => {
  const start = (define: Define) => synthWaker(define).spec.ordinals.start;
  const before = start((chart) => [onDemand(chart, 'a'), onDemand(chart, 'b')]);
  const code = Code.fromInline('exports.handler = () => 2;');
  expect(start((chart) => [onDemand(chart, 'b'), onDemand(chart, 'a', { code })])).toBe(before);
  expect(start((chart) => [onDemand(chart, 'a', {}, { max: 3 }), onDemand(chart, 'b')])).not.toBe(before);
});

test("200 functions with routes fit kubectl's annotation, each with ports of its own", () => {
  const { objects, spec } = synthWaker((chart) => {
    for (let index = 0; index < 200; index++) {
      const target = onDemand(chart, `a-function-with-a-rather-long-name-number-${index}`, { allowFrom: [] });
      for (const path of ['/orders/{id}', '/customers']) {
        const source = Source.http({ host: `function-${index}.shop.example.com`, path, methods: ['GET', 'POST'] });
        new Trigger(chart, `route-${index}-${path.length}`, { source, target });
      }
    }
  });
  expect(Math.max(...objects.map((object) => JSON.stringify(object).length))).toBeLessThan(248 * 1024);
  const { ports } = spec.template.spec.containers[0];
  expect(['name', 'containerPort'].map((key) => new Set(ports.map((port: any) => port[key])).size)).toEqual([401, 401]);
});

test("a function that takes over another's port opens it only on the new waker", () => {
  // The hashes of these names collide.
  const [first, second] = ['fn-73', 'fn-206'];
  const before = synthWaker((chart) => onDemand(chart, first));
  const after = synthWaker((chart) => [onDemand(chart, second), onDemand(chart, first)]);
  expect(after.settings(second).internal.waker).toBe(before.settings(first).internal.waker);
  const { matchLabels } = after.one('NetworkPolicy', `${second}.waker`).spec.podSelector;
  expect(after.spec.template.metadata.labels).toMatchObject(matchLabels);
  expect(before.spec.template.metadata.labels).not.toMatchObject(matchLabels);
});

test("the waker knows how long an image's stopping pod has for its calls", () => {
  const { settings } = synthWaker((chart) => [onDemand(chart), onDemand(chart, 'image', IMAGE)]);
  expect([settings().finishMs, settings('image').finishMs]).toEqual([undefined, 30_000]);
});

test('two wakers share the calls that a pod takes', () => {
  const { settings } = synthWaker((chart) => {
    Cluster.configure(chart, { wakers: 2 });
    onDemand(chart, 'fn', { maxConcurrency: 5 });
  });
  expect(settings()).toMatchObject({ maxConcurrency: 2, callsPerPod: 5 });
});

test('it follows the queues that it handles, and not those whose dead letters it takes', () => {
  const { settings } = synthWaker((chart) => {
    Cluster.configure(chart, { eventing: Eventing.jetStream() });
    const delivery = { deadLetter: onDemand(chart, 'undertaker'), maxConcurrency: 7 };
    new Trigger(chart, 'work', {
      source: Source.channel(new Channel(chart, 'orders')),
      target: onDemand(chart),
      delivery,
    });
  });
  expect([settings().backlogs, settings('undertaker').backlogs]).toEqual([
    { 'http://app-events-dispatcher.ns.svc.cluster.local:8083/_fn/backlog/work': 7 },
    undefined,
  ]);
});

test('a proxy and a schedule wait for the start too', () => {
  const { one } = synthWaker((chart) => {
    Cluster.configure(chart, { ingressController: IngressController.INGRESS_NGINX });
    const target = onDemand(chart, 'fn', { probes: { startupTimeout: Duration.seconds(20) } });
    new Trigger(chart, 'route', { source: Source.http({ host: 'a.test' }), target });
    new Trigger(chart, 'nightly', { source: Source.schedule('0 0 * * *'), target });
  });
  expect(one('Ingress').metadata.annotations['nginx.ingress.kubernetes.io/proxy-read-timeout']).toBe('55');
  const [caller] = one('CronJob').spec.jobTemplate.spec.template.spec.containers;
  expect(Number(envOf(caller).CDK8S_FN_TARGET_TIMEOUT_MS)).toBeGreaterThanOrEqual(50_000);
});

test('behind a cloud load balancer, the waker stays in the Service and drains as long', () => {
  const { settings, spec } = synthWaker((chart) => {
    Cluster.configure(chart, { ingressController: IngressController.AWS });
    new Trigger(chart, 'route', { source: Source.http({ host: 'a.test' }), target: onDemand(chart) });
    onDemand(chart, 'inner');
  });
  expect([settings().staysInService, settings('inner').staysInService]).toEqual([true, undefined]);
  expect(JSON.parse(envOf(spec.template.spec.containers[0]).CDK8S_FN_WAKER).drainDelayMs).toBe(30_000);
});

test("an image's pod can pull the relay", () => {
  const { pod } = synthWaker((chart) => {
    const secret = (name: string) => Secret.fromSecretName(chart, name, name);
    Cluster.configure(chart, { nodeImage: 'example.com/node:24', libraryPods: { imagePullSecrets: [secret('ours')] } });
    onDemand(chart, 'fn', { ...IMAGE, imagePullSecrets: [secret('theirs')] });
  });
  expect([pod().containers[1].image, pod().imagePullSecrets]).toEqual([
    'example.com/node:24',
    [{ name: 'theirs' }, { name: 'ours' }],
  ]);
});

describe('the network', () => {
  const { objects, settings, one } = synthWaker((chart) => {
    Cluster.configure(chart, { ingressNamespace: 'ingress', tlsInFront: true });
    const friend = onDemand(chart, 'friend', { allowTo: [] });
    const granted = fn(chart, 'granted', { allowTo: [] });
    onDemand(chart, 'open');
    const listed = onDemand(chart, 'listed', { allowFrom: [friend, NetworkPeer.pods({ namespace: 'elsewhere' })] });
    const image = onDemand(chart, 'image', { ...IMAGE, allowFrom: [] });
    const guarded = onDemand(chart, 'guarded');
    const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
    new Trigger(chart, 'route', { source: Source.http({ host: 'a.test', auth }), target: guarded });
    image.grantInvoke(granted);
    friend.allowTo(listed);
  });
  const { callersOf } = networkOf(objects, 'ingress');
  const without = (callers: string[], ...names: string[]) => callers.filter((name) => !names.includes(name));

  test.each(['open', 'listed', 'guarded', 'image'])(
    'the waker takes calls for %s from just its own callers',
    (name) => {
      for (const { waker, pod } of [settings(name).internal, settings(name).public].filter(Boolean)) {
        expect(without(callersOf('app-waker', waker), name)).toEqual(without(callersOf(name, pod), 'app-waker'));
        expect(callersOf(name, pod)).toContain('app-waker');
      }
    },
  );

  test('which for a guarded function are nobody but the ingress controller', () => {
    const { internal, public: outer } = settings('guarded');
    expect([callersOf('app-waker', internal.waker), callersOf('app-waker', outer.waker)]).toEqual([
      [],
      ['stranger in ingress'],
    ]);
  });

  test("`allowTo` and grants open the callee's port of the waker, and a pod may announce itself", () => {
    const portsAt = (name: string, label: string) =>
      one('NetworkPolicy', name)
        .spec.egress.filter(({ to }: any) => to?.[0].podSelector.matchLabels[label])
        .flatMap(({ ports }: any) => ports.map(({ port }: any) => port))
        .sort();
    expect(portsAt('friend', 'cdk8s-fn/waker')).toEqual([settings('listed').internal.waker, 8090]);
    expect(portsAt('granted', 'cdk8s-fn/waker')).toEqual([settings('image').internal.waker]);
    expect(portsAt('granted', 'cdk8s-fn/function')).toContain(18080);
  });
});

const withOptions = (options: OnDemandOptions, props?: Partial<FunctionProps>) => (chart: Chart) =>
  onDemand(chart, 'fn', props, options);

refuses({
  'a minimum above the maximum': [withOptions({ min: 3, max: 2 }), /`scaling.min` is 3, which is above/],
  'no calls for a pod': [
    withOptions({ callsPerPod: 0 }),
    /`scaling.callsPerPod` is 0, but must be a whole number, 1 or more/,
  ],
  'more calls than a pod takes': [withOptions({ callsPerPod: 5 }, { maxConcurrency: 4 }), /takes only 4 calls at once/],
  'no idle time': [withOptions({ idleTimeout: Duration.seconds(0) }), /`scaling.idleTimeout`/],
  'an idle time that cannot act': [
    withOptions({ min: 1, idleTimeout: Duration.minutes(1) }),
    /only acts on the way to zero/,
  ],
  "another scaling's option": [withOptions({ cooldown: Duration.minutes(1) } as OnDemandOptions), /cooldown/],
  "the relay's port": [
    withOptions({}, { ...IMAGE, code: Code.fromImage('example.com/a:1', { port: 18080 }) }),
    /relay/,
  ],
  'no wakers': [(chart) => (Cluster.configure(chart, { wakers: 0 }), onDemand(chart)), /`wakers` is 0.*from 1 to 5/],
  'callers that only cdk8s-plus knows of': [
    (chart) => new Deployment(chart, 'web', { containers: [{ image: 'web' }] }).connections.allowTo(onDemand(chart)),
    /but not the waker.*`allowFrom`/,
  ],
  'more than a ConfigMap holds': [
    (chart) => {
      for (let index = 0; index < 300; index++) {
        const source = Source.http({ host: `${index}.test`, path: `/${'a'.repeat(600)}` });
        new Trigger(chart, `route-${index}`, { source, target: onDemand(chart, `fn-${index}`) });
      }
    },
    /^\[app\] Its 300 functions.*second chart/,
  ],
});
