import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Size } from 'cdk8s';
import { Cpu, EnvValue, Secret } from 'cdk8s-plus-27';
import { env, eventually, useNamespace } from './cluster';
import { Channel, Code, Runtime, Scaling, Source, Trigger } from '../../src';
import { jobFor } from '../../src/operate/invoke/job-manifest';
import { messageOf } from '../../src/operate/invoke/message';
import { eventSecret } from '../../src/rules/job-event';
import { CLI, startCli } from '../runner/support/cli';
import { roleFor } from '../runner/support/roles';
import { attempt, run } from '../support/run';
import { Define, fn, folderWith, job, synth } from '../support/synth';

const { namespace, kubectl, cli, apply } = useNamespace('operate');
const resources = { cpu: { request: Cpu.millis(10) } };
const small = { resources, scaling: Scaling.fixed(1) };
const never = Source.schedule('0 0 1 1 *', { payload: { from: 'the schedule' }, suspended: true });

const ECHO = Code.fromInline(`exports.handler = ({ data, type, http }) => {
  if (http.path === '/raw') return new Response(http.rawBody);
  if (http.path === '/fail') throw new Error('as asked');
  if (http.path === '/endless') return new Response(new ReadableStream({ pull: (stream) => stream.enqueue(Buffer.alloc(1000)) }));
  if (http.path === '/crash') process.exit(3);
  process.stdout.write('heard ' + data + '\\n');
  return { data, type, params: http.params, authorization: http.headers.authorization, password: process.env.PASSWORD };
};`);
const SERVER = 'require("http").createServer((req, res) => res.end(req.method + req.url)).listen(3000)';

const define: Define = (chart) => {
  const password = (name: string) => ({
    PASSWORD: EnvValue.fromSecretValue({
      secret: Secret.fromSecretName(chart, `${name}-secret`, name),
      key: 'password',
    }),
  });
  const echo = fn(chart, 'echo', { ...small, code: ECHO, allowFrom: [] });
  new Trigger(chart, 'users', {
    source: Source.http({ host: `${namespace}.test`, path: '/users/{id}' }),
    target: echo,
  });
  fn(chart, 'vault', { ...small, code: ECHO, env: password('database') });
  fn(chart, 'fragile', { ...small, code: ECHO });
  fn(chart, 'hog', {
    ...small,
    resources: { ...resources, memory: { limit: Size.mebibytes(128) } },
    code: Code.fromInline(
      'exports.handler = () => { console.log("eating"); for (const all = []; ; ) all.push(Buffer.alloc(1e7, 1)); };',
    ),
  });
  const python = Code.fromInline(`def handler(event, context):
    if event.http and event.http.path == "/print":
        context.log.info(event.data)
    return {"python": event.data}
`);
  const snake = fn(chart, 'snake', { resources, runtime: Runtime.PYTHON_3_13, code: python });
  new Trigger(chart, 'tick', { source: never, target: snake });
  const image = Code.fromImage(Runtime.NODE_24.image, { port: 3000, healthPath: '/', command: ['node', '-e', SERVER] });
  fn(chart, 'image', { ...small, runtime: undefined, code: image });
  fn(chart, 'locked', { resources, scaling: Scaling.fixed(0), env: password('missing') });
  const report = Code.fromInline(
    'exports.handler = ({ data }) => { process.stdout.write(JSON.stringify(data) + "\\n"); if (data.fail) throw new Error(); };',
  );
  new Trigger(chart, 'nightly', {
    source: never,
    target: job(chart, 'report', { resources, retries: 0, code: report }),
  });
};

async function succeed(args: string[], input?: string): Promise<string> {
  const result = await cli(args, { input });
  expect(result).toMatchObject({ status: 0 });
  return result.stdout;
}
async function notReady(...name: string[]): Promise<string> {
  const result = await cli(['status', ...name]);
  expect(result).toMatchObject({ status: 1, stderr: '' });
  return result.stdout;
}
const json = async (...args: string[]) => JSON.parse(await succeed(args));
const create = (...items: object[]) =>
  run('kubectl', ['create', '-n', namespace, '-f', '-'], {
    env,
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });

