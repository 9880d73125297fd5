import { Chart, Size } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { Auth, Cluster, Code, Function, FunctionProps, ImageOptions, Scaling, Source, Trigger } from '../../src';
import { start } from '../local/support';
import { envOf, errorsOf, fn, synth } from '../support/synth';

const image = (chart: Chart, options?: ImageOptions, props?: Partial<FunctionProps>) =>
  new Function(chart, 'wiki', { code: Code.fromImage('example.com/wiki:1', options), ...props });

/** The open route comes first, when nothing says yet that the image will have a sidecar. */
function guard(chart: Chart, target: Function) {
  const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
  Cluster.configure(chart, { tlsInFront: true });
  new Trigger(chart, 'pages', { source: Source.http({ anyHost: true, path: '/pages' }), target });
  new Trigger(chart, 'admin', { source: Source.http({ anyHost: true, path: '/admin', auth }), target });
}

test.each([undefined, Scaling.onDemand()])(
  'with `auth`, no way leads to the image but through the sidecar',
  (scaling) => {
    const app = synth((chart) => {
      const wiki = image(chart, { port: 3000 }, { scaling });
      fn(chart, 'indexer', { allowTo: [wiki] });
      guard(chart, wiki);
    });
    const named = (kind: string, name = 'wiki') => app.all(kind).find(({ metadata }) => metadata.name === name);
    const [own, sidecar, ...others] = named('Deployment').spec.template.spec.containers;
    expect([own.ports, own.startupProbe.tcpSocket, others]).toEqual([undefined, { port: 3000 }, []]);
    expect(JSON.parse(envOf(sidecar).CDK8S_FN_CONFIG)).toMatchObject({
      child: { port: 3000 },
      routes: expect.arrayContaining([
        expect.objectContaining({ path: '/pages' }),
        expect.objectContaining({ path: '/admin' }),
      ]),
    });

    const portOf = (name: string) => sidecar.ports.find((port: any) => port.name === name).containerPort;
    const forwarded = named('Service').spec.ports.map(({ port, targetPort }: any) => [port, portOf(targetPort)]);
    expect(forwarded).toEqual([
      [80, 18080],
      [18081, 18081],
      [18083, 18083],
    ]);
    const backends = app.all('Ingress').map(({ spec }) => spec.rules[0].http.paths[0].backend.service.port.number);
    expect(backends).toEqual([18081, 18081]);
    const opened = named('NetworkPolicy').spec.ingress.flatMap(({ ports }: any) => ports.map(({ port }: any) => port));
    expect(new Set(opened)).toEqual(new Set([18080, 18081, 18083]));
    expect(JSON.stringify(named('NetworkPolicy', 'indexer').spec.egress)).toContain('18080');
    expect(own.volumeMounts.map(({ mountPath }: any) => mountPath)).toEqual(['/tmp']);
  },
);

test("a test's stand-in for the image is guarded too", async () => {
  const app = await start((chart) => guard(chart, image(chart)), {
    fakes: { wiki: () => 'hello' },
    secrets: { 'keys.ann': 'a-key-that-is-long-enough' },
  });
  expect([(await app.request('/pages')).status, (await app.request('/admin')).status]).toEqual([200, 401]);
});

test('`runtimeSidecar` lets an image have limits', () => {
  const props = { maxBodySize: Size.kibibytes(1), maxConcurrency: 3 };
  const app = synth((chart) => image(chart, { runtimeSidecar: true }, props));
  const [, sidecar] = app.all('Deployment')[0].spec.template.spec.containers;
  expect(JSON.parse(envOf(sidecar).CDK8S_FN_CONFIG)).toMatchObject({ maxBodyBytes: 1024, maxConcurrency: 3 });
  expect(errorsOf((chart) => image(chart, {}, props))).toEqual([expect.stringContaining('Set `runtimeSidecar`')]);
});

test.each<[ImageOptions, Partial<FunctionProps>, RegExp]>([
  [{ runtimeSidecar: false }, {}, /nothing has checked/],
  [{ port: 18081 }, {}, /which its sidecar listens on/],
  [{ runtimeSidecar: true }, { scaling: Scaling.knative() }, /no NetworkPolicy closes the image's own port/],
])('%j cannot be guarded', (options, props, message) => {
  expect(errorsOf((chart) => guard(chart, image(chart, options, props))).join()).toMatch(message);
});
