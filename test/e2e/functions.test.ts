import { Duration } from 'cdk8s';
import { Cpu, EnvValue, Secret } from 'cdk8s-plus-27';
import { call, eventually, GATEWAY, useNamespace } from './cluster';
import { Code, HttpSourceOptions, ITarget, Mount, Runtime, Scaling, Source, Target, Trigger } from '../../src';
import { fn, folderWith, job } from '../support/synth';

const { namespace, kubectl, apply } = useNamespace('functions');
const host = (name: string) => `${name}.${namespace}.test`;
const python = Runtime.PYTHON_3_13;

const NODE_CODE = {
  'index.ts': `
    import { readFileSync, writeFileSync, existsSync } from 'node:fs';
    const writable = (path: string): boolean => { try { writeFileSync(path, 'x'); return true; } catch { return false; } };
    export const handler = async (event: any) => ({
      version: process.versions.node.split('.')[0],
      type: event.type,
      params: event.http.params,
      env: [process.env.LITERAL, process.env.PASSWORD],
      files: [readFileSync('/run/db/password', 'utf8'), readFileSync('/etc/password', 'utf8'), readFileSync(__dirname + '/img/a b.bin', 'hex')],
      writable: ['/tmp/x', '/x'].filter(writable),
      token: existsSync('/var/run/secrets/kubernetes.io'),
      peer: await (await fetch(process.env.PEER!)).json(),
    });`,
  'img/a b.bin': Buffer.from([0, 255]),
};
const PYTHON_CODE = {
  'handler.py':
    'import sys\nfrom lib.big import SIZE\n\ndef handler(event, context):\n    return {"python": sys.version_info[1], "size": SIZE}\n',
  'lib/big.py': `SIZE = len("${'x'.repeat(200_000)}")\n`,
};

beforeAll(
  () =>
    apply((chart) => {
      const small = { scaling: Scaling.fixed(1), resources: { cpu: { request: Cpu.millis(10) } } };
      const secret = new Secret(chart, 'db', { stringData: { password: 'sesame' } });
      const route = (name: string, target: ITarget, options?: HttpSourceOptions) =>
        new Trigger(chart, `${name}-route`, { source: Source.http({ host: host(name), ...options }), target });
      const saying = (word: string) =>
        fn(chart, word, { ...small, code: Code.fromInline(`exports.handler = () => '${word}';`) });

      const peer = fn(chart, 'python', { ...small, runtime: python, code: Code.fromAsset(folderWith(PYTHON_CODE)) });
      const node = fn(chart, 'node', {
        ...small,
        code: Code.fromAsset(folderWith(NODE_CODE)),
        env: { LITERAL: '$(HOME) $$', PASSWORD: EnvValue.fromSecretValue({ secret, key: 'password' }), PEER: peer.url },
        mounts: { '/run/db': Mount.secret(secret), '/etc/password': Mount.secret(secret, { file: 'password' }) },
      });
      const server = 'require("http").createServer((_, res) => res.end("image")).listen(3000)';
      const image = fn(chart, 'image', {
        ...small,
        runtime: undefined,
        code: Code.fromImage(Runtime.NODE_24.image, { port: 3000, healthPath: '/', command: ['node', '-e', server] }),
      });
      const [blue, green] = [saying('blue'), saying('green')];

      route('node', node, { path: '/users/{id}', methods: ['GET', 'POST'] });
      route('open', blue);
      route('python', peer);
      route('image', image);
      route(
        'split',
        Target.split([
          { target: blue, weight: 3 },
          { target: green, weight: 1 },
        ]),
        { gateway: GATEWAY },
      );
      const cors = { origins: ['https://app.test'] };
      new Trigger(chart, 'read', {
        source: Source.http({ host: host('gateway'), gateway: GATEWAY, methods: ['GET'] }),
        target: blue,
      });
      new Trigger(chart, 'write', {
        source: Source.http({ host: host('gateway'), gateway: GATEWAY, methods: ['PUT'], cors }),
        target: green,
      });

      const everyMinute = (name: string, target: ITarget, more = {}) =>
        new Trigger(chart, name, { source: Source.schedule('* * * * *', { payload: { n: 7 } }), target, ...more });
      const tiny = { resources: small.resources, retries: 0 };
      everyMinute(
        'node-job',
        job(chart, 'nj', {
          ...tiny,
          code: Code.fromInline('exports.handler = (e) => console.log(`got ${e.data.n} as ${e.id} at ${e.time}`);'),
        }),
      );
      everyMinute(
        'python-job',
        job(chart, 'pj', {
          ...tiny,
          runtime: python,
          code: Code.fromInline('def handler(e, c): print(f"got {e.data[\'n\']} as {e.id} at {e.time}")'),
        }),
      );
      everyMinute(
        'shell-job',
        job(chart, 'sj', {
          ...tiny,
          runtime: Runtime.shell({ image: Runtime.NODE_24.image }),
          code: Code.fromInline(
            'case $CDK8S_FN_EVENT in *\'"n":7\'*) echo "got 7 as $CDK8S_FN_EVENT_ID at $CDK8S_FN_EVENT_TIME";; esac',
          ),
        }),
      );
      everyMinute(
        'failing',
        fn(chart, 'broken', { ...small, code: Code.fromInline('exports.handler = () => { throw new Error("no"); };') }),
        {
          delivery: { retries: 0, timeout: Duration.seconds(10) },
        },
      );
    }),
  180_000,
);

