import { setTimeout as sleep } from 'node:timers/promises';
import { Cpu } from 'cdk8s-plus-27';
import { call, eventually, useNamespace } from './cluster';
import { Code, Runtime, Scaling, Source, Trigger } from '../../src';
import { Define, fn } from '../support/synth';

const { namespace, kubectl, apply } = useNamespace('rollout');
const host = (name: string) => `${name}.${namespace}.test`;
const NAMES = ['node', 'python', 'image'];
const MAX_LOAD_MS = 150_000;

/** Calls each Service from inside the cluster between a PUT and a DELETE, and counts the outcomes. */
const LOAD = `
  let running = false, workers = [];
  const counts = {};
  async function work(name, deadline) {
    while (running && Date.now() < deadline) {
      const outcome = await fetch('http://' + name, { method: 'POST', body: 'x' })
        .then(async (response) => (response.ok ? await response.text() : 'status ' + response.status), (error) => String(error.cause));
      counts[name + ' ' + outcome] = (counts[name + ' ' + outcome] ?? 0) + 1;
    }
  }
  exports.handler = async ({ http }) => {
    running = http.method === 'PUT';
    if (running) workers = ${JSON.stringify([...NAMES, ...NAMES])}.map((name) => work(name, Date.now() + ${MAX_LOAD_MS}));
    else await Promise.all(workers);
    return counts;
  };`;

const app =
  (version: string): Define =>
  (chart) => {
    // Like most servers, the image's stops listening as soon as it is told to stop.
    const server = `const server = require('http').createServer((_, res) => setTimeout(() => res.setHeader('connection', 'close').end('${version}'), 20)).listen(8080);
    process.on('SIGTERM', () => server.close());`;
    const code = {
      node: {
        code: Code.fromInline(`exports.handler = () => new Promise((done) => setTimeout(done, 20, '${version}'));`),
      },
      python: {
        code: Code.fromInline(
          `import time\ndef handler(event, context):\n    time.sleep(0.02)\n    return '${version}'`,
        ),
        runtime: Runtime.PYTHON_3_13,
      },
      image: { code: Code.fromImage(Runtime.NODE_24.image, { command: ['node', '-e', server] }), runtime: undefined },
      load: { code: Code.fromInline(LOAD), scaling: Scaling.fixed(1) },
    };
    for (const [name, props] of Object.entries(code)) {
      const target = fn(chart, name, {
        scaling: Scaling.fixed(2),
        resources: { cpu: { request: Cpu.millis(10) } },
        ...props,
      });
      new Trigger(chart, `${name}-route`, { source: Source.http({ host: host(name) }), target });
    }
  };

test('a rolling update under steady load loses no request, through the Service or the Ingress', async () => {
  await apply(app('v1'));
  await Promise.all(
    [...NAMES, 'load'].map((name) => eventually(async () => expect((await call(host(name))).status).toBe(200))),
  );

  await call(host('load'), '/', { method: 'PUT' });
  const throughIngress: Record<string, number> = {};
  let deadline = Date.now() + MAX_LOAD_MS;
  const workers = [...NAMES, ...NAMES].map(async (name) => {
    while (Date.now() < deadline) {
      const outcome = await call(host(name), '/', { method: 'POST', body: 'x' }).then(
        ({ status, body }) => (status === 200 ? body : `status ${status}`),
        String,
      );
      throughIngress[`${name} ${outcome}`] = (throughIngress[`${name} ${outcome}`] ?? 0) + 1;
    }
  });
  try {
    await sleep(1000);
    await apply(app('v2'));
    await eventually(
      async () =>
        expect((await kubectl('get', 'pods', '-o', 'name')).trim().split('\n')).toHaveLength(2 * NAMES.length + 1),
      60,
    );
    await sleep(1000);
  } finally {
    deadline = 0;
    await Promise.all(workers);
  }

  const throughService = JSON.parse((await call(host('load'), '/', { method: 'DELETE' })).body);
  const onlyAnswers = Object.fromEntries(
    NAMES.flatMap((name) => ['v1', 'v2'].map((version) => [`${name} ${version}`, expect.any(Number)])),
  );
  process.stdout.write(`Requests during the rollout: ${JSON.stringify({ throughService, throughIngress })}\n`);
  expect({ throughService, throughIngress }).toEqual({ throughService: onlyAnswers, throughIngress: onlyAnswers });
}, 300_000);
