import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { imageFunction, saying, synthTo } from '../../images/support/app';
import { authOf, TestRegistry } from '../../images/support/registry';
import { listen, Running, serve, startFront } from '../../images/support/servers';
import { startCli } from '../../runner/support/cli';
import { uniqueName } from '../../runner/support/sandbox';
import { folderWith } from '../../support/synth';

let registry: TestRegistry;
let other: TestRegistry;
let hosts: Record<'token' | 'basic' | 'tls' | 'other', string>;
let repository: string;
const servers: Running[] = [];

beforeAll(async () => {
  [registry, other] = await Promise.all([TestRegistry.start(), TestRegistry.start()]);
  await Promise.all([registry.pushBase('base:1'), other.pushBase('public/base:1', { step: 'elsewhere' })]);
  hosts = {
    token: await registry.open({ auth: 'token' }),
    basic: await registry.open({ auth: 'basic' }),
    tls: await registry.open({ auth: 'basic', tls: true }),
    other: await other.open({ auth: 'token' }),
  };
});
afterAll(() => [registry, other].forEach((server) => server?.close()));
beforeEach(() => (repository = uniqueName('app')));
afterEach(() => servers.splice(0).forEach((server) => server.close()));

async function started<T extends Running>(starting: Promise<T>): Promise<T> {
  return servers[servers.push(await starting) - 1] as T;
}

interface Setting {
  readonly base?: string;
  readonly config?: object | string;
  readonly env?: NodeJS.ProcessEnv;
}

async function begin(host: string, { base = `${host}/base:1`, config, env }: Setting = {}) {
  const { outdir, image } = await synthTo({ imageRepository: `${host}/${repository}` }, (chart) =>
    imageFunction(chart, 'fn', base, saying('a')),
  );
  const text = typeof config === 'string' ? config : JSON.stringify(config);
  const DOCKER_CONFIG = folderWith(config ? { 'config.json': text } : {});
  return { image, ...startCli(['publish', '-f', outdir], { env: { DOCKER_CONFIG, TMPDIR: folderWith({}), ...env } }) };
}

async function succeeds(host: string, setting?: Setting) {
  const { result, image } = await begin(host, setting);
  expect(await result).toMatchObject({ code: 0, stdout: `Pushed   ${image}\n` });
  return registry.pull(image);
}

async function fails(host: string, setting?: Setting): Promise<string> {
  const { code, stderr } = await (await begin(host, setting)).result;
  expect(code).toBe(1);
  expect(stderr).not.toMatch(/s3cret|\n +at /);
  expect(await registry.tags(repository)).toEqual([]);
  return stderr;
}

const loginAs = (user: string, host: string) => ({ auths: { [host]: { auth: authOf(user) } } });

function helperThat(script: string) {
  const folder = folderWith({ 'docker-credential-test': `#!/bin/sh\nread -r host\n${script}\n` });
  chmodSync(join(folder, 'docker-credential-test'), 0o755);
  return { PATH: folder };
}