const answer = (name: string, path?: string, options?: Parameters<typeof call>[2]) =>
  eventually(async () => {
    const response = await call(host(name), path, options);
    expect(response.status).toBeLessThan(300);
    return response;
  });

test('a Node function has its files, variables and secrets, is locked down, and calls a compressed Python one', async () => {
  expect(JSON.parse((await answer('node', '/users/a%20b')).body)).toEqual({
    version: '24',
    params: { id: 'a b' },
    env: ['$(HOME) $$', 'sesame'],
    files: ['sesame', 'sesame', '00ff'],
    writable: ['/tmp/x'],
    token: false,
    peer: { python: 13, size: 200_000 },
  });
});

test('Python and image functions answer through the Ingress', async () => {
  expect(JSON.parse((await answer('python')).body).python).toBe(13);
  expect((await answer('image')).body).toBe('image');
});

test('what an Ingress cannot enforce, the runtime does', async () => {
  const headers = { 'ce-specversion': '1.0', 'ce-id': '1', 'ce-source': '/x', 'ce-type': 'forged' };
  expect(JSON.parse((await answer('node', '/users/1', { method: 'POST', headers })).body)).not.toHaveProperty('type');
  expect((await call(host('node'), '/users/1', { method: 'DELETE' })).status).toBe(405);
  expect((await call(host('node'), '/users-all/1')).status).toBe(404);
  expect((await answer('open', '/_fn/metrics')).body).toBe('blue');
});

test('HTTPRoutes lead each method, and its preflight, to its own function', async () => {
  expect((await answer('gateway')).body).toBe('blue');
  expect((await answer('gateway', '/', { method: 'PUT' })).body).toBe('green');
  const preflight = await answer('gateway', '/', {
    method: 'OPTIONS',
    headers: { origin: 'https://app.test', 'access-control-request-method': 'PUT' },
  });
  expect(preflight.headers['access-control-allow-origin']).toBe('https://app.test');
});

test('a split shares requests by weight', async () => {
  await answer('split');
  const bodies: string[] = [];
  while (bodies.length < 400) bodies.push((await call(host('split'))).body);
  const green = bodies.filter((body) => body === 'green').length;
  expect(new Set(bodies)).toEqual(new Set(['blue', 'green']));
  // Five standard deviations, for a gateway that chooses at random.
  expect(Math.abs(green - 100)).toBeLessThan(45);
});

const finishedJob = (cronJob: string) =>
  eventually(async () => {
    const { items } = JSON.parse(await kubectl('get', 'jobs', '-o', 'json'));
    const found = items.find(
      ({ metadata, status }: any) =>
        metadata.ownerReferences[0].name === cronJob && (status.succeeded || status.failed),
    );
    expect(found).toBeDefined();
    return {
      name: found.metadata.name,
      due: new Date(found.metadata.annotations['batch.kubernetes.io/cronjob-scheduled-timestamp']).toISOString(),
      succeeded: found.status.succeeded === 1,
      log: await kubectl('logs', `job/${found.metadata.name}`),
    };
  }, 100);

test.each(['node-job', 'python-job', 'shell-job'])(
  'the scheduled %s completes, with its payload and its scheduled time',
  async (cronJob) => {
    const { name, due, succeeded, log } = await finishedJob(cronJob);
    expect({ succeeded, log }).toEqual({ succeeded: true, log: expect.stringContaining(`got 7 as ${name} at ${due}`) });
  },
  120_000,
);

test('a scheduled call that fails, fails its Job', async () => {
  expect(await finishedJob('failing')).toMatchObject({ succeeded: false, log: expect.stringContaining('500') });
}, 120_000);
