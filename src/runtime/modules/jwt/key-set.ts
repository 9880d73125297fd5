import { createLocalJWKSet, type JWK, type JWTVerifyGetKey } from 'jose';
import { getJson } from './download';
import type { WaitingRoom } from './waiting-room';
import type { JwtConfig } from '../../../contract/auth';
import type { Logger } from '../../shared/handler';

const REFRESH_MS = 5 * 60_000;
/** How long keys outlast an issuer that is down. */
const MAX_AGE_MS = 60 * 60_000;
const RETRY_MS = 1000;
/** Anyone can send a token with an unknown key, and must not be able to flood the issuer that way. */
const UNKNOWN_KEY_MS = 5000;

/** An issuer's public keys, fetched when first needed and kept fresh. */
export class KeySet {
  public keys?: JWTVerifyGetKey;
  private isFailing = false;
  private fetchedAt = -Infinity;
  private triedAt = -Infinity;
  private unknownKeyAt = -Infinity;
  private fetching?: Promise<void>;

  constructor(
    private readonly config: JwtConfig,
    private readonly room: WaitingRoom,
    private readonly log: Logger,
  ) {}

  /** Nothing if the keys cannot be had. */
  public async current(): Promise<JWTVerifyGetKey | undefined> {
    const now = performance.now();
    if (now - this.fetchedAt > MAX_AGE_MS) this.keys = undefined;
    const isDue = !this.keys || now - this.fetchedAt > REFRESH_MS;
    if (isDue && now - this.triedAt > RETRY_MS) this.refresh();
    // A new pod's first calls all wait. Calls for an issuer that is down must not crowd out other routes.
    if (!this.keys) await (this.isFailing ? this.room.waitFor(this.fetching) : this.fetching);
    return this.keys;
  }

  /** The issuer may have begun to sign with a new key. False if the call cannot wait to learn that. */
  public refreshForUnknownKey(): Promise<boolean> {
    if (performance.now() - this.unknownKeyAt > UNKNOWN_KEY_MS) {
      this.unknownKeyAt = performance.now();
      this.refresh();
    }
    return this.room.waitFor(this.fetching);
  }

  private refresh(): void {
    this.fetching ??= this.fetchKeys()
      .catch((error: Error) => {
        this.isFailing = true;
        this.log.error("The issuer's keys could not be fetched", { issuer: this.config.issuer, reason: error.message });
      })
      .finally(() => {
        this.triedAt = performance.now();
        this.fetching = undefined;
      });
  }

  private async fetchKeys(): Promise<void> {
    const url = this.config.jwksUrl ?? (await this.discover());
    const { keys } = await getJson(url, this.config);
    if (!Array.isArray(keys)) throw new Error(`${url} is not a JSON Web Key Set`);
    const usable = keys.flatMap(forVerifying);
    // An issuer that has withdrawn every key is believed.
    this.keys = usable.length > 0 ? createLocalJWKSet({ keys: usable }) : undefined;
    if (!this.keys) throw new Error(`${url} has no keys`);
    this.fetchedAt = performance.now();
    this.isFailing = false;
  }

  private async discover(): Promise<string> {
    const url = `${this.config.issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
    const { issuer, jwks_uri: keysUrl } = await getJson(url, this.config);
    if (issuer !== this.config.issuer) throw new Error(`${url} is for the issuer ${JSON.stringify(issuer)}`);
    const schemes = url.startsWith('http:') ? /^https?:\/\// : /^https:\/\//;
    if (typeof keysUrl !== 'string' || !schemes.test(keysUrl)) throw new Error(`${url} has no https jwks_uri`);
    return keysUrl;
  }
}

/** Web Crypto refuses a public key whose `key_ops` also has "sign", which some issuers publish. */
function forVerifying(entry: unknown): JWK[] {
  if (typeof entry !== 'object' || entry === null || Array.isArray(entry)) return [];
  const { key_ops: operations, ...key } = entry as JWK;
  return Array.isArray(operations) && !operations.includes('verify') ? [] : [key];
}
