import { execFileSync, spawn } from 'node:child_process';
import { createSign, randomUUID, X509Certificate } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { entriesOf, gzip, sha256, tarOf } from './archives';
import { serve } from './servers';
import { FAMILIES } from '../../../src/images/oci';
import { isPlatformTag } from '../../../src/images/tags';
import { freePort } from '../../support/free-port';
import { ROOT } from '../../support/run';

/** What each user may do to a repository. Every password is `s3cret:` and the name. */
const RIGHTS: Record<string, (repository: string) => string[]> = {
  writer: () => ['pull', 'push'],
  reader: () => ['pull'],
  narrow: (repository) => (repository.startsWith('base') ? [] : ['pull', 'push']),
};
/** `writer` and that password, for the registry's own basic auth. */
const HTPASSWD = 'writer:$2b$04$abcdefghijklmnopqrstuuGEwbOhkB3EAd81Y1WBXZPOc75j1qsNW\n';
const ACCEPT = { accept: Object.values(FAMILIES).flatMap(Object.values).join(',') };

export const authOf = (user: string) => Buffer.from(`${user}:s3cret:${user}`).toString('base64');

/** Debian's docker-registry. Each `open` starts a process with other settings over the same storage. */
export class TestRegistry {
  public static async start(): Promise<TestRegistry> {
    const registry = new TestRegistry();
    registry.host = await registry.open();
    return registry;
  }

  /** Needs no login. */
  public host!: string;
  public readonly folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-registry-'));
  public readonly tokenRequests: URLSearchParams[] = [];
  public readonly certificate = join(this.folder, 'cert.pem');

