import { Code, FunctionProps, HandlerStyle, Runtime, Sequence } from '../../src';
import { Define, DISCARD, errorsOf, fn, folderWith, IMAGE, refuses, synth } from '../support/synth';

const { OPENFAAS, OPENFAAS_CLASSIC, OPENFAAS_FLASK, FISSION, KUBELESS, JS_FUNCTION, KNATIVE_FUNC } = HandlerStyle;
const PYTHON = Runtime.PYTHON_3_13;

const given =
  (props: Partial<FunctionProps>): Define =>
  (chart) =>
    fn(chart, 'fn', props);

test.each([
  [OPENFAAS, 'handler.js', 'default'],
  [OPENFAAS_CLASSIC, 'handler.js', 'default'],
  [FISSION, 'index.js', 'default'],
  [KUBELESS, 'index.js', 'handler'],
  [JS_FUNCTION, 'index.js', 'default'],
  [KNATIVE_FUNC, 'src/index.ts', 'default'],
])('in Node, %s bundles %s and calls %s', (handlerStyle, entry, handler) => {
  const other = entry === 'handler.js' ? 'index.js' : 'handler.js';
  const code = Code.fromAsset(folderWith({ [other]: 'not code', [entry]: 'exports.handler = () => "chosen";' }));
  const { config, all } = synth(given({ code, handlerStyle }));
  expect(config()).toMatchObject({ style: handlerStyle, handler });
  expect(all('ConfigMap')[0].data['bundle.cjs']).toContain('chosen');
});

test.each([
  [OPENFAAS, 'handler.py', 'handle'],
  [OPENFAAS_CLASSIC, 'handler.py', 'handle'],
  [OPENFAAS_FLASK, 'handler.py', 'handle'],
  [FISSION, 'main.py', 'main'],
  [KUBELESS, 'index.py', 'handler'],
  [KNATIVE_FUNC, 'function/func.py', 'new'],
  [KNATIVE_FUNC, 'func.py', 'main'],
])('in Python, %s loads %s and calls %s', (handlerStyle, entry, handler) => {
  const code = Code.fromAsset(folderWith({ 'index.py': '', [entry]: `# A new one\ndef ${handler}(): pass` }));
  const { config } = synth(given({ code, runtime: PYTHON, handlerStyle }));
  expect(config()).toMatchObject({ style: handlerStyle, entry, handler });
});

test('`entry` and `handler` win over the style', () => {
  const code = Code.fromAsset(folderWith({ 'main.py': 'def main(): pass', 'a.py': 'def b(): pass' }), {
    entry: 'a.py',
  });
  const { config } = synth(given({ code, runtime: PYTHON, handler: 'b', handlerStyle: FISSION }));
  expect(config()).toMatchObject({ entry: 'a.py', handler: 'b' });
});

test('an adapter ships once a chart, and only to the functions that use it', () => {
  const plain = synth(given({}));
  const { all, one, pod } = synth((chart) => {
    fn(chart);
    for (const id of ['a', 'b']) fn(chart, id, { handlerStyle: KUBELESS });
  });
  const runtime = plain.pod().volumes[1].configMap;
  expect(pod().volumes[1]).toEqual({ name: 'runtime', configMap: runtime });
  const [shared, adapter] = pod('a').volumes[1].projected.sources;
  expect(shared).toEqual({ configMap: runtime });
  expect(Object.keys(one('ConfigMap', adapter.configMap.name).data)).toEqual(['adapter.cjs']);
  expect(pod('b').volumes[1]).toEqual(pod('a').volumes[1]);
  expect(
    all('ConfigMap').filter(({ metadata }) => metadata.labels['cdk8s-fn/content-role'] === 'runtime'),
  ).toHaveLength(2);
});

test('func may reply with an event of its own, so it needs no `replyType` in a sequence', () => {
  const steps =
    (handlerStyle: HandlerStyle): Define =>
    (chart) =>
      new Sequence(chart, 'steps', { steps: [fn(chart, 'a', { handlerStyle }), fn(chart, 'b')], delivery: DISCARD });
  expect(synth(steps(KNATIVE_FUNC)).all('Sequence')).toHaveLength(1);
  expect(errorsOf(steps(KUBELESS))).toEqual([expect.stringContaining('never replies')]);
});

test("Django's `application` is found, though its file has `app` in other words", () => {
  const code = Code.fromAsset(folderWith({ 'wsgi.py': 'from a import get_app\napplication = get_app()' }));
  const { config } = synth(given({ code, runtime: PYTHON, handlerStyle: HandlerStyle.WSGI }));
  expect(config()).toMatchObject({ entry: 'wsgi.py', handler: 'application' });
});

refuses({
  'a web app with no style': [
    given({ code: Code.fromInline('from fastapi import FastAPI\napp = FastAPI()'), runtime: PYTHON }),
    /set `handlerStyle: HandlerStyle.ASGI`/,
  ],
  'an Express app with no style': [
    given({
      code: Code.fromAsset(folderWith({ 'index.js': "import e from 'express'; export default e();" }), {
        external: ['express'],
      }),
    }),
    /set `handlerStyle: HandlerStyle.NODE_HTTP`/,
  ],
  'an unknown style': [given({ handlerStyle: 'azure' as any }), /"azure", but must be one of HandlerStyle.OPENFAAS,/],
  'a style for an image': [given({ ...IMAGE, handlerStyle: OPENFAAS }), /`handlerStyle` is for source code/],
  'Flask in Node': [given({ handlerStyle: OPENFAAS_FLASK }), /OPENFAAS_FLASK is for python handlers, and this .* node/],
  'JSFunction in Python': [given({ runtime: PYTHON, handlerStyle: JS_FUNCTION }), /JS_FUNCTION is for node handlers/],
  'code without the function that the style calls': [
    given({ code: Code.fromInline('def run(): pass'), runtime: PYTHON, handlerStyle: KNATIVE_FUNC }),
    /does not define "new" or "main" or "handle". Name its function in `handler`/,
  ],
});
