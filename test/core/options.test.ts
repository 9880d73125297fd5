import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart } from 'cdk8s';
// eslint-disable-next-line import/no-extraneous-dependencies
import { build } from 'esbuild';
import * as library from '../../src';
import {
  Channel,
  ChannelClass,
  Cluster,
  Code,
  Function,
  NetworkPeer,
  Scaling,
  Source,
  Target,
  Trigger,
} from '../../src';
import { Shape } from '../../src/constructs/core/checks/shape';
import { StructName, STRUCTS } from '../../src/constructs/core/checks/structs.generated';
import { attempt, ROOT } from '../support/run';
import { Define, DISCARD, errorsOf, fn, folderWith, job, refuses, synth } from '../support/synth';

// Each of these is a type error, which an app run by tsx never sees.
const loose = (value: object): any => value;
const on =
  (source: any, more = {}): Define =>
  (chart) =>
    new Trigger(chart, 't', { source, target: fn(chart), ...more });
const KAFKA = { bootstrapServers: ['kafka:9092'], topics: ['t'], consumerGroup: 'g' };

test('the table of options has what jsii found in the interfaces', () => {
  const { types } = JSON.parse(readFileSync(join(ROOT, '.jsii'), 'utf8'));
  const shapeOf = ({ primitive, collection, fqn }: any): Shape => {
    if (collection) return { [collection.kind === 'array' ? 'list' : 'map']: shapeOf(collection.elementtype) } as Shape;
    if (types[fqn]?.datatype) return { struct: types[fqn].name };
    return primitive === 'string' || primitive === 'boolean' ? primitive : 'other';
  };
  const propertiesOf = ({ interfaces = [], properties = [] }: any): any[] => [
    ...interfaces.flatMap((parent: string) => propertiesOf(types[parent])),
    ...properties.map(({ name, type, optional }: any) => [name, { shape: shapeOf(type), isRequired: !optional }]),
  ];
  const structs = Object.values<any>(types).filter(({ datatype }) => datatype);
  expect(STRUCTS).toEqual(
    Object.fromEntries(structs.map((type) => [type.name, Object.fromEntries(propertiesOf(type))])),
  );
});

test('an app that is bundled into one file, away from the package, still checks options and has its runtime', async () => {
  const contents = `
    const { Testing } = require('cdk8s');
    const { Code, Function, Runtime } = require('./dist');
    const chart = Testing.chart();
    new Function(chart, 'f', { code: Code.fromInline('exports.handler = 1;'), runtime: Runtime.NODE_24, team: 'a' });
    console.log(chart.toJson().flatMap(({ data = {} }) => Object.keys(data)).join());`;
  const outfile = join(folderWith({}), 'app.js');
  await build({
    stdin: { contents, resolveDir: ROOT },
    outfile,
    bundle: true,
    platform: 'node',
    external: ['esbuild'],
  });
  expect(await attempt(process.execPath, [outfile])).toMatchObject({
    stdout: expect.stringContaining('runtime.cjs'),
    stderr: expect.stringContaining('FunctionProps has no `team`'),
  });
});

test('a prop that is like none of ours is a warning, as wrappers pass their own along', () => {
  expect(synth((chart) => fn(chart, 'fn', loose({ team: 'shop', host: 'a.test', unset: undefined }))).warnings).toEqual(
    [
      expect.stringMatching(/FunctionProps has no `team`. It has allowFrom,.*'unknown-prop'/),
      expect.stringContaining('FunctionProps has no `host`'),
    ],
  );
});

test('no prop of any construct can lose a letter, or change its case, without an error', () => {
  const create: Record<string, (chart: Chart, props: any) => unknown> = {
    FunctionProps: (chart, props) => fn(chart, 'fn', props),
    JobFunctionProps: (chart, props) => job(chart, 'job', props),
    TriggerProps: (chart, props) => new Trigger(chart, 't', props),
    ChannelProps: (chart, props) => new Channel(chart, 'c', props),
    BrokerProps: (chart, props) => new library.Broker(chart, 'b', props),
    SequenceProps: (chart, props) => new library.Sequence(chart, 's', props),
    JetStreamProps: (chart, props) => new library.JetStream(chart, 'j', props),
  };
  for (const [struct, construct] of Object.entries(create)) {
    const typos = Object.keys(STRUCTS[struct as StructName]).flatMap((key) => [
      key[0] + key.slice(2),
      key.toUpperCase(),
    ]);
    const errors = errorsOf((chart) => construct(chart, Object.fromEntries(typos.map((key) => [key, {}])))).join();
    expect(typos.filter((key) => !errors.includes(`${struct} has no \`${key}\`. Did you mean`))).toEqual([]);
  }
});

test('a member that exists is untouched, and so is what tools ask of any object', () => {
  const { Backoff, Runtime, Scaling: scalings } = loose(library);
  expect(Object.values(Backoff)).toEqual([Backoff.EXPONENTIAL, Backoff.LINEAR]);
  expect([Backoff.toJSON, Backoff.then, Runtime.asymmetricMatch, 'OTHER' in Backoff]).toEqual([
    undefined,
    undefined,
    undefined,
    false,
  ]);
  expect(scalings.fixed(1)).toBeInstanceOf(Scaling);
});