  private readonly key = join(this.folder, 'key.pem');
  private readonly cleanUps: (() => void)[] = [
    () => rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 }),
  ];

  private constructor() {
    const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:registry.test'];
    const files = ['-keyout', this.key, '-out', this.certificate];
    execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, ...files], { stdio: 'pipe' });
  }

  public get tls() {
    return { cert: readFileSync(this.certificate), key: readFileSync(this.key) };
  }

  public async open({ auth, tls }: { auth?: 'token' | 'basic'; tls?: boolean } = {}): Promise<string> {
    const host = `127.0.0.1:${await freePort()}`;
    const [config, htpasswd] = [join(this.folder, `${host}.json`), join(this.folder, 'htpasswd')];
    writeFileSync(htpasswd, HTPASSWD);
    const settings = {
      version: '0.1',
      log: { level: 'error', accesslog: { disabled: true } },
      storage: { filesystem: { rootdirectory: join(this.folder, 'storage') }, delete: { enabled: true } },
      http: { addr: host, ...(tls && { tls: { certificate: this.certificate, key: this.key } }) },
      auth:
        auth &&
        (auth === 'basic' ? { htpasswd: { realm: 'test', path: htpasswd } } : { token: await this.serveTokens() }),
    };
    writeFileSync(config, JSON.stringify(settings));
    const program = execFileSync(join(ROOT, 'test/cluster/one-node'), ['program', 'docker-registry'], {
      encoding: 'utf8',
    });
    const child = spawn(program.trim(), ['serve', config], { stdio: 'ignore' });
    this.cleanUps.unshift(() => child.kill('SIGKILL'));
    while (!(await fetch(`http://${host}/v2/`).then(Boolean, () => false))) {
      if (child.exitCode !== null) throw new Error(`docker-registry ended. Try: ${program.trim()} serve ${config}`);
      await sleep(20);
    }
    return host;
  }

  public close(): void {
    this.cleanUps.forEach((cleanUp) => cleanUp());
  }

  /** A base image with one layer. One platform alone gets no index. */
  public async pushBase(
    name: string,
    { family = 'oci' as keyof typeof FAMILIES, cpus = ['amd64', 'arm64'], step = 'base' } = {},
  ) {
    const [repository, tag] = name.split(':');
    const types = FAMILIES[family];
    const put = async (version: string | undefined, mediaType: string, fields: object) => {
      const body = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...fields }));
      const path = `${repository}/manifests/${version ?? sha256(body)}`;
      await this.call(path, { method: 'PUT', body, headers: { 'content-type': mediaType } });
      return { mediaType, digest: sha256(body), size: body.length };
    };
    const manifests = [];
    for (const architecture of cpus) {
      const tar = tarOf({ 'etc/base': `${step} ${architecture}` });
      const platform = {
        architecture,
        os: architecture === 'unknown' ? architecture : 'linux',
        variant: architecture === 'arm64' ? 'v8' : undefined,
      };
      const config = {
        ...platform,
        config: { Env: ['A=b'] },
        rootfs: { type: 'layers', diff_ids: [sha256(tar)] },
        history: [{ created_by: step }],
      };
      const fields = {
        config: await this.pushBlob(repository, types.config, Buffer.from(JSON.stringify(config))),
        layers: [await this.pushBlob(repository, types.layer, gzip(tar))],
      };
      manifests.push({ ...(await put(cpus.length === 1 ? tag : undefined, types.manifest, fields)), platform });
    }
    return cpus.length === 1 ? manifests[0].digest : (await put(tag, types.index, { manifests })).digest;
  }

  /** Those of whole images, and not of their platforms. */
  public async tags(repository: string): Promise<string[]> {
    return (await this.allTags(repository)).filter((tag) => !isPlatformTag(tag));
  }

  /** As a registry's clean-up does it, with no look into indexes. */
  public async removeUntagged(repository: string): Promise<void> {
    const links = join(this.folder, 'storage/docker/registry/v2/repositories', repository, '_manifests');
    const tags = await this.allTags(repository);
    const tagged = tags.map((tag) => readFileSync(join(links, 'tags', tag, 'current/link'), 'utf8'));
    for (const digest of readdirSync(join(links, 'revisions/sha256')).map((hex) => `sha256:${hex}`)) {
      if (!tagged.includes(digest)) await this.removeManifest(repository, digest);
    }
  }

  public async removeManifest(repository: string, digest: string): Promise<void> {
    await this.call(`${repository}/manifests/${digest}`, { method: 'DELETE' });
  }

  public async allTags(repository: string): Promise<string[]> {
    const response = await fetch(`http://${this.host}/v2/${repository}/tags/list`);
    return ((await response.json()) as { tags?: string[] }).tags ?? [];
  }

  /** An image's index, and what each of its platforms holds. */
  public async pull(image: string) {
    const [, repository, tag] = /^[^/]+\/(.+):(.+)$/.exec(image)!;
    const get = async (path: string) =>
      Buffer.from(await (await this.call(`${repository}/${path}`, { headers: ACCEPT })).arrayBuffer());
    const json = async (path: string) => JSON.parse((await get(path)).toString());
    const content = await get(`manifests/${tag}`);
    const index = JSON.parse(content.toString());
    const platforms: Record<
      string,
      { manifest: any; config: any; layers: ReturnType<typeof entriesOf>[]; files: string[] }
    > = {};
    for (const { digest, platform } of index.manifests) {
      const manifest = await json(`manifests/${digest}`);
      const layers = await Promise.all(
        (manifest.layers as any[]).map(async (layer) => entriesOf(await get(`blobs/${layer.digest}`))),
      );
      const paths = layers.slice(1).flatMap((layer) => [...layer.keys()].filter((path) => !path.endsWith('/')));
      const files = paths.map((path) => path.replace('var/cdk8s-fn/code/', ''));
      platforms[platform.architecture] = {
        manifest,
        layers,
        files,
        config: await json(`blobs/${manifest.config.digest}`),
      };
    }
    return { index, digest: sha256(content), platforms };
  }

  public async remove(image: string): Promise<void> {
    const [, repository] = /^[^/]+\/(.+):/.exec(image)!;
    await this.removeManifest(repository, (await this.pull(image)).digest);
  }

  private async pushBlob(repository: string, mediaType: string, body: Buffer) {
    const { headers } = await this.call(`${repository}/blobs/uploads/`, { method: 'POST' });
    await this.call(`${headers.get('location')}&digest=${sha256(body)}`, { method: 'PUT', body });
    return { mediaType, digest: sha256(body), size: body.length };
  }

  private async call(path: string, init: RequestInit): Promise<Response> {
    const response = await fetch(new URL(path, `http://${this.host}/v2/`), init);
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response;
  }

  /** Like a hosted one, it grants less than was asked for without a word. Anyone may pull from `public/`. */
  private async serveTokens() {
    const { host, close } = await serve(async (incoming, response) => {
      const query = new URLSearchParams(
        incoming.method === 'POST' ? await text(incoming) : incoming.url!.split('?')[1],
      );
      this.tokenRequests.push(query);
      const given = incoming.headers.authorization ?? query.get('refresh_token');
      const user = Object.keys(RIGHTS).find((name) => [`Basic ${authOf(name)}`, `identity-${name}`].includes(given!));
      if (given && !user) return void response.writeHead(401).end();
      const access = query
        .getAll('scope')
        .flatMap((scopes) => scopes.split(' '))
        .map((scope) => {
          const [type, name, asked] = scope.split(':');
          const allowed = name.startsWith('public/') ? ['pull'] : user ? RIGHTS[user](name) : [];
          return { type, name, actions: asked.split(',').filter((action) => allowed.includes(action)) };
        });
      response.end(JSON.stringify({ [incoming.method === 'POST' ? 'access_token' : 'token']: this.sign(access) }));
    });
    this.cleanUps.unshift(close);
    return { realm: `http://${host}/token`, service: 'test', issuer: 'test', rootcertbundle: this.certificate };
  }

  private sign(access: object[]): string {
    const x5c = [new X509Certificate(this.tls.cert).raw.toString('base64')];
    const now = Math.floor(Date.now() / 1000);
    const claims = {
      iss: 'test',
      aud: 'test',
      sub: 'test',
      jti: randomUUID(),
      iat: now,
      nbf: now,
      exp: now + 600,
      access,
    };
    const signed = [{ typ: 'JWT', alg: 'RS256', x5c }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    return `${signed}.${createSign('sha256').update(signed).sign(this.tls.key, 'base64url')}`;
  }
}