describe('logins', () => {
  test.each<[string, 'token' | 'basic', (host: string) => Setting]>([
    ['a password, for a token', 'token', (host) => ({ config: loginAs('writer', host) })],
    ['a password, as it is', 'basic', (host) => ({ config: loginAs('writer', `https://${host}/v1/`) })],
    ['an identity token', 'token', (host) => ({ config: { auths: { [host]: { identitytoken: 'identity-writer' } } } })],
    [
      "Podman's file",
      'token',
      (host) => ({
        env: { XDG_RUNTIME_DIR: folderWith({ 'containers/auth.json': JSON.stringify(loginAs('writer', host)) }) },
      }),
    ],
    [
      'the helper for that host, before the store',
      'token',
      (host) => ({
        config: { credsStore: 'absent', credHelpers: { [host]: 'test' } },
        env: helperThat(`[ "$1 $host" = "get ${host}" ] && echo '{"Username": "writer", "Secret": "s3cret:writer"}'`),
      }),
    ],
    [
      'the file, when the store has nothing',
      'token',
      (host) => ({
        config: { credsStore: 'test', ...loginAs('writer', host) },
        env: helperThat('echo credentials not found in native keychain; exit 1'),
      }),
    ],
  ])('pushes with %s', async (_, kind, setting) => {
    expect((await succeeds(hosts[kind], setting(hosts[kind]))).index.manifests).toHaveLength(2);
  });

  test.each<[string, 'token' | 'basic', (host: string) => Setting, RegExp]>([
    ['no login', 'token', () => ({}), /login is needed to push to 127.*\/app-.*config.json has none.*docker login 127/],
    ["another host's login", 'basic', () => ({ config: loginAs('writer', 'example.com') }), /login is needed to push/],
    [
      'a wrong password',
      'token',
      (host) => ({ config: loginAs('stranger', host) }),
      /"stranger" from .*config.json may not push to/,
    ],
    [
      'a login that only reads',
      'token',
      (host) => ({ config: loginAs('reader', host) }),
      /"reader" .* may not push to .*\/app-/,
    ],
    [
      'a login that cannot read the base',
      'token',
      (host) => ({ config: loginAs('narrow', host) }),
      /may not pull from .*\/base /,
    ],
    [
      'a helper that is missing',
      'token',
      () => ({ config: { credsStore: 'absent' } }),
      /docker-credential-absent, which is not on PATH/,
    ],
    [
      'a helper that fails',
      'token',
      () => ({ config: { credsStore: 'test' }, env: helperThat('echo expired >&2; exit 1') }),
      /failed: expired/,
    ],
    ['a damaged file', 'token', () => ({ config: '{"auths": s3cret' }), /config.json: it is not valid JSON/],
  ])('says what is wrong with %s', async (_, kind, setting, message) => {
    expect(await fails(hosts[kind], setting(hosts[kind]))).toMatch(message);
  });

  test('mounts the base with a token for both repositories, and renews one that is refused halfway', async () => {
    const front = await started(startFront(hosts.token));
    front.on(/^PUT .*uploads/, (incoming, _, pass) => ((incoming.headers.authorization = 'Bearer expired'), pass()));
    const { platforms } = await succeeds(front.host, { config: loginAs('writer', front.host) });
    expect(front.lines(new RegExp(`^(GET .*blobs/|PUT .*)${platforms.amd64.manifest.layers[0].digest}`))).toEqual([]);
    expect(registry.tokenRequests.map((query) => query.getAll('scope').slice(0, 2).join(' '))).toContain(
      `repository:${repository}:pull,push repository:base:pull`,
    );
  });
});

describe('a base in another registry', () => {
  test('is copied, and that registry gets no login that is not its own', async () => {
    const front = await started(startFront(hosts.other));
    const { platforms } = await succeeds(hosts.token, {
      base: `${front.host}/public/base:1`,
      config: loginAs('writer', hosts.token),
    });
    expect(platforms.arm64.layers[0].get('etc/base')!.content.toString()).toBe('elsewhere arm64');
    const claims = front.seen.flatMap(({ headers }) => headers.authorization?.split('.')[1] ?? []);
    const rights = claims.flatMap((claim) => JSON.parse(Buffer.from(claim, 'base64url').toString()).access);
    expect(new Set(rights.map(({ name }) => name))).toEqual(new Set(['public/base']));
  });

  test.each([
    ['manifest', /^GET .*manifests\/sha256/, 1],
    ['config', /^GET .*blobs/, 1],
    ['layer', /^GET .*blobs/, 3],
  ])('is refused if a %s is not what its digest says', async (_, pattern, nth) => {
    const front = await started(startFront(other.host));
    front.on(pattern, (_incoming, _response, pass) => pass(), nth - 1);
    front.on(pattern, async ({ url, headers }, response) => {
      const real = await fetch(`http://${other.host}${url}`, { headers: { accept: headers.accept ?? '*/*' } });
      response.end(Buffer.from(await real.arrayBuffer()).fill(' ', 0, 1));
    });
    expect(await fails(registry.host, { base: `${front.host}/public/base:1` })).toMatch(
      /has content with the digest .* in place of/,
    );
  });
});

