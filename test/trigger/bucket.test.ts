import { Chart, Duration, JsonPatch } from 'cdk8s';
import { Secret, ServiceAccount } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import {
  Bucket,
  BucketAttributes,
  BucketNotifications,
  BucketSourceOptions,
  Cluster,
  JobFunctionProps,
  Source,
  Trigger,
  TriggerProps,
} from '../../src';
import { jobFor } from '../../src/operate/invoke/job-manifest';
import { messageOf } from '../../src/operate/invoke/message';
import { eventSecret } from '../../src/rules/job-event';
import { readTopology } from '../../src/topology';
import { envOf, errorsOf, fn, IMAGE, job, refuses, synth } from '../support/synth';

const QUEUE = { queueUrl: 'https://sqs.eu-west-1.amazonaws.com/123456789012/uploads' };
const IN_OUT = { prefix: 'in/', output: { prefix: 'out/' } };

const secret = (scope: Construct, name: string) => Secret.fromSecretName(scope, name, name);
const account = (scope: Construct, name: string) => ServiceAccount.fromServiceAccountName(scope, name, name);

function bucket(scope: Construct, attributes: Partial<BucketAttributes> = {}) {
  const id = `bucket${scope.node.children.length}`;
  return Bucket.fromName(scope, id, { name: 'files', endpoint: 'http://minio:9000', ...attributes });
}

/** A trigger "on" from a bucket to a job function "job". */
function onJob(
  chart: Chart,
  options: BucketSourceOptions = IN_OUT,
  {
    from = {},
    props = {},
    ...rest
  }: { from?: Partial<BucketAttributes>; props?: Partial<JobFunctionProps> } & Partial<TriggerProps> = {},
) {
  const target = job(chart, 'job', { ...IMAGE, ...props });
  new Trigger(chart, 'on', { source: Source.bucket(bucket(chart, from), options), target, ...rest });
  return target;
}

function conversions(chart: Chart, ...steps: [BucketSourceOptions, Partial<BucketAttributes>?][]) {
  steps.forEach(([options, from], index) => {
    const source = Source.bucket(bucket(chart, from), options);
    new Trigger(chart, `step${index}`, { source, target: job(chart, `job${index}`) });
  });
}

const templateOf = (app: ReturnType<typeof synth>) => app.one('CronJob', 'on-job').spec.jobTemplate.spec.template;
const namesOf = (items: any[]) => items.map(({ name }) => name);

