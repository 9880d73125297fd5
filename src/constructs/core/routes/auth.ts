import { X509Certificate } from 'node:crypto';
import { ISecret } from 'cdk8s-plus-27';
import { checkSharedIssuer } from './shared-issuers';
import { AuthConfig, JwtConfig } from '../../../contract/auth';
import { Checker, show } from '../checks/checker';
import { checkOptions } from '../checks/options';
import { localName } from '../objects/references';

/**
 * Options for `Auth.jwt`.
 */
export interface JwtOptions {
  /**
   * The exact value that a token's `iss` must have.
   *
   * The signing keys are found through `/.well-known/openid-configuration` at this address.
   */
  readonly issuer: string;

  /**
   * The value that a token's `aud` must be, or must have in its list.
   *
   * A token with no `aud`, such as an access token of Cognito, must have it as its `client_id`.
   */
  readonly audience: string;

  /**
   * The scopes that a token must have in its `scope` or `scp`. A token that lacks any of them gets 403.
   *
   * @default - none
   */
  readonly scopes?: string[];

  /**
   * The values of `sub` that may call. Any other token gets 403.
   *
   * A `*` after a final `:` or `/` stands for any text, as in `repo:acme/shop:*`.
   *
   * @default - any subject. An issuer that anyone can use, such as GitHub Actions or Google, needs this or `claims`.
   */
  readonly subjects?: string[];

  /**
   * The claims that a token must have, each with its value or a list of allowed values. Any other token gets 403.
   *
   * A claim that is a list, such as `roles`, must have one allowed value.
   *
   * @default - none
   */
  readonly claims?: Record<string, string | boolean | string[]>;

  /**
   * The address of the issuer's JSON Web Key Set.
   *
   * @default - found by OpenID Connect discovery
   */
  readonly jwksUrl?: string;

  /**
   * The name of a cookie that may hold the token, for a browser that cannot set a header, as with `EventSource`.
   *
   * A request that another origin has caused gets 403, unless the route's `cors` lists that origin, with `credentials`.
   *
   * @default - only the header `Authorization` is read
   */
  readonly cookie?: string;

  /**
   * The certificates, in PEM, of the private authority that signed the issuer's HTTPS certificate.
   *
   * No other authority is then trusted for the issuer's keys.
   *
   * @default - the authorities that the runtime trusts
   */
  readonly certificateAuthority?: string;

  /**
   * The HTTP proxy through which the issuer's keys are fetched over HTTPS, such as `http://proxy.infra:3128`.
   *
   * @default - as `HTTPS_PROXY` and `NO_PROXY` in the function's `env` say
   */
  readonly proxy?: string;
}

/**
 * How the sender of a webhook signs it.
 */
export enum WebhookScheme {
  /**
   * GitHub's `X-Hub-Signature-256`. It signs no time, so a captured request can be sent again.
   */
  GITHUB = 'github',

  /**
   * Stripe's `Stripe-Signature`.
   */
  STRIPE = 'stripe',

  /**
   * Slack's `X-Slack-Signature`.
   */
  SLACK = 'slack',

  /**
   * Standard Webhooks' `webhook-signature`, or Svix's `svix-signature`.
   *
   * @see https://www.standardwebhooks.com
   */
  STANDARD = 'standard',
}

type Binder = (check: Checker, namespace: string | undefined) => AuthConfig | undefined;