beforeAll(async () => {
  await succeed(['secret', 'set', 'database', 'password', '--yes'], 'first\n');
  // An apply refuses a function whose Secret is missing, so this one goes afterwards.
  await succeed(['secret', 'set', 'missing', 'password', '--yes'], 'brief\n');
  await Promise.all([apply(define), create(...roleFor('reader', ['get deployments', 'list pods']))]);
  await kubectl('delete', 'secret', 'missing');
}, 120_000);

describe('side by side', () => {
  test.concurrent('invoke calls Node, Python and an image, with a request or an event', async () => {
    const request = ['-d', '{"a":1}', '-H', 'Authorization: Bearer mine', '--trigger', 'users', '--path', '/users/7'];
    expect(await json('invoke', 'echo', ...request)).toEqual({
      data: { a: 1 },
      params: { id: '7' },
      authorization: 'Bearer mine',
    });
    expect(await succeed(['invoke', 'snake'], 'piped')).toMatch(/^\{"python": ?"piped"\}$/);
    expect(await succeed(['invoke', 'image', '-X', 'PUT', '--path', '/a?b'])).toBe('PUT/a?b');
    expect(await json('invoke', 'echo', '--type', 'order.created', '--id', '42', '-o', 'json')).toMatchObject({
      ok: true,
      status: 202,
      eventId: '42',
    });
    expect((await json('invoke', 'image', '-o', 'json')).body).toEqual({ text: 'GET/', size: 4 });
    expect(await cli(['invoke', 'echo', '--path', '/fail'])).toEqual({
      status: 1,
      stdout: expect.stringContaining('The function failed'),
      stderr: expect.stringContaining('Error: "echo" answered 500 Internal Server Error.'),
    });
  });

  test.concurrent('invoke carries any bytes both ways, and hears a refusal of too many', async () => {
    const bytes = randomBytes(3_000_000);
    const folder = folderWith({ body: bytes, huge: Buffer.alloc(20_000_000) });
    const args = [CLI, 'invoke', 'echo', '-n', namespace, '--path', '/raw', '-f', join(folder, 'body')];
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      env,
      encoding: 'buffer',
      maxBuffer: Infinity,
    });
    expect(stdout.equals(bytes)).toBe(true);
    expect((await cli(['invoke', 'echo', '-f', join(folder, 'huge')])).stderr).toContain('answered 413');
  });

  test.concurrent('invoke shows the head of an endless answer, and ends when its reader has gone', async () => {
    const script = '"$@" | head -c 3 | wc -c; exit "${PIPESTATUS[0]}"';
    const args = [CLI, 'invoke', 'echo', '-n', namespace, '--path', '/endless', '--include'];
    expect(await attempt('bash', ['-c', script, 'bash', process.execPath, ...args], { env })).toEqual({
      status: 0,
      stdout: expect.stringMatching(/^ *3\n$/),
      stderr: expect.stringMatching(/\n200 OK\n([a-z-]+: .+\n)+$/),
    });
  });

  test.concurrent('logs --tail counts and prints whole lines, which the node keeps in pieces', async () => {
    const words = ['a', 'b'].map((letter) => letter.repeat(40_000));
    for (const word of words) await succeed(['invoke', 'snake', '--path', '/print', '-d', word]);
    const lines = (await succeed(['logs', 'snake', '--tail', '2'])).trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).message)).toEqual(words);
  });

  test.concurrent(
    'invoke runs a job function, whose logs and failure are then shown',
    async () => {
      expect(await succeed(['invoke', 'report'])).toMatch(/^\{"from":"the schedule"\}\n.*The job succeeded/);
      const body = '{"fail":"$(HOME) $$"}';
      expect(await cli(['invoke', 'report', '-d', body])).toMatchObject({
        status: 1,
        stdout: expect.stringContaining(body),
        stderr: expect.stringMatching(/Error: The Job nightly-run-\w+ failed/),
      });
      expect((await succeed(['logs', 'report'])).match(/^\{"f.*/gm)).toEqual(['{"from":"the schedule"}', body]);
      expect(await notReady('report')).toMatch(/Its last run, Job nightly-run-\w+, failed.*exited with code 1/s);
    },
    120_000,
  );

  test.concurrent(
    "invoke runs a schedule's call, and gives a JobSink's script its event as a file",
    async () => {
      expect(await succeed(['invoke', 'tick'])).toContain('The scheduled call succeeded');

      // This cluster has no Knative, so the JobSink is only a manifest.
      const script = {
        resources,
        runtime: Runtime.shell({ image: Runtime.NODE_24.image }),
        code: Code.fromInline('cat "$K_EVENT_PATH/event"'),
      };
      const sink = synth(
        (chart) =>
          new Trigger(chart, 'on', {
            source: Source.channel(Channel.fromName(chart, 'c', 'c')),
            target: job(chart, 'script', script),
            delivery: { discardFailed: true },
          }),
        { namespace },
      );
      const message = messageOf({ name: 'script', body: Uint8Array.of(0, 255), event: { type: 'bytes' } });
      const { manifest, secret } = jobFor({ object: sink.one('JobSink'), namespace } as any, message);
      const ownerless = { ...manifest, metadata: { ...manifest.metadata, ownerReferences: [] } };
      await create(...sink.all('ConfigMap'), ...sink.all('ServiceAccount'), ownerless);
      // The pod waits for a Secret that comes late.
      await eventually(async () =>
        expect(await kubectl('get', 'events', '--field-selector=reason=FailedMount')).toContain(manifest.metadata.name),
      );
      await create(eventSecret(secret!.name, secret!.event));
      await eventually(async () =>
        expect(JSON.parse(await kubectl('logs', `job/${manifest.metadata.name}`))).toMatchObject({
          type: 'bytes',
          data_base64: 'AP8=',
        }),
      );
      await kubectl('delete', 'secret', secret!.name);
    },
    120_000,
  );

  test.concurrent(
    'logs --follow goes on across a crash and a rollout, and --previous has what came before',
    async () => {
      const say = (word: string) => eventually(() => succeed(['invoke', 'fragile', '-d', word]));
      await say('old');
      const { child, result } = startCli(
        ['logs', 'fragile', '-n', namespace, '--follow', '--tail', '1', '-o', 'json'],
        { env },
      );
      let followed = '';
      child.stdout!.on('data', (chunk) => (followed += chunk));
      const untilHeard = (word: string) => eventually(async () => expect(followed).toContain(`heard ${word}`));
      try {
        await untilHeard('old');
        await say('last');
        expect((await cli(['invoke', 'fragile', '--path', '/crash'])).stderr).toContain('gave no complete answer');
        // There is no previous log until the node has restarted the container. It first unmounts the old one's overlay,
        // which flushes every pending write on that disk (ovl_sync_fs in Linux), so a busy disk holds the restart up.
        const restarts = 'jsonpath={.status.containerStatuses[0].restartCount}';
        const { pod } = JSON.parse(followed.split('\n')[0]);
        await eventually(async () => expect(await kubectl('get', 'pod', pod, '-o', restarts)).toBe('1'), 180);
        expect(await cli(['logs', 'fragile', '--previous'])).toEqual({
          status: 0,
          stdout: expect.stringMatching(/heard old\nheard last\n$/),
          stderr: '',
        });
        await say('restarted');
        await succeed(['restart', 'fragile', '--yes']);
        await say('rolled');
        await untilHeard('rolled');
      } finally {
        child.kill('SIGINT');
      }
      const { code, stdout, stderr } = await result;
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      const lines = stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      const heard = lines.filter(({ text }) => text.startsWith('heard'));
      expect(heard.map(({ text }) => text)).toEqual(['heard old', 'heard last', 'heard restarted', 'heard rolled']);
      expect(heard.map(({ pod }) => pod === heard[0].pod)).toEqual([true, true, true, false]);
      expect(await succeed(['logs', 'fragile', '--since', '1h', '--prefix', '--timestamps'])).toMatch(
        /^\[fragile-.*\] 2.*Z heard rolled$/m,
      );
    },
    360_000,
  );

  test.concurrent('logs --call finds a failed request among all the functions', async () => {
    await cli(['invoke', 'echo', '--path', '/fail?token=hush', '-H', 'x-request-id: wanted']);
    await eventually(async () =>
      expect(await succeed(['logs', '--call', 'wanted', '--pretty', '--prefix'])).toMatch(
        /^[-\d :.]+ \[echo-\S+\] ERROR The handler failed method=GET path=\/fail callId=wanted\n +Error: as asked\n +at .*\n$/,
      ),
    );
    expect(await json('logs', '--call', 'wanted')).toMatchObject({ level: 'error', path: '/fail' });
  });

  test.concurrent(
    'status says that a pod ran out of memory, and its call is still found',
    async () => {
      await cli(['invoke', 'hog', '-H', 'x-request-id: greedy']);
      const advice = /1 \(OOMKilled\).*Raise `resources.memory.limit`, which is 128Mi/s;
      await eventually(async () => expect((await cli(['status', 'hog'])).stdout).toMatch(advice), 180);
      expect(await json('logs', '--call', 'greedy', '-o', 'json')).toMatchObject({
        function: 'hog',
        text: expect.stringContaining('eating'),
      });
    },
    240_000,
  );

  test.concurrent(
    'a rotated Secret is never printed, and is picked up by a restart',
    async () => {
      const rotation = await cli([
        'secret',
        'set',
        'database',
        '--from-env-file',
        join(folderWith({ '.env': 'database.password=second\nmail.password=other\n' }), '.env'),
        '--yes',
      ]);
      expect(rotation).toMatchObject({ status: 0, stdout: expect.stringContaining('It is used by vault') });
      const listed = await succeed(['secret', 'list']);
      expect(listed).toMatch(/database +password +vault/);
      expect(JSON.stringify([rotation, listed])).not.toMatch(/second|c2Vjb25k/);
      expect((await json('invoke', 'vault')).password).toBe('first');
      await succeed(['restart', 'vault', '--yes']);
      expect((await json('invoke', 'vault')).password).toBe('second');
    },
    120_000,
  );

  test.concurrent(
    'scale adds a pod, and status and invoke say why one cannot start',
    async () => {
      await succeed(['scale', 'image', '2', '--yes']);
      expect((await json('status', 'image', '-o', 'json')).functions).toMatchObject([
        { ready: true, runtime: 'image', replicas: { ready: 2, wanted: 2 } },
      ]);
      expect((await cli(['invoke', 'locked'])).stderr).toContain('It is scaled to zero');
      await succeed(['scale', 'locked', '1', '--yes', '--no-wait']);
      const cause = /Pod locked-\S+ cannot start: .*secret "missing" not found/;
      await eventually(async () => expect(await notReady()).toMatch(cause));
      expect((await cli(['invoke', 'locked'])).stderr).toMatch(cause);
    },
    120_000,
  );

  test.concurrent('a user who lacks a permission is told which', async () => {
    const config = JSON.parse(await kubectl('config', 'view', '--minify', '--flatten', '-o', 'json'));
    config.users[0].user.as = 'reader';
    const kubeconfig = join(folderWith({ config: JSON.stringify(config) }), 'config');
    for (const [command, resource] of [
      ['logs', 'pods/log'],
      ['invoke', 'pods/portforward'],
    ]) {
      expect(await cli([command, 'echo', '--kubeconfig', kubeconfig])).toEqual({
        status: 1,
        stdout: '',
        stderr: expect.stringMatching(
          `^Error: The user "reader" lacks the permission "get" on "${resource}" in the namespace "${namespace}"`,
        ),
      });
    }
  });
});

test('the next apply undoes a scale but no restart, and a Secret outlives a prune and a destroy', async () => {
  const cwd = folderWith({ 'app.json': JSON.stringify(synth(define, { namespace }).objects) });
  const { stdout } = await cli(['diff', '--release', 'operate', '-f', join(cwd, 'app.json'), '-o', 'json']);
  const changed = JSON.parse(stdout).changes.filter(({ action }: any) => action !== 'unchanged');
  expect(
    changed.map(({ object, fields }: any) => [object.name, ...fields.map(({ path }: any) => path)]).sort(),
  ).toEqual([
    ['image', 'spec.replicas'],
    ['locked', 'spec.replicas'],
  ]);

  await apply((chart) => fn(chart, 'idle', { scaling: Scaling.fixed(0) }));
  expect((await json('list', '-o', 'json')).releases).toMatchObject([{ name: 'operate', latest: { number: 2 } }]);
  await succeed(['destroy', '--release', 'operate', '--yes']);
  // The events of the invoked Jobs follow those Jobs.
  await eventually(async () =>
    expect(await kubectl('get', 'secrets', '-o', 'jsonpath={.items[*].data}')).toBe('{"password":"c2Vjb25k"}'),
  );
  await succeed(['secret', 'delete', 'database', '--yes']);
  expect(await kubectl('get', 'secrets', '-o', 'name')).toBe('');
}, 120_000);
