import { Chart, Duration, Size } from 'cdk8s';
import { Cpu, ImagePullPolicy, Secret } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import {
  Cluster,
  Code,
  EnvSource,
  Function,
  FunctionDefaults,
  FunctionProps,
  JobFunction,
  LogLevel,
  Mount,
  Runtime,
  Scaling,
  Source,
  Trigger,
  Workflow,
} from '../../src';
import { STRUCTS } from '../../src/constructs/core/checks/structs.generated';
import { Define, envOf, errorsOf, fn, folderWith, IMAGE, job, refuses, SOURCE, synth } from '../support/synth';

const { code } = SOURCE;
const setDefaults = (scope: Construct, functionDefaults: FunctionDefaults) =>
  Cluster.configure(scope, { functionDefaults });
const nightly = (target: JobFunction) =>
  new Trigger(Chart.of(target), 'nightly', { source: Source.schedule('0 2 * * *'), target });

function everyDefault(chart: Chart): Required<FunctionDefaults> {
  const secret = Secret.fromSecretName(chart, 'secret', 'shared');
  return {
    runtime: Runtime.NODE_22,
    resources: { memory: { limit: Size.mebibytes(256) } },
    scaling: Scaling.fixed(3),
    timeout: Duration.seconds(7),
    env: { STAGE: 'test' },
    envFrom: [EnvSource.secret(secret)],
    mounts: { '/etc/shared': Mount.secret(secret) },
    logLevel: LogLevel.WARN,
    user: 2000,
    imagePullPolicy: ImagePullPolicy.NEVER,
    imagePullSecrets: [secret],
    nodeSelector: { pool: 'functions' },
    tolerations: [{ key: 'pool' }],
    spread: [{ topologyKey: 'kubernetes.io/hostname' }],
    labels: { team: 'shop' },
    annotations: { owner: 'shop' },
    podAnnotations: { mesh: 'off' },
    allowTo: [],
  };
}

describe('defaults give the objects that the same props give', () => {
  type Create = (chart: Chart, props: Partial<FunctionProps>) => unknown;
  test.each<[string, Create, (keyof FunctionDefaults)[]]>([
    ['a function', (chart, props) => new Function(chart, 'fn', { code, ...props }), []],
    ['an image', (chart, props) => new Function(chart, 'fn', { code: IMAGE.code, ...props }), ['runtime', 'logLevel']],
    ['a workflow', (chart, props) => new Workflow(chart, 'flow', { code, ...props }), []],
    [
      'a job',
      (chart, props) => nightly(new JobFunction(chart, 'job', { code, ...props })),
      ['scaling', 'timeout', 'spread'],
    ],
  ])('%s', (_, create, ignored) => {
    const byDefaults = synth((chart) => {
      setDefaults(chart, everyDefault(chart));
      create(chart, {});
    });
    const byProps = synth((chart) => {
      const props = Object.entries(everyDefault(chart)).filter(([prop]) => !ignored.includes(prop as never));
      create(chart, Object.fromEntries(props));
    });
    expect(byDefaults.objects).toEqual(byProps.objects);
    expect(byDefaults.warnings).toEqual([]);
  });
});

test('a shell job ignores the `logLevel` that it could not be given', () => {
  const { one } = synth((chart) => {
    setDefaults(chart, { logLevel: LogLevel.WARN });
    nightly(job(chart, 'job', { code: Code.fromInline('true'), runtime: Runtime.shell({ image: 'busybox:1' }) }));
  });
  expect(JSON.stringify(one('CronJob'))).not.toContain('logLevel');
});

test('a workflow passes over Scaling.knative(), to the default of an outer scope', () => {
  const { one } = synth((chart, app) => {
    setDefaults(app, { runtime: Runtime.NODE_24, scaling: Scaling.fixed(3) });
    setDefaults(chart, { scaling: Scaling.knative() });
    new Workflow(chart, 'flow', { code });
    new Function(chart, 'fn', { code });
  });
  expect([one('Deployment', 'flow').spec.replicas, one('Service', 'fn').apiVersion]).toEqual([
    3,
    'serving.knative.dev/v1',
  ]);
});

test('maps and resources merge by key, from the app inwards, and anything else is replaced', () => {
  const { pod, container, one } = synth((chart, app) => {
    setDefaults(app, {
      runtime: Runtime.NODE_22,
      scaling: Scaling.autoscaled({ min: 2, max: 30 }),
      env: { A: 'app', B: 'app', C: 'app' },
      tolerations: [{ key: 'app' }],
      resources: {
        cpu: { request: Cpu.millis(200) },
        memory: { request: Size.mebibytes(200), limit: Size.mebibytes(256) },
      },
    });
    setDefaults(chart, { env: { B: 'chart', C: 'chart' }, tolerations: [{ key: 'chart' }] });
    setDefaults(chart, { env: { D: 'again' } });
    new Function(chart, 'plain', { code, runtime: undefined });
    new Function(chart, 'own', {
      code,
      runtime: Runtime.NODE_24,
      scaling: Scaling.autoscaled({ max: 4 }),
      env: { C: 'own' },
      tolerations: [],
      resources: { cpu: undefined, memory: { request: Size.gibibytes(1) } },
    });
    new Function(new Chart(app, 'other'), 'other', { code });
  });
  const seen = (name: string) => {
    const { minReplicas, maxReplicas } = one('HorizontalPodAutoscaler', name).spec;
    const { A, B, C, D } = envOf(container(name));
    const { image, resources } = container(name);
    const tolerated = pod(name).tolerations?.map(({ key }: any) => key);
    return { image, resources, range: [minReplicas, maxReplicas], env: [A, B, C, D], tolerated };
  };
  const plain = {
    image: 'node:22-slim',
    resources: { requests: { cpu: '200m', memory: '200Mi' }, limits: { memory: '256Mi' } },
    range: [2, 30],
    env: ['app', 'chart', 'chart', 'again'],
    tolerated: ['chart'],
  };
  expect(seen('plain')).toEqual(plain);
  expect(seen('other')).toEqual({ ...plain, env: ['app', 'app', 'app', undefined], tolerated: ['app'] });
  expect(seen('own')).toEqual({
    image: 'node:24-slim',
    resources: { requests: { cpu: '200m', memory: '1Gi' }, limits: { memory: '1Gi' } },
    range: [1, 4],
    env: ['app', 'chart', 'own', 'again'],
  });
});

