import { createHash } from 'node:crypto';
import { Authenticator } from './authenticator';
import { Login } from './credentials';
import { checkedUrl, chunksOf, describeAnswer, Http, isLocal, readBody, Request, Response, Transient } from './http';
import { DOCKER_HUB, Reference } from './reference';
import { RunnerError } from '../../kube/errors';
import { MIB } from '../../kube/manifests/limits';
import { Blob, Descriptor, DIGEST, digestOf, FAMILIES } from '../oci';

export type Access = 'pull' | 'push';

/** Without all four, a registry answers 404 for an index, or picks one platform of it. */
const ACCEPT = {
  accept: Object.values(FAMILIES)
    .flatMap(({ index, manifest }) => [index, manifest])
    .join(', '),
};
const MAX_DOCUMENT_BYTES = 8 * MIB;
const MAX_TAG_PAGES = 20;

/** One repository of a registry, spoken to by the OCI distribution specification. */
export class Repository {
  public readonly name: string;
  public readonly host: string;
  public readonly path: string;

  private readonly auth: Authenticator;
  /** The statuses which say that a manifest or a blob is not there. */
  private readonly absent: readonly number[];
  private root: URL;
  private firstContact?: Promise<unknown>;

  public constructor(
    private readonly http: Http,
    { host, path }: Reference,
    access: Access,
    findLogin: () => Promise<Login | undefined>,
  ) {
    this.name = `${host}/${path}`;
    this.host = host;
    this.path = path;
    const server = host === DOCKER_HUB ? `registry-1.${DOCKER_HUB}` : host;
    if (!URL.canParse(`https://${server}`)) throw new RunnerError('input', `${host} is not the address of a registry.`);
    this.root = new URL(`${isLocal(new URL(`https://${server}`).hostname) ? 'http' : 'https'}://${server}/v2/${path}/`);
    // Artifactory answers 403 for what it lacks. A login that truly may not push is refused at the first upload.
    this.absent = access === 'push' ? [403, 404] : [404];
    const [purpose, actions] = access === 'push' ? ['push to', 'pull,push'] : ['pull from', 'pull'];
    this.auth = new Authenticator(
      http,
      { host, findLogin },
      `${purpose} ${this.name}`,
      `repository:${path}:${actions}`,
    );
  }

  public hasTag(tag: string): Promise<boolean> {
    return this.has(`manifests/${tag}`);
  }

  public hasManifest(digest: string): Promise<boolean> {
    return this.has(`manifests/${this.checked(digest)}`);
  }

  public hasBlob({ digest }: Descriptor): Promise<boolean> {
    return this.has(`blobs/${this.checked(digest)}`);
  }

  /** Gives nothing if there is no such tag or digest. */
  public getManifest(version: string): Promise<{ content: Buffer; digest: string } | undefined> {
    const pinned = version.includes(':') ? this.checked(version) : undefined;
    return this.http.retrying(async () => {
      const response = await this.call('GET', `manifests/${version}`, [200, ...this.absent], { headers: ACCEPT });
      const content = await readBody(response, MAX_DOCUMENT_BYTES);
      if (response.status !== 200) return undefined;
      const digest = digestOf(content);
      this.verify(digest, pinned ?? claimedDigest(response));
      return { content, digest };
    });
  }

  /** For a blob that is a document, such as a config. */
  public getBlob({ digest }: Descriptor): Promise<Buffer> {
    return this.http.retrying(async () => {
      const content = await readBody(
        await this.call('GET', `blobs/${this.checked(digest)}`, [200]),
        MAX_DOCUMENT_BYTES,
      );
      this.verify(digestOf(content), digest);
      return content;
    });
  }

  /** The last piece is held back until the whole is verified, so a wrong blob is never handed over complete. */
  public async *streamBlob({ digest, size }: Descriptor): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    let held: Buffer | undefined;
    let received = 0;
    for await (const chunk of chunksOf(await this.call('GET', `blobs/${this.checked(digest)}`, [200]))) {
      if (held) yield held;
      hash.update((held = chunk));
      if ((received += chunk.length) > size) break;
    }
    this.verify(`sha256:${hash.digest('hex')}`, digest);
    if (held) yield held;
  }

  /** The first tag that fits. Registries may refuse to list, and then there is none. */
  public async findTag(fits: (tag: string) => boolean): Promise<string | undefined> {
    let next: string | undefined = 'tags/list?n=1000';
    for (let page = 0; next !== undefined && page < MAX_TAG_PAGES; page++) {
      const response: Response = await this.call('GET', next, [200]);
      const { tags } = JSON.parse((await readBody(response, MAX_DOCUMENT_BYTES)).toString()) as { tags?: string[] };
      const found = tags?.find((tag) => /^[\w.-]+$/.test(tag) && fits(tag));
      if (found !== undefined) return found;
      next = /<([^>]+)>;\s*rel="?next/.exec(String(response.message.headers.link))?.[1];
    }
    return undefined;
  }

