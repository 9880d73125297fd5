import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import { ConnectionOptions, createSecureContext } from 'node:tls';
import { ExecCredential, runExecPlugin } from './exec-plugin';
import type { Context, UserEntry } from './kubeconfig';
import { idTokenOf } from './oidc';
import { identityCheck } from './proxy';
import { trusting } from './trust';
import { RunnerError, messageOf } from '../errors';
import { decode } from '../manifests/encoding';

export interface Credential {
  readonly tls: Pick<ConnectionOptions, 'secureContext' | 'servername' | 'rejectUnauthorized' | 'checkServerIdentity'>;
  /** A connection that was opened with another certificate would go on acting as that one. */
  readonly certificate: string;
  readonly headers: OutgoingHttpHeaders;
  readonly expiresAt: number;
}

/** Token files and certificates are rotated on disk. */
const REREAD_MS = 60_000;

/** The credential of a context. All requests share one, so a plugin runs once until it expires or is rejected. */
export class Credentials {
  private pending?: Promise<Credential>;
  private current?: Credential;

  public constructor(
    private readonly context: Context,
    private readonly host: string,
  ) {}

  public get(): Promise<Credential> {
    if (this.current && this.current.expiresAt <= Date.now()) this.reject(this.current);
    this.pending ??= this.load().then(
      (credential) => (this.current = credential),
      (error: unknown) => {
        this.pending = undefined;
        if (error instanceof RunnerError) throw error;
        throw new RunnerError(
          'kubeconfig',
          `Cannot load the credentials of the context "${this.context.name}": ${messageOf(error)}`,
        );
      },
    );
    return this.pending;
  }

  /** Forgets a credential, unless another request has already done so. */
  public reject(credential: Credential): void {
    if (this.current === credential) this.current = this.pending = undefined;
  }

  private async load(): Promise<Credential> {
    const { exec, tokenFile, ...user } = this.context.user;
    const isOidc = user['auth-provider']?.name === 'oidc';
    const token = tokenFile ? decode(await readFile(tokenFile), tokenFile).trim() : user.token;
    const { ca, cert, key, servername, rejectUnauthorized, auth, headers } = await this.staticOptions({
      ...user,
      token,
      ...(isOidc && { 'auth-provider': undefined }),
    });
    let issued: ExecCredential | undefined;
    if (exec && !token) issued = await runExecPlugin(exec, this.context.cluster, ca as Buffer | undefined);
    else if (isOidc && !token) issued = await idTokenOf(this.context.userName, this.context.userFile!);
    const identity = { cert: issued?.clientCertificateData ?? cert, key: issued?.clientKeyData ?? key };
    return {
      tls: {
        secureContext: createSecureContext({ ...trusting(ca), ...identity }),
        rejectUnauthorized: rejectUnauthorized ?? true,
        ...identityCheck(servername || this.host),
        // TLS has no server name that is an address.
        ...(servername && !isIP(servername) && { servername }),
      },
      certificate: String(identity.cert ?? ''),
      headers: {
        ...(auth && { Authorization: `Basic ${Buffer.from(auth).toString('base64')}` }),
        ...(headers as OutgoingHttpHeaders),
        ...(issued?.token && { Authorization: `Bearer ${issued.token}` }),
        ...impersonationHeaders(user),
      },
      expiresAt: issued ? Date.parse(issued.expirationTimestamp ?? '') || Infinity : Date.now() + REREAD_MS,
    };
  }

  /** Certificates, tokens, passwords and auth providers, as client-node reads them. */
  private async staticOptions(user: UserEntry): Promise<RequestOptions> {
    const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
    const config = new KubeConfig();
    // It also builds an agent, which goes unused, and which it refuses to build for plain HTTP.
    const cluster = { ...this.context.cluster, server: 'https://unused', 'proxy-url': undefined };
    config.loadFromString(
      JSON.stringify({
        'current-context': 'selected',
        contexts: [{ name: 'selected', context: { cluster: 'selected', user: 'selected' } }],
        clusters: [{ name: 'selected', cluster }],
        users: [{ name: 'selected', user }],
      }),
    );
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    return options;
  }
}

/** client-node sends `as` alone. */
function impersonationHeaders(user: UserEntry): OutgoingHttpHeaders {
  const extra = Object.entries(user['as-user-extra'] ?? {}).map(([key, values]) => [
    `Impersonate-Extra-${encodeURIComponent(key)}`,
    values,
  ]);
  return {
    ...(user['as-uid'] && { 'Impersonate-Uid': user['as-uid'] }),
    ...(user['as-groups'] && { 'Impersonate-Group': user['as-groups'] }),
    ...Object.fromEntries(extra),
  };
}