const SCOPE = /^[!#-[\]-~]+$/;
const COOKIE_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const SUBJECT = /^[^*]+([:/]\*)?$/;
/** Names that no public DNS answers for, so that plain HTTP stays on the machine or in the cluster. */
const PRIVATE_HOST = /^([^.]+|127(\.\d+){3}|.+\.(svc|local|localhost))$/;

/**
 * Decides who may call an HTTP route.
 *
 * The function's runtime checks each request. A refused request never reaches the handler.
 *
 * @see /docs/auth.md
 * @example
 * const auth = Auth.jwt({ issuer: 'https://login.example.com', audience: 'shop', scopes: ['orders:write'] });
 * const tlsSecret = kplus.Secret.fromSecretName(chart, 'certificate', 'shop-tls');
 * new Trigger(chart, 'buy', { source: Source.http({ host: 'shop.example.com', auth, tlsSecret }), target: checkout });
 */
export class Auth {
  /**
   * Requires a token (JWT) that an identity provider has signed.
   */
  public static jwt(options: JwtOptions): Auth {
    return new Auth((check) => bindJwt(check, options));
  }

  /**
   * Requires an API key, in the header `x-api-key` or as a bearer token.
   *
   * Each key of the Secret names one caller, and its value is that caller's API key.
   */
  public static apiKey(secret: ISecret): Auth {
    return new Auth((check, namespace) => ({ kind: 'api-key', secret: localName(check, 'auth', secret, namespace) }));
  }

  /**
   * Requires a webhook signature of the body. Each value of the Secret is an accepted signing secret.
   */
  public static webhook(scheme: WebhookScheme, secret: ISecret): Auth {
    return new Auth((check, namespace) => {
      check.oneOf('auth.scheme', scheme ?? '', WebhookScheme, 'WebhookScheme');
      return { kind: 'webhook', scheme, secret: localName(check, 'auth', secret, namespace) };
    });
  }

  /**
   * Leaves a route open on purpose. A route needs this if it reaches paths that another route of its function guards.
   */
  public static none(): Auth {
    return new Auth(() => undefined);
  }

  private constructor(private readonly binder: Binder) {}

  /** @internal */
  public _bind(check: Checker, namespace: string | undefined): AuthConfig | undefined {
    return this.binder(check, namespace);
  }
}

function bindJwt(check: Checker, options: JwtOptions): AuthConfig {
  const given = checkOptions(check, 'JwtOptions', options);
  const { issuer, audience, scopes, subjects, claims, jwksUrl, cookie, certificateAuthority, proxy } = given;
  if (cookie !== undefined && !COOKIE_NAME.test(cookie)) {
    // The value is not shown, as it may be a whole cookie.
    check.fail('`auth.cookie` must be only the name of a cookie, such as "__Host-session".');
  }
  check.matches('auth.audience', audience, /^\S+$/, 'the "aud" of the tokens, with no spaces');
  if (jwksUrl !== undefined) checkKeySource(check, 'auth.jwksUrl', jwksUrl);
  if (
    check.matches('auth.issuer', issuer, /^\S+$/, 'the "iss" of the tokens, with no spaces') &&
    jwksUrl === undefined
  ) {
    checkKeySource(check, 'auth.issuer', issuer);
  }
  for (const scope of scopes ?? []) check.matches('auth.scopes', scope, SCOPE, 'one scope, with no spaces or quotes');
  const config: JwtConfig = {
    kind: 'jwt',
    issuer,
    audience,
    scopes: scopes?.length ? [...scopes] : undefined,
    subjects: subjects && checkSubjects(check, subjects),
    claims: claims && checkClaims(check, claims),
    jwksUrl,
    cookie,
    certificateAuthority: certificateAuthority === undefined ? undefined : checkAuthority(check, certificateAuthority),
    proxy: proxy === undefined ? undefined : checkProxy(check, proxy),
  };
  checkSharedIssuer(check, config);
  return config;
}

function checkSubjects(check: Checker, subjects: string[]): string[] {
  const expected = 'a token\'s "sub". It may end in ":*" or "/*", and has no other "*"';
  return check
    .nonEmpty('auth.subjects', subjects, 'subject, or be left out')
    .filter((subject) => check.matches('auth.subjects', subject, SUBJECT, expected));
}

function checkClaims(check: Checker, claims: NonNullable<JwtOptions['claims']>): JwtConfig['claims'] {
  const entries = Object.entries(claims).map(([name, given]): [string, string[]] => {
    const prop = `auth.claims.${name}`;
    const values = check
      .nonEmpty(prop, Array.isArray(given) ? given : [given], 'value')
      .map((value) => (typeof value === 'boolean' ? String(value) : check.knownNow(prop, value)));
    values.forEach((value) => check.matches(prop, value, /./, 'some text, true or false'));
    return [name, values];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Gives only the certificates, so that a private key in the same file stays out of the manifests. */
function checkAuthority(check: Checker, pem: string): string | undefined {
  try {
    const certificates = pem.match(CERTIFICATE)?.map((text) => new X509Certificate(text).toString());
    if (certificates) return certificates.join('');
  } catch {
    // Reported below.
  }
  check.fail(
    '`auth.certificateAuthority` must be the text of certificates in PEM, as from readFileSync("ca.crt", "utf8").',
  );
  return undefined;
}

function checkProxy(check: Checker, address: string): string | undefined {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (String(address).includes('@')) {
    check.fail(
      '`auth.proxy` has a user or a password, which would be in the manifests. ' +
        'Give the function HTTPS_PROXY from a Secret instead.',
    );
  } else if (url?.protocol !== 'http:') {
    check.fail(`\`auth.proxy\` is ${show(address)}, but must be an address such as "http://proxy.infra:3128".`);
  }
  return url?.origin;
}

/** Whoever can change the keys on their way can sign any token. */
function checkKeySource(check: Checker, prop: string, address: string): void {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.username || url?.password) {
    check.fail(`\`${prop}\` has a user or a password, which would be in the manifests. Keys are public: remove it.`);
  } else if (url?.protocol !== 'https:' && !(url?.protocol === 'http:' && PRIVATE_HOST.test(url.hostname))) {
    check.fail(
      `\`${prop}\` is ${show(address)}, but keys are fetched from it, so it must be an https:// address. ` +
        'Plain http:// is for localhost and for a Service, as in "http://keycloak.auth.svc:8080".',
    );
  }
}