describe('a job function', () => {
  const withKeys = synth((chart) => {
    const results = bucket(chart, { name: 'results', credentials: secret(chart, 'write-keys') });
    const from = { credentials: secret(chart, 'read-keys') };
    onJob(chart, { output: { bucket: results, prefix: 'out/' } }, { from, props: { user: 999 } });
  });

  test("runs between two containers that each hold one bucket's keys, and share only its files with it", () => {
    const { initContainers, containers } = templateOf(withKeys).spec;
    const [download, script, upload] = [...initContainers, ...containers];
    expect([namesOf(initContainers), namesOf(containers)]).toEqual([['download', 'function'], ['upload']]);
    const secretsOf = (container: any) => [...new Set(JSON.stringify(container).match(/\w+-keys/g))];
    expect([download, script, upload].map(secretsOf)).toEqual([['read-keys'], [], ['write-keys']]);
    const shared = (ours: any) =>
      namesOf(ours.volumeMounts).filter((name) => namesOf(script.volumeMounts).includes(name));
    expect([download, upload].map(shared)).toEqual([['cdk8s-fn-input'], ['cdk8s-fn-output']]);
    expect(upload.securityContext).toEqual(script.securityContext);
    expect(script.command).toBeUndefined();
  });

  test('is described by its own container', () => {
    expect(readTopology(withKeys.objects).functions).toMatchObject([
      { pod: { containers: [{ image: 'example.com/app:1' }] } },
    ]);
  });

  test("gets its key from the event's Secret, so no manifest or command has it", () => {
    const key = 'in/$(HOME); rm -rf ../x.png';
    const target = { name: 'job', object: withKeys.one('CronJob'), namespace: 'ns' } as any;
    const planned = jobFor(target, messageOf({ name: 'job', body: JSON.stringify({ key }) }));
    const { data } = eventSecret('s', planned.secret!.event, {
      ...planned.manifest,
      metadata: { name: 'j', uid: 'u' },
    } as any);
    const valueOf = (container: any, variable: string) => {
      const { name, key: entry } = container.env.find((one: any) => one.name === variable).valueFrom.secretKeyRef;
      expect(name).toBe(planned.secret!.name);
      return Buffer.from((data as any)[entry], 'base64').toString();
    };
    const { initContainers, containers } = (planned.manifest as any).spec.template.spec;
    expect(JSON.stringify(planned.manifest)).not.toContain('rm -rf');
    for (const container of [...initContainers, ...containers]) {
      expect(valueOf(container, 'STORAGE_OBJECT_KEY')).toBe(key);
      expect(valueOf(container, 'INPUT_FILE_PATH')).toBe('/var/cdk8s-fn/files/input/x.png');
    }
    expect(() => jobFor(target, messageOf({ name: 'job' }))).toThrow('works on an object of a bucket');
  });

  test('with no `output` is the main container, and runs plainly for its other triggers', () => {
    const app = synth((chart) => {
      const target = onJob(chart, {});
      new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target });
    });
    const { initContainers, containers } = templateOf(app).spec;
    expect([namesOf(initContainers), namesOf(containers)]).toEqual([['download'], ['function']]);
    expect(app.one('CronJob', 'nightly').spec.jobTemplate.spec.template.spec.initContainers).toBeUndefined();
  });

  test("runs under the bucket's account, whose identity EKS then gives only to our containers", () => {
    const app = synth((chart) => onJob(chart, IN_OUT, { from: { serviceAccount: account(chart, 'reader') } }));
    expect(templateOf(app)).toMatchObject({
      metadata: { annotations: { 'eks.amazonaws.com/skip-containers': 'function' } },
      spec: { serviceAccountName: 'reader', automountServiceAccountToken: false },
    });
    expect(app.pod('on-connector').serviceAccountName).toBe('reader');
  });

  test("keeps its patches, and can pull the library's image", () => {
    const app = synth((chart) => {
      Cluster.configure(chart, { libraryPods: { imagePullSecrets: [secret(chart, 'mirror')] } });
      const target = onJob(chart, IN_OUT, { props: { imagePullSecrets: [secret(chart, 'own')] } });
      target.addPodSpecPatch(JsonPatch.add('/containers/0/workingDir', '/work'));
    });
    expect(templateOf(app).spec).toMatchObject({
      imagePullSecrets: [{ name: 'own' }, { name: 'mirror' }],
      initContainers: [{ name: 'download' }, { workingDir: '/work' }],
    });
  });
});

test('polling has one pod at a time, and the versions of one object are handled in order', () => {
  const app = synth((chart) => new Trigger(chart, 'on', { source: Source.bucket(bucket(chart)), target: fn(chart) }));
  expect(app.one('Deployment', 'on-connector').spec.strategy).toEqual({ type: 'Recreate' });
  expect(readTopology(app.objects).triggers).toMatchObject([{ kind: 'bucket', delivery: { orderBy: 'subject' } }]);
});

test('two filters on one bucket and target keep their own states through a rename', () => {
  const app = synth((chart) => {
    const [files, target] = [bucket(chart), fn(chart)];
    for (const suffix of ['jpg', 'png']) {
      new Trigger(chart, suffix, { source: Source.bucket(files, { suffix }), target });
    }
  });
  const [one, other] = JSON.parse(envOf(app.container('app-events-dispatcher')).CDK8S_FN_DISPATCHER).queues;
  expect(one.input).toEqual(other.input);
  expect(one.purpose).not.toBe(other.purpose);
});

test("a webhook has a Service, and its pod holds the token but not the bucket's keys", () => {
  const app = synth((chart) => {
    const notifications = BucketNotifications.webhook({ token: { secret: secret(chart, 'hook'), key: 'token' } });
    onJob(chart, { notifications }, { from: { credentials: secret(chart, 'keys') } });
  });
  expect(app.one('Service', 'on-connector').spec.ports).toMatchObject([{ port: 80 }]);
  expect(JSON.stringify(app.pod('on-connector')).match(/"(hook|keys)"/g)).toEqual(['"hook"']);
  expect(JSON.parse(envOf(app.container('on-connector')).CDK8S_FN_CONNECTOR).settings.by).toEqual({ kind: 'webhook' });
});