test("Knative's spelling of delivery is refused, with ours", () => {
  expect(errorsOf(on(Source.kafka(KAFKA), { delivery: { ...DISCARD, retry: 5, deadLetterSink: {} } }))).toEqual([
    '[app/t] DeliveryOptions has no `retry`. Did you mean `retries`?',
    '[app/t] DeliveryOptions has no `deadLetterSink`. Did you mean `deadLetter`?',
  ]);
});

const route = Source.http({ host: 'a.test' });
const unchecked = loose(library);

refuses({
  'auth on the trigger': [
    on(route, { auth: {} }),
    /TriggerProps has no `auth`. It belongs in the options of Source.http/,
  ],
  'auth on the trigger, by a longer name': [
    on(route, { authorizer: {} }),
    /`auth` belongs in the options of Source.http/,
  ],
  'auth on the function': [(chart) => fn(chart, 'fn', loose({ auth: {} })), /belongs in the options of Source.http/],
  "a source's option on the trigger": [on(route, { methods: ['GET'] }), /It belongs in the options of its `source`/],
  'an option of delivery on the trigger': [on(route, { deadLetter: {} }), /It belongs in `delivery`/],
  'a misspelt prop': [
    (chart) => fn(chart, 'fn', loose({ alowFrom: [] })),
    /Did you mean `allowFrom`\? If it is a prop of your own/,
  ],
  "Lambda's name of a prop": [(chart) => fn(chart, 'fn', loose({ environment: {} })), /Did you mean `env`/],
  'a member that an enum lacks': [
    (chart) => fn(chart, 'fn', { handlerStyle: unchecked.HandlerStyle.EXPRESS }),
    /`handlerStyle` is "HandlerStyle.EXPRESS", but must be one of HandlerStyle\./,
  ],
  'a member in lower case': [
    (chart) => fn(chart, 'fn', { logLevel: unchecked.LogLevel.warn }),
    /"LogLevel.warn", but must be one of/,
  ],
  'a member that a class lacks': [
    on(Source.http({ host: 'localhost', auth: unchecked.Auth.JWT })),
    /`auth` is "Auth.JWT", but must be/,
  ],
  'a scaling that does not exist': [
    (chart) => fn(chart, 'fn', { scaling: unchecked.Scaling.KNATIVE }),
    /`scaling` is "Scaling.KNATIVE"/,
  ],
  'one method': [on(Source.http(loose({ host: 'a.test', method: 'POST' }))), /Did you mean `methods`/],
  'a gateway by name': [
    on(Source.http(loose({ host: 'a.test', gateway: 'edge' }))),
    /`gateway` is "edge", but must be an object with name/,
  ],
  'a flag as text': [on(Source.http(loose({ host: 'a.test', acceptEvents: 'false' }))), /must be true or false/],
  'a miscased zone option': [
    on(Source.schedule('@daily', loose({ timezone: 'Europe/Paris' }))),
    /Did you mean `timeZone`/,
  ],
  "a schedule's option on a ping": [
    on(Source.ping('@daily', loose({ overlap: 'Allow' })), { delivery: DISCARD }),
    /TimerOptions has no `overlap`/,
  ],
  'a typo deep in a list': [
    on(Source.kubernetes({ resources: [loose({ apiVersion: 'v1', kind: 'Pod', selector: {} })] }), {
      delivery: DISCARD,
    }),
    /WatchedResource has no `selector`/,
  ],
  'a filter on a channel': [
    (chart, app) =>
      on(loose(Source).channel(Channel.fromName(chart, 'c', 'c'), { filter: {} }), { delivery: DISCARD })(chart, app),
    /use a Broker/,
  ],
  'labels in place of a selection': [
    (chart) => fn(chart).allowFrom(NetworkPeer.pods(loose({ app: 'x' }))),
    /PodSelection has no `app`/,
  ],
  "the HPA's spelling": [
    (chart) => fn(chart, 'fn', { scaling: Scaling.autoscaled(loose({ minReplicas: 2 })) }),
    /Did you mean `min`/,
  ],
  'one peer for a list': [
    (chart) => fn(chart, 'fn', loose({ allowFrom: fn(chart, 'peer') })),
    /`allowFrom` is of another type, but must be a list/,
  ],
  'variables as a list': [(chart) => fn(chart, 'fn', loose({ env: [{ name: 'A' }] })), /an object of names and values/],
  'no props': [(chart) => new Function(chart, 'fn', undefined as any), /`code` is missing/],
  'an option of an image': [
    (chart) => new Function(chart, 'fn', { code: Code.fromImage('app', loose({ ports: [80] })) }),
    /Did you mean `port`/,
  ],
  'an option of a Service': [
    on(Source.schedule('@daily'), { target: Target.fromService('s', loose({ ns: 'a' })) }),
    /has no `ns`/,
  ],
  'an option of a class': [
    (chart) =>
      new Channel(chart, 'c', { channelClass: ChannelClass.kafka(loose({ replicationFactor: 3, numPartitions: 3 })) }),
    /has no `numPartitions`/,
  ],
  'an option of a cluster': [
    (chart) => Cluster.configure(chart, loose({ ingressClassName: 'a' })),
    /Did you mean `ingressClass`/,
  ],
});
