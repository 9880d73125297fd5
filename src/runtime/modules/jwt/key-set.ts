import { createLocalJWKSet, type JSONWebKeySet, type JWTVerifyGetKey } from 'jose';
import type { Logger } from '../../shared/handler';

const REFRESH_MS = 5 * 60_000;
/** How long keys outlast an issuer that is down. */
const MAX_AGE_MS = 60 * 60_000;
const RETRY_MS = 1000;
/** Anyone can send a token with an unknown key, and must not be able to flood the issuer that way. */
const UNKNOWN_KEY_MS = 5000;
const TIMEOUT_MS = 5000;
const MAX_BYTES = 1024 * 1024;

/** An issuer's public keys, fetched when first needed and kept fresh. */
export class KeySet {
  private keys?: JWTVerifyGetKey;
  private fetchedAt = -Infinity;
  private triedAt = -Infinity;
  private unknownKeyAt = -Infinity;
  private fetching?: Promise<void>;

  constructor(
    private readonly issuer: string,
    private readonly jwksUrl: string | undefined,
    private readonly log: Logger,
  ) {}

  /** Nothing if the keys cannot be had. */
  public async current(): Promise<JWTVerifyGetKey | undefined> {
    const now = performance.now();
    if (now - this.fetchedAt > MAX_AGE_MS) this.keys = undefined;
    const isDue = !this.keys || now - this.fetchedAt > REFRESH_MS;
    if (isDue && now - this.triedAt > RETRY_MS) this.refresh();
    if (!this.keys) await this.fetching;
    return this.keys;
  }

  /** The issuer may have begun to sign with a new key. */
  public async afterUnknownKey(): Promise<JWTVerifyGetKey | undefined> {
    if (performance.now() - this.unknownKeyAt > UNKNOWN_KEY_MS) {
      this.unknownKeyAt = performance.now();
      this.refresh();
    }
    await this.fetching;
    return this.keys;
  }

  private refresh(): void {
    this.fetching ??= this.fetchKeys()
      .catch((error: Error) => {
        const reason = (error.cause as Error | undefined)?.message || error.message;
        this.log.error("The issuer's keys could not be fetched", { issuer: this.issuer, reason });
      })
      .finally(() => {
        this.triedAt = performance.now();
        this.fetching = undefined;
      });
  }

  private async fetchKeys(): Promise<void> {
    const url = this.jwksUrl ?? (await this.discover());
    const { keys } = (await getJson(url)) as Partial<JSONWebKeySet>;
    if (!Array.isArray(keys)) throw new Error(`${url} is not a JSON Web Key Set`);
    // An issuer that has withdrawn every key is believed.
    this.keys = keys.length > 0 ? createLocalJWKSet({ keys }) : undefined;
    if (!this.keys) throw new Error(`${url} has no keys`);
    this.fetchedAt = performance.now();
  }

  private async discover(): Promise<string> {
    const url = `${this.issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
    const { issuer, jwks_uri: keysUrl } = await getJson(url);
    if (issuer !== this.issuer) throw new Error(`${url} is for the issuer ${JSON.stringify(issuer)}`);
    const schemes = url.startsWith('http:') ? /^https?:\/\// : /^https:\/\//;
    if (typeof keysUrl !== 'string' || !schemes.test(keysUrl)) throw new Error(`${url} has no https jwks_uri`);
    return keysUrl;
  }
}

async function getJson(url: string): Promise<Record<string, unknown>> {
  const response = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status !== 200) {
    await response.body?.cancel();
    throw new Error(`${url} answered ${response.status}`);
  }
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of response.body ?? []) {
    if ((size += piece.length) > MAX_BYTES) throw new Error(`${url} is larger than ${MAX_BYTES} bytes`);
    pieces.push(piece);
  }
  return Object(JSON.parse(Buffer.concat(pieces).toString()));
}