describe('loops', () => {
  const step = (prefix: string, to: string, rest: object = {}) => ({ prefix, output: { prefix: to }, ...rest });

  test.each<[string, Parameters<typeof conversions>[1][]]>([
    ['into its own folder', [[step('in/', 'in/')]]],
    ['below its own folder', [[step('in/', 'in/done/')]]],
    ['above its own folder, where a script may write any path', [[step('all/in/', 'all/')]]],
    ['of a trigger on the whole bucket', [[step('', 'out/')]]],
    ['that only `suffix` stands against', [[step('in/', 'in/', { suffix: '.jpg' })]]],
    ['through a chain', [[step('a/', 'b/')], [step('b/', 'c/')], [step('c/', 'a/')]]],
    [
      'through two addresses of one Service',
      [[step('a/', 'b/')], [step('b/', 'a/'), { endpoint: 'http://minio.ns.svc.cluster.local:9000/' }]],
    ],
  ])('an output %s is refused', (_, steps) => {
    const [error, ...others] = errorsOf((chart) => conversions(chart, ...steps));
    expect([error, others]).toEqual([expect.stringContaining('would trigger its own input'), []]);
    expect(error.match(/ takes s3:\/\/files\/.* and uploads to s3:\/\/files\//g)).toHaveLength(steps.length);
  });

  test.each<[string, Parameters<typeof conversions>[1][]]>([
    ["OSCAR's chain", [[step('input/', 'intermediate/')], [step('intermediate/', 'result/')]]],
    ['suffixes that rule it out', [[{ suffix: '.jpg', output: { prefix: '', suffixes: ['.png'] } }]]],
    ['the same folders of another bucket', [[step('a/', 'b/')], [step('b/', 'a/'), { name: 'other' }]]],
  ])('%s is no loop', (_, steps) => {
    expect(synth((chart) => conversions(chart, ...steps)).warningIds).toEqual([]);
  });

  test('one name in two stores is a warning, and `allowLoop` allows a loop', () => {
    const elsewhere = { endpoint: 'https://files.example.com' };
    const app = synth((chart) => conversions(chart, [step('a/', 'b/')], [step('b/', 'a/'), elsewhere]));
    expect(app.warningIds).toEqual([expect.stringContaining('possible-loop')]);
    expect(synth((chart) => onJob(chart, step('a/', 'a/'), { allowLoop: true })).warningIds).toEqual([]);
  });
});

refuses({
  'a name with a scheme': [(chart) => bucket(chart, { name: 's3://files' }), /`name` is "s3:\/\/files"/],
  'Amazon S3 with no region': [(chart) => bucket(chart, { endpoint: undefined }), /`region` is missing/],
  'an endpoint with a login, which it does not show': [
    (chart) => bucket(chart, { endpoint: 'http://me:a/hunter2@minio' }),
    /^(?!.*hunter2).*`endpoint` is .* with no user/,
  ],
  'two ways to sign in': [
    (chart) => bucket(chart, { credentials: secret(chart, 'keys'), serviceAccount: account(chart, 'reader') }),
    /Keep one/,
  ],
  'a name in place of a bucket': [
    (chart) => new Trigger(chart, 'on', { source: Source.bucket('files' as any), target: fn(chart) }),
    /must be a Bucket, from Bucket.fromName/,
  ],
  'a prefix with a slash at its start': [(chart) => onJob(chart, { prefix: '/in' }), /`prefix` is "\/in"/],
  'an output that climbs': [
    (chart) => onJob(chart, { prefix: 'in/', output: { prefix: 'out/../in/' } }),
    /`output.prefix`/,
  ],
  'an output that is no folder': [
    (chart) => onJob(chart, { prefix: 'in/', output: { prefix: 'out' } }),
    /end it in "\/"/,
  ],
  'an output of a function': [
    (chart) => new Trigger(chart, 'on', { source: Source.bucket(bucket(chart), IN_OUT), target: fn(chart) }),
    /`output` uploads a JobFunction's files/,
  ],
  'batches for a job': [(chart) => onJob(chart, {}, { delivery: { batch: { maxSize: 5 } } }), /gets one object/],
  'a poll interval with notifications': [
    (chart) => onJob(chart, { notifications: BucketNotifications.sqs(QUEUE), pollInterval: Duration.seconds(5) }),
    /are for polling/,
  ],
  'a webhook with no token': [
    (chart) => onJob(chart, { notifications: BucketNotifications.webhook({} as any) }),
    /`token` must name a key of a Secret/,
  ],
  'two triggers on one queue of notifications': [
    (chart) =>
      conversions(
        chart,
        ...['a/', 'b/'].map((prefix): [BucketSourceOptions] => [
          { prefix, notifications: BucketNotifications.sqs(QUEUE) },
        ]),
      ),
    /each would delete the other's/,
  ],
  "a bucket's account beside the job's own": [
    (chart) =>
      onJob(
        chart,
        {},
        { from: { serviceAccount: account(chart, 'reader') }, props: { serviceAccount: account(chart, 'own') } },
      ),
    /a pod has one/,
  ],
  'a second container, which would start after the script': [
    (chart) => onJob(chart).addPodSpecPatch(JsonPatch.add('/containers/-', { name: 'proxy', image: 'proxy' })),
    /one at a time/,
  ],
});