describe('an error in a default says where that was set', () => {
  const script = Code.fromAsset(`${folderWith({ 'main.py': 'def handler(): pass' })}/main.py`);
  const mistakes: [keyof FunctionDefaults, unknown, Partial<FunctionProps>?][] = [
    ['runtime', 'node'],
    ['runtime', Runtime.node({ image: 'Not an image' })],
    ['runtime', Runtime.NODE_24, { code: script }],
    ['runtime', Runtime.exec({ image: 'a:1', command: ['a b'] })],
    ['resources', { memory: { limit: 5 } }],
    ['resources', { limits: {} }],
    ['scaling', 3],
    ['scaling', Scaling.fixed(-1)],
    ['scaling', Scaling.autoscaled({ min: 5, max: 2 })],
    ['scaling', Scaling.onDemand({ mni: 1 } as never)],
    ['scaling', Scaling.onBacklog()],
    ['timeout', 30],
    ['env', { 'no name': 'a' }],
    ['env', { PORT: '1' }],
    ['env', { A: 1 }],
    ['envFrom', ['secret']],
    ['mounts', { relative: Mount.emptyDir() }],
    ['logLevel', 'loud'],
    ['user', 0],
    ['imagePullPolicy', 'often'],
    ['imagePullSecrets', ['registry']],
    ['nodeSelector', { 'a b': 'c' }],
    ['tolerations', [{ value: 'a' }]],
    ['spread', [{ topologyKey: 'a b' }]],
    ['labels', { a: 'b c' }],
    ['annotations', { 'cdk8s-fn/a': 'b' }],
    ['podAnnotations', { 'a b': 'c' }],
    ['allowTo', ['anyone']],
  ];

  test('the cases cover every prop', () => {
    expect([...new Set(mistakes.map(([prop]) => prop))]).toEqual(Object.keys(STRUCTS.FunctionDefaults));
  });

  test.each(mistakes.map(([prop, value, own]) => ({ prop, value, own })))('$prop, case $#', ({ prop, value, own }) => {
    const errors = errorsOf((chart, app) => {
      setDefaults(app, { runtime: Runtime.NODE_24 });
      setDefaults(chart, { [prop]: value });
      new Function(chart, 'fn', { code, ...own });
    });
    expect(errors).toEqual([
      expect.stringMatching(`^\\[app/fn\\] .*[.?] \`${prop}\` is set in the \`functionDefaults\` of "app"\\.$`),
    ]);
  });

  test('in a merged map, only the layer of the wrong key is named', () => {
    const errors = errorsOf((chart, app) => {
      setDefaults(app, { labels: { first: 'a b', mended: 'a b' } });
      setDefaults(chart, { labels: { second: 'a b' } });
      fn(chart, 'fn', { labels: { third: 'a b', mended: 'a' } });
    });
    expect(errors).toEqual([
      expect.stringMatching(/`labels.first`.*"\."\. `labels` is set in the `functionDefaults` of the app\.$/),
      expect.stringMatching(/`labels.second`.*"\."\. `labels` is set in the `functionDefaults` of "app"\.$/),
      expect.stringMatching(/`labels.third`.*"\."\.$/),
    ]);
  });
});

const withDefaults =
  (defaults: object, define: Define = (chart) => fn(chart)): Define =>
  (chart, app) => (setDefaults(chart, defaults), define(chart, app));

refuses({
  'a misspelt default': [withDefaults({ scalling: 1 }), /^\[app\] FunctionDefaults has no `scalling`. Did you mean/],
  'a prop that cannot be shared': [withDefaults({ name: 'a' }), /^\[app\] FunctionDefaults has no `name`/],
  'a default beside `functionDefaults`': [
    (chart) => Cluster.configure(chart, { runtime: Runtime.NODE_24 } as never),
    /has no `runtime`. It belongs in `functionDefaults`/,
  ],
  'defaults that come after a function': [
    (chart, app) => (job(chart), setDefaults(app, { user: 2000 })),
    /was called after constructs were added/,
  ],
  "an image's own `logLevel`": [
    withDefaults({ logLevel: LogLevel.WARN }, (chart) => fn(chart, 'fn', { ...IMAGE, logLevel: LogLevel.WARN })),
    /`logLevel` is applied by .* Remove it\.$/,
  ],
});