describe('the way to a registry', () => {
  test('a redirect and an upload to another host carry no credentials', async () => {
    const [front, storage] = [await started(startFront(hosts.basic)), await started(startFront(registry.host))];
    front.on(
      /^GET .*blobs/,
      ({ url }, response) => response.writeHead(307, { location: `http://${storage.host}${url}` }).end(),
      Infinity,
    );
    front.on(/^POST .*uploads\/$/, async ({ url }, response) => {
      const { headers } = await fetch(`http://${storage.host}${url}`, { method: 'POST' });
      response.writeHead(202, { location: headers.get('location')! }).end();
    });
    await succeeds(front.host, { config: loginAs('writer', front.host) });
    expect(new Set(storage.seen.map(({ line }) => line.split(' ')[0]))).toEqual(new Set(['GET', 'POST', 'PUT']));
    expect(storage.seen.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test('a private authority must be named', async () => {
    const config = loginAs('writer', hosts.tls);
    expect(await fails(hosts.tls, { config })).toMatch(/certificate of .* is not trusted.*NODE_EXTRA_CA_CERTS/);
    await succeeds(hosts.tls, { config, env: { NODE_EXTRA_CA_CERTS: registry.certificate } });
  });

  /** registry.test exists only behind this proxy, which leads every tunnel to `upstream`. */
  async function behindProxy(upstream: string) {
    const tunnels: string[] = [];
    const proxy = createServer().on('connect', ({ url }, socket) => {
      tunnels.push(url!);
      const onward = connect(Number(upstream.split(':')[1]), '127.0.0.1', () =>
        socket.write('HTTP/1.1 200 OK\r\n\r\n'),
      );
      socket
        .on('error', () => onward.destroy())
        .pipe(onward.on('error', () => socket.destroy()))
        .pipe(socket);
    });
    const address = `http://${(await started(listen(proxy))).host}`;
    const env = { HTTPS_PROXY: address, HTTP_PROXY: address, NODE_EXTRA_CA_CERTS: registry.certificate };
    return { tunnels, setting: { config: loginAs('writer', 'registry.test'), env } };
  }

  test('HTTPS_PROXY is used', async () => {
    const { tunnels, setting } = await behindProxy(hosts.tls);
    await succeeds('registry.test', setting);
    expect(new Set(tunnels)).toEqual(new Set(['registry.test:443']));
  });

  test('a registry elsewhere is never asked over plain HTTP', async () => {
    const front = await started(startFront(hosts.basic));
    const { tunnels, setting } = await behindProxy(front.host);
    expect(await fails('registry.test', setting)).toMatch(/registry.test does not speak HTTPS/);
    expect([tunnels, front.seen]).toEqual([['registry.test:443'], []]);
  });

  test.each([
    ['token server', 401, (url: string) => ({ 'www-authenticate': `Bearer realm="${url}"` })],
    ['redirect', 307, (url: string) => ({ location: url })],
  ])('a %s on plain HTTP is not followed', async (_, status, headersFor) => {
    const plain = await started(startFront(registry.host));
    const secure = await started(
      serve(
        (_incoming, response) => response.writeHead(status, headersFor(`http://${plain.host}/`)).end(),
        registry.tls,
      ),
    );
    expect(await fails('registry.test', (await behindProxy(secure.host)).setting)).toMatch(
      /only HTTPS is safe to follow/,
    );
    expect(plain.seen).toEqual([]);
  });
});

describe('faults', () => {
  test('a busy registry, a broken upload and a refused mount are all overcome', async () => {
    const front = await started(startFront(registry.host));
    front.on(/^GET .*manifests/, (_, response) => response.writeHead(429, { 'retry-after': '0' }).end());
    front.on(/^GET .*blobs/, (incoming, response) =>
      response.writeHead(200, { 'content-length': 99 }).write('{', () => incoming.socket.destroy()),
    );
    front.on(/mount=/, (_, response) => response.writeHead(400).end(), Infinity);
    front.on(/^PUT .*uploads/, (incoming) => incoming.socket.destroy(), 2);
    front.on(/^PUT .*manifests/, (_, response) => response.writeHead(503).end());
    expect((await succeeds(front.host)).platforms.arm64.layers).toHaveLength(2);
  });

  test.each([
    [404, /^POST/, /repository .*\/app-\w+ does not exist \(404 CODE: Words\). Create it/],
    [429, /^(GET|HEAD)/, /answered 429 .*Log in to raise its limit/],
  ])('a lasting %s is explained', async (status, pattern, message) => {
    const front = await started(startFront(registry.host));
    const body = JSON.stringify({ errors: [{ code: 'CODE', message: 'Words' }] });
    front.on(pattern, (_, response) => response.writeHead(status, { 'retry-after': '0' }).end(body), Infinity);
    expect(await fails(front.host)).toMatch(message);
  });

  test.each(['SIGINT', 'SIGKILL'] as const)(
    'a push that gets %s leaves no tag, and the next one finishes it',
    async (signal) => {
      const front = await started(startFront(registry.host));
      const { child, result } = await begin(front.host);
      front.on(/^PUT .*manifests/, () => child.kill(signal));
      const { code, stderr } = await result;
      expect([code, child.signalCode, /Interrupted/.test(stderr)]).toEqual(
        signal === 'SIGINT' ? [1, null, true] : [null, signal, false],
      );
      expect(await registry.tags(repository)).toEqual([]);
      await succeeds(front.host);
    },
  );

  test('a tag that appears during the push is not written over', async () => {
    const front = await started(startFront(registry.host));
    const { result, image } = await begin(front.host);
    let rival: string | undefined;
    front.on(/^PUT .*manifests/, async (_incoming, _response, pass) => {
      rival = await registry.pushBase(image.replace(/^[^/]+\//, ''), { step: 'rival' });
      pass();
    });
    expect(await result).toMatchObject({ code: 0, stdout: `Present  ${image}\n` });
    expect((await registry.pull(image)).digest).toBe(rival);
  });
});

describe('clean-ups', () => {
  test('one of untagged manifests leaves an image whole', async () => {
    const { image, result } = await begin(registry.host);
    await result;
    await registry.removeUntagged(repository);
    expect(Object.keys((await registry.pull(image)).platforms)).toEqual(['amd64', 'arm64']);
  });

  test('a broken image is replaced, though its base has changed', async () => {
    const name = `${uniqueName('base')}:1`;
    const setting = { base: `${registry.host}/${name}` };
    await registry.pushBase(name);
    const { index, digest } = await succeeds(registry.host, setting);
    await registry.removeManifest(repository, index.manifests[1].digest);
    await registry.pushBase(name, { step: 'patched' });
    expect((await succeeds(registry.host, setting)).digest).not.toBe(digest);
  });

  test('an image that has lost a platform is pushed again', async () => {
    const { index, digest } = await succeeds(registry.host);
    await registry.removeManifest(repository, index.manifests[1].digest);
    expect((await succeeds(registry.host)).digest).toBe(digest);
  });
});

describe("other registries' habits", () => {
  test("a CDN's own statuses are tried again", async () => {
    const front = await started(startFront(registry.host));
    for (const status of [520, 524]) front.on(/^PUT .*manifests/, (_, response) => response.writeHead(status).end());
    await succeeds(front.host);
  });

  test('a long Retry-After is waited for, with a word', async () => {
    const front = await started(startFront(registry.host));
    front.on(/manifests/, (_, response) => response.writeHead(429, { 'retry-after': '120' }).end());
    const { child, result } = await begin(front.host);
    child.stderr!.on('data', (text) => String(text).includes('after a wait') && child.kill('SIGINT'));
    expect((await result).stderr).toContain('Trying again after a wait of 120 s');
  });

  test('a Retry-After of hours is reported', async () => {
    const front = await started(startFront(registry.host));
    const date = new Date(Date.now() + 7_200_000).toUTCString();
    front.on(/manifests/, (_, response) => response.writeHead(429, { 'retry-after': date }).end());
    expect(await fails(front.host)).toMatch(/It asks for a wait of 7\d{3} s/);
  });

  test('a 403 for what is missing does not stop a push, and one for an upload does', async () => {
    const front = await started(startFront(registry.host));
    front.on(/^(GET|HEAD) .v2.app/, (_, response) => response.writeHead(403).end(), Infinity);
    await succeeds(front.host);
    repository = uniqueName('app');
    front.on(/^POST/, (_, response) => response.writeHead(403).end(), Infinity);
    expect(await fails(front.host)).toContain('A login is needed to push');
  });

  test('a name below localhost is this machine, over plain HTTP', async () => {
    await succeeds(registry.host.replace('127.0.0.1', 'k3d-registry.localhost'));
  });

  test("Podman's login for a namespace is used there, and nowhere else", async () => {
    const login = (user: string) => ({ auth: authOf(user) });
    const host = hosts.token;
    const auths = { [host]: login('reader'), [`${host}/team`]: login('writer') };
    repository = `teams/${repository}`;
    expect(await fails(host, { config: { auths } })).toContain('The login "reader"');
    repository = repository.replace('teams', 'team');
    await succeeds(host, { config: { auths } });
  });
});