  /**
   * Sends the blob whole, as containerd does: GHCR and Artifact Registry refuse chunks.
   * @param source A repository of this registry that has the blob, so that nothing need be sent.
   */
  public putBlob(blob: Blob, source?: Repository): Promise<void> {
    return this.http.retrying(async () => {
      const started =
        (source && (await this.mount(blob, source))) ?? (await this.call('POST', 'blobs/uploads/', [202]));
      started.message.resume();
      if (started.status === 201) return;
      const url = checkedUrl(started.message.headers.location ?? '', started.url);
      // What the query already holds may be signed, so it is not encoded again.
      url.search += `${url.search ? '&' : ''}digest=${blob.digest}`;
      const headers = { 'content-type': 'application/octet-stream', 'content-length': blob.size };
      const stored = await this.call('PUT', url.href, [201], { headers, body: () => blob.read() });
      stored.message.resume();
      this.verify(claimedDigest(stored) ?? blob.digest, blob.digest);
    });
  }

  public putManifest(version: string, mediaType: string, body: Buffer): Promise<void> {
    return this.http.retrying(async () => {
      const stored = await this.call('PUT', `manifests/${version}`, [201], {
        headers: { 'content-type': mediaType },
        body,
      });
      stored.message.resume();
      this.verify(claimedDigest(stored) ?? digestOf(body), digestOf(body));
    });
  }

  private has(path: string): Promise<boolean> {
    return this.http.retrying(async () => {
      const { status, message } = await this.call('HEAD', path, [200, ...this.absent], { headers: ACCEPT });
      message.resume();
      return status === 200;
    });
  }

  /** Gives nothing if the registry refuses. One that merely declines answers 202, and has then begun an upload. */
  private async mount({ digest }: Descriptor, source: Repository): Promise<Response | undefined> {
    if (!(await this.auth.widen(`repository:${source.path}:pull`))) return undefined;
    const query = new URLSearchParams({ mount: digest, from: source.path });
    return this.call('POST', `blobs/uploads/?${query}`, [201, 202]).catch(() => undefined);
  }

  /** One try. The first goes alone, so that the rest know the scheme and have a token. */
  private async call(
    method: Request['method'],
    path: string,
    expected: readonly number[],
    rest: Pick<Request, 'headers' | 'body'> = {},
  ): Promise<Response> {
    const send = (): Promise<Response> => this.send({ method, url: checkedUrl(path, this.root), ...rest });
    let response: Response;
    if (this.firstContact === undefined) {
      const first = this.findingScheme(send);
      this.firstContact = first.catch(() => (this.firstContact = undefined));
      response = await first;
    } else {
      await this.firstContact;
      response = await send();
    }
    if (expected.includes(response.status)) return response;

    const answer = await describeAnswer(response);
    if ([401, 403].includes(response.status) && response.url.origin === this.root.origin) {
      throw this.auth.refusal(answer);
    }
    if (response.status === 404 && method === 'POST') {
      throw new RunnerError(
        'registry',
        `The repository ${this.name} does not exist (${answer}). Create it, or correct \`imageRepository\`.`,
      );
    }
    const message = `${response.url.host} answered ${answer} to ${method} ${response.url.pathname}.`;
    // docker-registry says so while another run writes the same content, and after it has lost an upload.
    const mayPass = method === 'PUT' && /DIGEST_INVALID|BLOB_UNKNOWN|UPLOAD_(UNKNOWN|INVALID)/.test(answer);
    throw mayPass ? new Transient(message) : new RunnerError('registry', message);
  }

  /** A registry on this machine is asked over HTTP first. One that wants TLS answers 400, or hangs up. */
  private async findingScheme(send: () => Promise<Response>): Promise<Response> {
    const plain = this.root;
    if (plain.protocol === 'https:') return send();
    const response = await send().catch((error: unknown) => {
      if (error instanceof Transient && /^(ECONNRESET|HPE_)/.test(error.details.code ?? '')) return error;
      throw error;
    });
    if (!(response instanceof Transient) && response.status !== 400) return response;
    this.root = new URL(plain.href.replace('http:', 'https:'));
    try {
      return await send();
    } catch (error) {
      if (!/does not speak HTTPS/.test(String(error)) && !(error instanceof Transient)) throw error;
      this.root = plain;
      if (response instanceof Transient) throw response;
      return response;
    }
  }

  private async send(request: Request): Promise<Response> {
    // An upload may be directed to another host, which gets no credentials and may ask for none.
    if (request.url.origin !== this.root.origin) return this.http.send(request);
    const { header } = this.auth;
    const response = await this.http.send({ ...request, authorization: header });
    if (response.status !== 401 || response.url.origin !== this.root.origin) return response;
    response.message.resume();
    await this.auth.answer(response, header);
    return this.http.send({ ...request, authorization: this.auth.header });
  }

  private checked(digest: string): string {
    if (DIGEST.test(digest)) return digest;
    throw new RunnerError('registry', `${JSON.stringify(digest)}, in ${this.name}, is not a SHA-256 digest.`);
  }

  private verify(actual: string, expected: string = actual): void {
    if (actual === expected) return;
    throw new RunnerError(
      'registry',
      `${this.name} has content with the digest ${actual} in place of ${expected}. The registry, or a proxy, has damaged it.`,
    );
  }
}

function claimedDigest({ message }: Response): string | undefined {
  return DIGEST.exec(String(message.headers['docker-content-digest']))?.[0];
}
