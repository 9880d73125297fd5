/** How a route checks its callers. */
export type AuthConfig = JwtConfig | ApiKeyConfig | WebhookConfig;

export interface JwtConfig {
  readonly kind: 'jwt';
  readonly issuer: string;
  readonly audience: string;
  /** A token needs them all. */
  readonly scopes?: readonly string[];
  /** A token's `sub` must be one of them. A `*` at the end of one stands for any text. */
  readonly subjects?: readonly string[];
  /** A token needs each claim, with one of its values. A boolean is written as text. */
  readonly claims?: Readonly<Record<string, readonly string[]>>;
  /** Found by OpenID Connect discovery when not set. */
  readonly jwksUrl?: string;
  /** The cookie that holds the token of a request with no bearer token. */
  readonly cookie?: string;
  /** In PEM. The only authorities that are trusted when the keys are fetched. */
  readonly certificateAuthority?: string;
  /** Takes the place of `HTTPS_PROXY` when the keys are fetched. */
  readonly proxy?: string;
}

export interface ApiKeyConfig {
  readonly kind: 'api-key';
  /** The Secret's name, which is also its folder in `AUTH_DIR`. */
  readonly secret: string;
}

export interface WebhookConfig {
  readonly kind: 'webhook';
  readonly scheme: 'github' | 'stripe' | 'slack' | 'standard';
  /** The Secret's name, which is also its folder in `AUTH_DIR`. */
  readonly secret: string;
}

export const AUTH_DIR = '/var/cdk8s-fn/auth';

/** A shorter API key or signing secret could be guessed, or was never meant as one. It lets nobody in. */
export const MIN_KEY_LENGTH = 16;

/** The key that a Secret's value stands for, as Latin-1. `echo` and editors end a file with a line break. */
export function keyIn(value: Buffer): string {
  const isText = (byte: number): boolean => ![0x20, 0x09, 0x0d, 0x0a].includes(byte);
  let end = value.length;
  while (end > 0 && !isText(value[end - 1])) end--;
  return value.toString('latin1', Math.max(0, value.findIndex(isText)), end);
}

/** The headers that carry a credential, in any scheme. */
export const CREDENTIAL_HEADERS = [
  'authorization',
  'x-api-key',
  'x-hub-signature-256',
  'stripe-signature',
  'x-slack-signature',
  'webhook-signature',
  'svix-signature',
];

/**
 * On an internal request, names a public host. The request is then matched against the routes, and gets their parameters.
 * Like any internal request it needs no credential, and has no caller.
 */
export const REPLAY_HOST_HEADER = 'x-cdk8s-fn-replay-host';
