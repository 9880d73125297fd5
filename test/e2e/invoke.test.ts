import { Cpu } from 'cdk8s-plus-27';
import { call, eventually, useNamespace } from './cluster';
import { Code, Runtime, Scaling, Source, Trigger } from '../../src';
import { Define, fn, job } from '../support/synth';

const { namespace, kubectl, apply } = useNamespace('invoke');
const host = (name: string) => `${name}.${namespace}.test`;
const CALLERS = ['from-node', 'from-python'];
const CALLEES = ['node', 'python', 'image'];
const MAX_LOAD_MS = 150_000;
const small = { resources: { cpu: { request: Cpu.millis(10) } } };

const CALLER_CODE = {
  'from-node': {
    code: Code.fromInline(`exports.handler = ({ http }, { invoke }) =>
      invoke(http.query.to, http.query.data).catch(({ message }) => message);`),
  },
  'from-python': {
    runtime: Runtime.PYTHON_3_13,
    code: Code.fromInline(`
      def handler(event, context):
          try:
              return context.invoke(event.http.query["to"], event.http.query.get("data"))
          except Exception as error:
              return str(error)`),
  },
};

function calleeCode(version: string) {
  // It keeps connections alive, and closes them as soon as it is told to stop.
  const server = `const server = require('http').createServer((_, res) => res.setHeader('content-type', 'text/plain').end('${version}')).listen(8080);
    process.on('SIGTERM', () => process.exit());`;
  return {
    node: {
      code: Code.fromInline(`exports.handler = ({ data, http }) =>
        data === 'id' ? http.headers['x-request-id'] : data === 'fail' ? Response.json({ error: 'no' }, { status: 422 }) : '${version}';`),
    },
    python: { runtime: Runtime.PYTHON_3_13, code: Code.fromInline(`def handler(event, context): return '${version}'`) },
    image: { code: Code.fromImage(Runtime.NODE_24.image, { command: ['node', '-e', server] }), runtime: undefined },
  };
}

/** Each script's job is started by hand. */
const SCRIPTS = {
  calling: 'wget -qO- --post-data= "$CDK8S_FN_INVOKE_NODE"',
  failing: 'false | cat; echo migrated',
  stopped: "trap 'echo cleaned; exit 0' TERM; echo working; while :; do sleep 0.1; done",
};

const app =
  (version: string): Define =>
  (chart) => {
    const fixed = { ...small, scaling: Scaling.fixed(1) };
    const callers = Object.entries(CALLER_CODE).map(([name, props]) => {
      const target = fn(chart, name, { ...fixed, ...props, allowTo: [] });
      new Trigger(chart, `${name}-route`, { source: Source.http({ host: host(name) }), target });
      return target;
    });
    const runtime = Runtime.shell({ image: process.env.E2E_BUSYBOX_IMAGE ?? 'busybox:1.37' });
    const [calling] = Object.entries(SCRIPTS).map(([name, script]) =>
      job(chart, name, { ...small, runtime, code: Code.fromInline(script), retries: 0 }),
    );
    for (const [name, props] of Object.entries(calleeCode(version))) {
      const callee = fn(chart, name, { ...fixed, ...props, allowFrom: [] });
      [...callers, calling].forEach((caller) => callee.grantInvoke(caller));
    }
  };

const invoke = async (from: string, to: string, data = '', headers = {}) =>
  (await call(host(from), `/?to=${to}&data=${data}`, { headers })).body;
const PAIRS = CALLERS.flatMap((from) => CALLEES.map((to) => [from, to]));

beforeAll(async () => {
  await apply(app('v1'));
  for (const [from, to] of PAIRS) await eventually(async () => expect(await invoke(from, to)).toBe('v1'));
}, 300_000);

test.each(CALLERS)("%s passes on its call's id, and gets the callee's error", async (from) => {
  expect(await invoke(from, 'node', 'id', { 'x-request-id': 'order-7' })).toBe('order-7');
  expect(await invoke(from, 'node', 'fail')).toBe('"node" answered 422: no');
});

describe('a script', () => {
  const start = (name: string) => kubectl('create', 'job', name, `--from=cronjob/${name}-manual`);
  const ending = (name: string) =>
    eventually(async () => {
      const [pod] = JSON.parse(await kubectl('get', 'pods', '-l', `job-name=${name}`, '-o', 'json')).items;
      return [pod.status.containerStatuses[0].state.terminated.exitCode, await kubectl('logs', `job/${name}`)];
    }, 60);

  test('calls the address in its variable', async () => {
    await start('calling');
    expect(await ending('calling')).toEqual([0, 'v1']);
  }, 90_000);

  test('fails with a command in a pipeline', async () => {
    await start('failing');
    expect(await ending('failing')).toEqual([1, '']);
  }, 90_000);

  test('fails when it is told to stop, whatever its trap says', async () => {
    await start('stopped');
    await eventually(async () => expect(await kubectl('logs', 'job/stopped')).toBe('working\n'), 60);
    await kubectl('exec', 'job/stopped', '--', 'sh', '-c', '(sleep 1; kill -TERM 1) >/dev/null 2>&1 &');
    expect(await ending('stopped')).toEqual([143, expect.stringContaining('cleaned')]);
  }, 150_000);
});

test('no call fails while the callees roll out', async () => {
  const counts: Record<string, number> = {};
  let deadline = Date.now() + MAX_LOAD_MS;
  const workers = PAIRS.map(async ([from, to]) => {
    while (Date.now() < deadline) {
      const outcome = `${from} ${to} ${await invoke(from, to).catch(String)}`;
      counts[outcome] = (counts[outcome] ?? 0) + 1;
    }
  });
  try {
    await apply(app('v2'));
    const serving = async () =>
      (await kubectl('get', 'pods', '-l', 'cdk8s-fn/function', '-o', 'name')).trim().split('\n');
    await eventually(async () => expect(await serving()).toHaveLength(CALLERS.length + CALLEES.length), 90);
  } finally {
    deadline = 0;
    await Promise.all(workers);
  }
  process.stdout.write(`Calls during the rollout: ${JSON.stringify(counts)}\n`);
  const expected = PAIRS.flatMap((pair) => ['v1', 'v2'].map((version) => [...pair, version].join(' ')));
  expect(Object.keys(counts).sort()).toEqual(expected.sort());
}, 300_000);
