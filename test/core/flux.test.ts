import { Chart, JsonPatch } from 'cdk8s';
import { Code, HandlerStyle, Runtime, Scaling, Source, Trigger } from '../../src';
import { expandVariables } from '../../src/topology';
import { Define, DISCARD, envOf, fn, folderWith, job, synth } from '../support/synth';

const TEXT = 'Hello ${name}, $$ $${x} $(HOME) $$$ \\${y} $';

/** What Flux's `postBuild` makes of an app, with only REGION defined. */
function afterFlux(define: Define) {
  const { objects } = synth(define);
  const substitute = (text: string) =>
    text.replace(/\$\$|\$\{(\w*)\}?/g, (match, name) => (match === '$$' ? '$' : name === 'REGION' ? 'eu' : ''));
  const built = objects.map((object) =>
    object.metadata.annotations?.['kustomize.toolkit.fluxcd.io/substitute'] === 'disabled'
      ? object
      : JSON.parse(substitute(JSON.stringify(object))),
  );
  return { objects, built, one: (kind: string) => built.find((object) => object.kind === kind) };
}

test('code, runtimes, configuration and payloads come through as they are', () => {
  const { objects, built, one } = afterFlux((chart) => {
    const code = Code.fromInline(`exports.$$ = (name) => \`Hello \${name}\`;`);
    const target = fn(chart, 'node', { code, handler: '$$' });
    fn(chart, 'styled', { code: Code.fromInline('module.exports = () => 1;'), handlerStyle: HandlerStyle.OPENFAAS });
    fn(chart, 'python', {
      code: Code.fromInline('def handler(event, context):\n    return "${name}"\n'),
      runtime: Runtime.PYTHON_3_13,
      scaling: Scaling.knative(),
    });
    const folder = folderWith({ 'main.py': 'def handler(event, context): pass\n', 'pages/${id}.txt': 'a' });
    fn(chart, 'files', { code: Code.fromAsset(folder, { entry: 'main.py' }), runtime: Runtime.PYTHON_3_13 });
    const script = job(chart, 'script', {
      code: Code.fromInline('echo "${HOME}" $$'),
      runtime: Runtime.shell({ image: 'busybox' }),
    });
    new Trigger(chart, 'call', { source: Source.schedule('@daily', { payload: TEXT }), target });
    new Trigger(chart, 'run', { source: Source.schedule('@daily', { payload: TEXT }), target: script });
    new Trigger(chart, 'ping', { source: Source.ping('@daily', { payload: TEXT }), target, delivery: DISCARD });
  });
  expect(built).toEqual(objects);
  const [caller] = one('CronJob').spec.jobTemplate.spec.template.spec.containers;
  expect(JSON.parse(envOf(caller).CDK8S_FN_EVENT).data).toBe(TEXT);
  expect(JSON.parse(one('PingSource').spec.data)).toBe(TEXT);
});

test.each([
  [{ command: ['sh', '-c', TEXT, '${REGION}'] }],
  [{ command: ['/bin/bash', '-ec'], args: [TEXT, '${REGION}'] }],
  [{ args: ['bash', '-eo', 'pipefail', '-c', TEXT, '${REGION}'] }],
])("an image's shell script is kept, and its other words, variables and image are replaced: %j", (options) => {
  const { objects, built } = afterFlux((chart) =>
    fn(chart, 'fn', {
      code: Code.fromImage('busybox', options),
      runtime: undefined,
      env: { HOME: '/home', REGION: '${REGION}' },
    }).addPodSpecPatch(JsonPatch.replace('/containers/0/image', '${REGION}.example.com/app')),
  );
  const started = (manifests: any[]) => {
    const [container] = manifests.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers;
    const env = envOf(container);
    const words = [container.command ?? [], container.args ?? []].flat().map((word) => expandVariables(word, env));
    return [...words.slice(-2), env.REGION, container.image];
  };
  expect(started(built)).toEqual([TEXT, 'eu', 'eu', 'eu.example.com/app']);
  expect(started(objects)).toEqual([TEXT, '${REGION}', '${REGION}', '${REGION}.example.com/app']);
});

test("a chart's label with a variable is left off the objects that Flux does not look at", () => {
  const { built } = afterFlux((_, app) =>
    fn(new Chart(app, 'labelled', { labels: { region: '${REGION}', team: 'shop' } })),
  );
  expect(new Set(built.map(({ metadata }) => metadata.labels.region))).toEqual(new Set(['eu', undefined]));
  expect(new Set(built.map(({ metadata }) => metadata.labels.team))).toEqual(new Set(['shop']));
});
