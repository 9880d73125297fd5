import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startDev } from './dev-process';
import { close, listen } from '../../src/local';
import { runCli } from '../runner/support/cli';
import { projectWith } from '../support/project';
import { ROOT } from '../support/run';
import { folderWith } from '../support/synth';

const appOf = (body: string) => `
  const { App, Chart, Duration } = require('cdk8s');
  const { EnvValue, Secret } = require('cdk8s-plus-27');
  const { Channel, Cluster, Code, Eventing, Function, Runtime, Source, Trigger, Warnings } = require('cdk8s-fn');
  const app = new App();
  Cluster.configure(app, { eventing: Eventing.KNATIVE });
  const chart = new Chart(app, 'app');
  const runtime = Runtime.NODE_24;
  const fn = (id, code, props) => new Function(chart, id, { code: Code.fromInline('exports.handler = ' + code), runtime, ...props });
  const greet = new Function(chart, 'greet', { code: Code.fromAsset('functions/greet.ts'), runtime });
  new Trigger(chart, 'web', { source: Source.http({ host: 'a.example', path: '/greet' }), target: greet });
  ${body}
  if (require('node:fs').existsSync('.stalled')) setInterval(() => {}, 1000);
  else app.synth();`;
const GREET = "import { word } from '../../shared/word';\nexport const handler = (): string => `${word} one`;";
const project = (body = '', files = {}) =>
  projectWith({
    'cdk8s.yaml': 'app: node main.js\n',
    'main.js': appOf(body),
    'functions/greet.ts': GREET,
    '../shared/word.ts': "export const word = 'hello';",
    ...files,
  });

