import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
// eslint-disable-next-line import/no-extraneous-dependencies -- optional for users, but always installed here
import { buildSync } from 'esbuild';
import { WebSocket } from 'ws';
import { startCli } from '../../runner/support/cli';
import { projectWith } from '../../support/project';
import { run } from '../../support/run';
import { call, env, eventually, REGISTRY, useNamespace } from '../cluster';

const { namespace, kubectl, cli } = useNamespace('languages');
const host = (name: string) => `${name}.${namespace}.test`;
const KEY = { 'x-api-key': 'a-key-that-is-long-enough' };
const FORGED = { 'cdk8s-fn-subject': 'root', cdk8s_fn_subject: 'root' };
const MAX_LOAD_MS = 120_000;
const cwd = projectWith({ 'cdk8s.yaml': 'app: node main.cjs', 'package.json': '{ "name": "languages" }' });

async function deploy(VERSION: string): Promise<void> {
  const BUSYBOX = process.env.E2E_BUSYBOX_IMAGE ?? 'busybox:1.37';
  const variables = { NAMESPACE: namespace, REGISTRY, BUSYBOX, VERSION };
  const { status, stdout, stderr } = await cli(['apply', '--yes'], { cwd, env: variables });
  if (status !== 0) throw new Error(stdout + stderr);
}

const script = (path: string, body = '') => call(host('script'), path, { method: 'POST', body });

function openChat(headers: object): WebSocket {
  const url = (process.env.E2E_INGRESS_URL ?? 'http://127.0.0.1').replace('http', 'ws');
  return new WebSocket(url, { headers: { host: host('chat'), ...headers } });
}

async function say(socket: WebSocket, text: string): Promise<string> {
  if (socket.readyState === WebSocket.CONNECTING) await once(socket, 'open');
  socket.send(text);
  return String((await once(socket, 'message'))[0]);
}

beforeAll(async () => {
  const code = join(__dirname, 'code');
  cpSync(code, cwd, { recursive: true });
  buildSync({
    entryPoints: [join(code, 'chat.cjs')],
    outfile: join(cwd, 'chat/chat.cjs'),
    bundle: true,
    platform: 'node',
  });
  await run('javac', ['-d', join(cwd, 'classes'), join(code, 'java/Server.java')]);
  await kubectl('create', 'secret', 'generic', 'keys', `--from-literal=ann=${KEY['x-api-key']}`);
  await deploy('v1');
  for (const name of ['go', 'java', 'script', 'lambda', 'chat', 'wiki']) {
    await eventually(async () => expect([200, 201, 401]).toContain((await call(host(name))).status));
  }
}, 300_000);

test('Go runs from the image that `apply` built, with root certificates that its base image lacks', async () => {
  const { os, roots } = JSON.parse((await call(host('go'))).body);
  expect(os).toBe('linux');
  expect(roots).toBeGreaterThan(50);
});

test('a Java server is guarded, and learns who called', async () => {
  const send = (headers: Record<string, string>) => call(host('java'), '/', { method: 'POST', headers, body: 'tea' });
  expect((await send(FORGED)).status).toBe(401);
  expect((await send({ ...KEY, ...FORGED })).body).toBe('ann sent tea');
});

test('a script runs in an image with no Node, and leaves no process behind', async () => {
  expect((await script('/', 'tea')).body).toBe('TEA');
  expect((await script('/orphan')).status).toBe(200);
  const hanging = script('/hang');
  await eventually(async () => expect((await script('/processes')).body).toMatch(/sleep 601[^]*sleep 602/), 3);
  expect((await hanging).status).toBe(504);
  await eventually(async () => {
    const { body } = await script('/processes');
    expect(body).toContain('runtime.cjs');
    expect(body).not.toMatch(/^Z|sleep \d/m);
  }, 3);
});

test('a Python Lambda handler gets its event, and a process for each call at once', async () => {
  const answers = await Promise.all(Array.from({ length: 12 }, () => call(host('lambda'), '/a')));
  const seen = answers.map(({ body }) => JSON.parse(body));
  expect(answers[0]).toMatchObject({ status: 201, headers: { 'set-cookie': ['a=1', 'b=2'] } });
  expect(seen).toEqual(Array(12).fill({ path: '/a', name: 'lambda', pid: expect.any(Number) }));
  expect(new Set(seen.map(({ pid }) => pid)).size).toBeGreaterThan(1);
});

test('an image with `auth` is reached only through its sidecar', async () => {
  expect((await call(host('wiki'), '/', { headers: FORGED })).status).toBe(401);
  expect((await call(host('wiki'), '/', { headers: { ...KEY, ...FORGED } })).body).toBe('v1 ann');

  const pods = JSON.parse(await kubectl('get', 'pods', '-o', 'json')).items;
  const { podIP } = pods.find(({ metadata }: any) => metadata.name.startsWith('wiki-')).status;
  expect((await script('/reach', `http://${podIP}:18080`)).body).toBe('v1 undefined');
  expect((await script('/reach', `http://${podIP}:3000`)).body).toBe('unreachable\n');
});

test('`logs` has the lines of an image and of its sidecar, and follows both', async () => {
  const { stdout } = await cli(['logs', 'wiki']);
  for (const text of ['The wiki is up', 'Refused a request']) expect(stdout).toContain(text);

  const { child, result } = startCli(['logs', 'wiki', '-n', namespace, '--follow'], { env });
  let followed = '';
  child.stdout!.on('data', (piece) => (followed += piece));
  try {
    await eventually(async () => expect(followed).toContain('The wiki is up'));
    await call(host('wiki'), '/followed');
    await eventually(async () => expect(followed).toContain('"path":"/followed"'));
    expect(followed.match(/The wiki is up|"Listening"/g)).toHaveLength(2);
  } finally {
    child.kill('SIGINT');
    await result;
  }
});

test('a redeploy loses no call of an image, and keeps a WebSocket until it can say "going away"', async () => {
  await expect(say(openChat({}), 'hi')).rejects.toThrow('401');
  const socket = openChat(KEY);
  const closed = once(socket, 'close');
  expect(await say(socket, 'hi')).toBe('v1 ann: hi');

  const outcomes = new Set<string>();
  let deadline = Date.now() + MAX_LOAD_MS;
  const workers = Array.from({ length: 4 }, async () => {
    while (Date.now() < deadline) {
      const answer = call(host('wiki'), '/', { method: 'POST', headers: KEY, body: 'x' });
      outcomes.add(await answer.then(({ status, body }) => `${status} ${body}`, String));
    }
  });
  try {
    await deploy('v2');
    await eventually(async () => expect((await kubectl('get', 'pods', '-o', 'name')).match(/wiki-/g)).toHaveLength(1));
    await sleep(500);
  } finally {
    deadline = 0;
    await Promise.all(workers);
  }
  expect(outcomes).toEqual(new Set(['200 v1 ann', '200 v2 ann']));

  expect(await say(socket, 'still here')).toBe('v1 ann: still here');
  const next = openChat(KEY);
  expect(await say(next, 'hi')).toBe('v2 ann: hi');
  next.close();
  expect((await closed)[0]).toBe(1001);
}, 180_000);