const isAlive = (pid: number) => {
  try {
    process.kill(pid, 0);
    // One that is dead but that nothing has reaped, as in a container with no init.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
};

describe('a running app', () => {
  const BODY = `
    fn('steady', '() => process.pid');
    fn('quiet', "() => { console.log('chatter'); console.warn('notable'); }", { logLevel: 'warn' });
    const secret = Secret.fromSecretName(chart, 'db', 'db');
    fn('private', '() => process.env.PASSWORD', { env: { PASSWORD: EnvValue.fromSecretValue({ secret, key: 'password' }) } });
    for (const id of ['image', 'forwarded']) new Function(chart, id, { code: Code.fromImage('example.com/a:1') });
    const orders = new Channel(chart, 'orders');
    const deadLetter = fn('dead', "({ data }) => console.warn('lost', data.sku, '\\\\u001b[2J')");
    const delivery = { retries: 1, backoffDelay: Duration.millis(100), deadLetter };
    new Trigger(chart, 'on-order', { source: Source.channel(orders), target: fn('fails', "() => { throw new Error('no'); }"), delivery });
    new Trigger(chart, 'nightly', { source: Source.schedule('0 2 1 1 *'), target: greet });
    new Trigger(chart, 'clicks', { source: Source.kafka({ bootstrapServers: ['k:9092'], topics: ['t'], consumerGroup: 'g' }), target: greet, delivery });`;
  const cwd = project(BODY);
  const server = createServer((request, response) => response.end(`forwarded ${request.url}`));
  const edit = (path: string, text: string) => {
    dev.forget();
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  };
  let dev: ReturnType<typeof startDev>;
  let steadyPid: string;
  beforeAll(async () => {
    dev = startDev(cwd, {
      args: [
        '--forward',
        `forwarded=http://127.0.0.1:${await listen(server)}/base`,
        '--forward',
        'typo=http://127.0.0.1:1',
      ],
    });
    steadyPid = (await dev.call('/function/steady')).text;
  });
  afterAll(() => close(server));

  test('prints its URLs, its warnings and what it cannot run', async () => {
    await dev.prints(/clicks does not read Kafka here/);
    for (const line of [
      /ANY +http:\/\/localhost:\d+\/greet +→ greet/,
      /POST +http:\/\/localhost:\d+\/trigger\/nightly +→ greet now, and at "0 2 1 1 \*"/,
      /\/channel\/orders\?type=TYPE/,
      /in-memory/,
      /Warning: image is an image, which does not run here.*--forward image=/,
      /Warning: private cannot start .* Add db.password=VALUE to .env/,
      /Warning: --forward names "typo", but the app has greet, steady/,
    ]) {
      expect(dev.output()).toMatch(line);
    }
    expect(await dev.call('/function/image')).toMatchObject({ status: 503 });
    expect(await dev.call('/function/forwarded/a?b')).toEqual({ status: 200, text: 'forwarded /base/a?b' });
  });

  test('leaves out the lines below a logLevel', async () => {
    await dev.call('/function/quiet');
    await dev.prints(/\[quiet\] notable/);
    expect(dev.output()).not.toContain('chatter');
  });

  test('shows each try of a delivery, with the logs between', async () => {
    const form = { 'content-type': 'application/x-www-form-urlencoded' };
    expect(
      await dev.call('/channel/orders?type=ordered', { method: 'POST', headers: form, body: '{"sku":"tea"}' }),
    ).toMatchObject({ status: 202 });
    await dev.prints(/orders → dead {2}dead letter ordered {2}202/);
    await dev.prints(/\[dead\] lost tea \\u001b\[2J/);
    expect(dev.output()).toMatch(
      /orders → fails {2}ordered {2}500 .* try 2 in 100 ms\n[^]*500 .* gave up after 2 tries/,
    );
    expect(dev.output()).toMatch(/\[fails\] The handler failed\n +Error: no\n +at /);
  });

  test.each([
    ['/trigger/nightly', /nightly → greet {2}cdk8s-fn.schedule {2}202/],
    ['/trigger/clicks?type=click', /clicks → greet {2}click {2}202/],
  ])('a POST to %s sets it off', async (path, line) => {
    expect(await dev.call(path)).toMatchObject({ status: 405 });
    expect(await dev.call(path, { method: 'POST' })).toMatchObject({ status: 202 });
    await dev.prints(line);
  });

  test('an edited handler, and what it imports from outside the project, is reloaded with no synth', async () => {
    writeFileSync(join(cwd, '.stalled'), '');
    edit('functions/greet.ts', GREET.replace('one', 'two'));
    await dev.prints(/Reloaded greet in/);
    expect((await dev.call('/greet')).text).toBe('hello two');
    edit('../shared/word.ts', "export const word = 'hi';");
    await dev.prints(/Reloaded greet in/);
    expect((await dev.call('/greet')).text).toBe('hi two');
    rmSync(join(cwd, '.stalled'));
  });

  test('the last good version answers through a syntax error, and through code that fails to load', async () => {
    edit('functions/greet.ts', 'export const handler = (');
    await dev.prints(/\[app\/greet\][^]*functions\/greet.ts:1:\d+: [^]*The last good version is still running/);
    expect(dev.output()).not.toMatch(/^\s+at /m);
    expect((await dev.call('/greet')).text).toBe('hi two');

    edit('functions/greet.ts', 'throw new Error("too early");\nexport const handler = () => 1;');
    await dev.prints(/too early[^]*The new greet cannot start/);
    expect((await dev.call('/greet')).text).toBe('hi two');

    edit('functions/greet.ts', GREET);
    await dev.prints(/Reloaded greet/);
    expect((await dev.call('/greet')).text).toBe('hi one');
  });

  test('a new file is followed, and so is one that is saved by replacing it', async () => {
    edit('coverage/word.ts', "export const word = 'new';");
    edit('functions/greet.ts', GREET.replace('../../shared', '../coverage'));
    await dev.prints(/Reloaded greet/);
    for (const word of ['first', 'second']) {
      renameSync(join(cwd, 'coverage/word.ts'), join(cwd, 'coverage/word.ts~'));
      edit('coverage/word.ts', `export const word = '${word}';`);
      await dev.prints(/Reloaded greet/);
      expect((await dev.call('/greet')).text).toBe(`${word} one`);
    }
  });

  test('the last good version answers while a new one hangs', async () => {
    edit('functions/greet.ts', `${GREET}\nfor (;;) require('node:child_process').spawnSync('sleep', ['1']);`);
    await dev.prints(/greet is still loading/);
    expect((await dev.call('/greet')).text).toBe('second one');
    edit('functions/greet.ts', GREET);
    await dev.prints(/Reloaded greet/);
  });

  test('an edited env file reaches the functions that read it', async () => {
    edit('.env', '\ufeff# local\r\nexport PASSWORD="p#ss word"\r\nCUT=a#b\r\n');
    await dev.prints(/Reloaded private/);
    await dev.prints(/Warning: \.env:3: the value of CUT has a #.* CUT is left out/);
    expect((await dev.call('/function/private')).text).toBe('p#ss word');
  });

  test('an edited app gains a schedule that fires by itself, and its other functions keep their processes', async () => {
    edit(
      'main.js',
      appOf(
        `${BODY} new Trigger(chart, 'often', { source: Source.ping('* * * * * *'), target: fn('added', '() => 1'), delivery: { discardFailed: true } });`,
      ),
    );
    await dev.prints(/Now serving[^]*often → added {2}dev.knative.sources.ping {2}202/);
    expect((await dev.call('/function/steady')).text).toBe(steadyPid);

    edit('main.js', appOf(''));
    await dev.prints(/Now serving/);
    expect(await dev.call('/function/steady')).toMatchObject({ status: 404 });
    while (isAlive(Number(steadyPid))) await sleep(20);
  });
});

test.each(['SIGINT', 'SIGKILL'] as const)(
  'after %s no process or file is left, not even what a handler started',
  async (signal) => {
    const handler = `() => {
    process.on('SIGINT', () => {});
    return [process.pid, require('node:child_process').spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)']).pid];
  }`;
    const TMPDIR = folderWith({});
    const dev = startDev(project(`fn('parent', ${JSON.stringify(handler)});`), { env: { TMPDIR } });
    const pids: number[] = JSON.parse((await dev.call('/function/parent')).text);
    expect([...pids.map(isAlive), readdirSync(TMPDIR).length > 0]).toEqual([true, true, true]);
    dev.child.kill(signal);
    expect(await once(dev.child, 'exit')).toEqual(signal === 'SIGINT' ? [0, null] : [null, signal]);
    while (pids.some(isAlive) || readdirSync(TMPDIR).length > 0) await sleep(20);
  },
);

test('dev ends with the npm that started it, and so does a synth that is under way', async () => {
  const cwd = project("require('node:fs').writeFileSync('.pids', JSON.stringify([process.pid, process.ppid]));", {
    '.stalled': '',
    'package.json': JSON.stringify({ scripts: { dev: `node ${join(ROOT, 'dist/cli/main.js')} dev --port 0` } }),
  });
  const npm = spawn('npm', ['run', 'dev'], { cwd, stdio: 'ignore' });
  while (!existsSync(join(cwd, '.pids')) || statSync(join(cwd, '.pids')).size === 0) await sleep(20);
  const pids: number[] = JSON.parse(readFileSync(join(cwd, '.pids'), 'utf8'));
  expect(pids.map(isAlive)).toEqual([true, true]);
  npm.kill('SIGTERM');
  while (pids.some(isAlive)) await sleep(20);
});

test('a file that keeps changing holds nothing up, and is soon let be', async () => {
  const cwd = project();
  const timer = setInterval(() => writeFileSync(join(cwd, 'data.json'), String(performance.now())), 40);
  try {
    const dev = startDev(cwd);
    expect(await dev.call('/greet')).toMatchObject({ status: 200 });
    await dev.prints(/data.json keeps changing to no effect/);
  } finally {
    clearInterval(timer);
  }
});

test('--chart runs one chart of several', async () => {
  const cwd = project(
    "new Function(new Chart(app, 'Other'), 'other', { code: Code.fromInline('exports.handler = () => 1'), runtime });",
  );
  const dev = startDev(cwd, { args: ['--chart', 'Other'] });
  expect([await dev.call('/function/other'), await dev.call('/greet')]).toMatchObject([
    { status: 200 },
    { status: 404 },
  ]);
  expect(await runCli(['graph', '--chart', 'none'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('are: app, other.'),
  });
});

test('an app that is broken from the start is served once it is fixed', async () => {
  const cwd = project('syntax error');
  const dev = startDev(cwd);
  await dev.prints(/SyntaxError[^]*It will start when this is fixed/);
  writeFileSync(join(cwd, 'main.js'), appOf(''));
  expect(await dev.call('/greet')).toEqual({ status: 200, text: 'hello one' });
});

test('mistakes in the command name their fix', async () => {
  const taken = createServer();
  const port = String(await listen(taken));
  const cwd = project();
  const results = await Promise.all([
    runCli(['dev']),
    runCli(['dev', '--port', port], { cwd }),
    runCli(['dev', '--port', '70000'], { cwd }),
    runCli(['dev', '--secrets', 'none.env'], { cwd }),
    runCli(['dev', '--forward', 'image=9000'], { cwd }),
  ]).finally(() => close(taken));
  const messages = [
    /cdk8s-fn init/,
    /in use. Choose another with --port/,
    /from 0 to 65535/,
    /none.env: it does not exist/,
    /resize=http/,
  ];
  expect(results).toEqual(messages.map((message) => ({ code: 1, stdout: '', stderr: expect.stringMatching(message) })));
});
