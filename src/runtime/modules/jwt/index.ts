import { errors, jwtVerify, type JWTVerifyGetKey, type JWTVerifyOptions, type JWTVerifyResult } from 'jose';
import { cookieToken } from './cookie';
import { KeySet } from './key-set';
import { lackOfPermission } from './permissions';
import { WaitingRoom } from './waiting-room';
import type { JwtConfig } from '../../../contract/auth';
import type { RouteConfig } from '../../../contract/runtime-config';
import type { Denial, Guard, Verdict } from '../../server/guard';
import type { Logger } from '../../shared/handler';
import { bearerToken, INVALID_TOKEN, NO_KEYS, unauthorized } from '../auth/denials';

/** Only asymmetric ones. With HMAC among them, a public key would serve as the shared secret. */
const ALGORITHMS = ['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => family + bits));
const CLOCK_SKEW_SECONDS = 5;
const COMPACT = /^[\w-]+\.[\w-]+\.[\w-]+$/;
const FETCHING: Denial = {
  status: 503,
  message: "The token's key is not known, and the issuer's keys are being fetched. Try again shortly.",
  headers: [['retry-after', '1']],
};
const NOTICE_TYPE = /^(application\/)?(logout|secevent)\+jwt$/i;
const NOTICE = unauthorized(
  'The token is a notice, such as that of a logout. Send an access token or an ID token.',
  INVALID_TOKEN,
);

/** Routes with one issuer share its keys. */
export function jwtGuards(log: Logger, maxConcurrency?: number): (config: JwtConfig, route: RouteConfig) => Guard {
  const keySets = new Map<string, KeySet>();
  const room = new WaitingRoom(maxConcurrency);
  return (config, route) => {
    const id = JSON.stringify([config.issuer, config.jwksUrl, config.certificateAuthority, config.proxy]);
    if (!keySets.has(id)) keySets.set(id, new KeySet(config, room, log));
    return jwtGuard(config, route, keySets.get(id)!);
  };
}

function jwtGuard(config: JwtConfig, route: RouteConfig, keySet: KeySet): Guard {
  const { issuer, audience, cookie } = config;
  const orCookie = cookie === undefined ? '' : `, or in the cookie ${cookie}`;
  const missing = unauthorized(
    `This route needs a token. Send it as "Authorization: Bearer TOKEN"${orCookie}.`,
    'Bearer',
  );
  const options: JWTVerifyOptions = {
    issuer,
    algorithms: [...ALGORITHMS, 'EdDSA', 'Ed25519'],
    requiredClaims: ['exp'],
    clockTolerance: CLOCK_SKEW_SECONDS,
  };

  const judge = (token: JWTVerifyResult): Verdict => {
    const claims = token.payload;
    // Cognito's access tokens have no `aud`, and name their client instead.
    const audiences = 'aud' in claims ? [claims.aud].flat() : [claims.client_id];
    if (!audiences.includes(audience)) return wrongClaim('aud');
    if (isNotice(token)) return NOTICE;
    return (
      lackOfPermission(config, claims) ?? { subject: typeof claims.sub === 'string' ? claims.sub : undefined, claims }
    );
  };

  return {
    readsBody: false,
    async check(headers) {
      const token = bearerToken(headers) ?? (cookie === undefined ? undefined : cookieToken(cookie, route, headers));
      if (typeof token !== 'string') return token ?? missing;
      if (!COMPACT.test(token)) return invalid(undefined);
      const keys = await keySet.current();
      if (!keys) return NO_KEYS;
      try {
        return judge(await verify(token, keys, options));
      } catch (error) {
        if (!(error instanceof errors.JWKSNoMatchingKey)) return invalid(error);
      }
      if (!(await keySet.refreshForUnknownKey())) return FETCHING;
      return verify(token, keySet.keys ?? keys, options).then(judge, invalid);
    },
  };
}

/** A token that names no key may match several. */
async function verify(token: string, keys: JWTVerifyGetKey, options: JWTVerifyOptions): Promise<JWTVerifyResult> {
  try {
    return await jwtVerify(token, keys, options);
  } catch (error) {
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
    for await (const key of error) {
      try {
        return await jwtVerify(token, key, options);
      } catch (failure) {
        if (isAboutClaim(failure)) throw failure;
      }
    }
    throw error;
  }
}

/** An issuer signs its notices, such as that of a logout, with the same keys and for the same audience (RFC 8417). */
function isNotice({ payload: { events }, protectedHeader: { typ } }: JWTVerifyResult): boolean {
  const namesEvents = typeof events === 'object' && events !== null && !Array.isArray(events);
  return (
    (namesEvents && Object.keys(events).some((name) => name.includes(':'))) ||
    (typeof typ === 'string' && NOTICE_TYPE.test(typ))
  );
}

function isAboutClaim(error: unknown): error is errors.JWTExpired | errors.JWTClaimValidationFailed {
  return error instanceof errors.JWTExpired || error instanceof errors.JWTClaimValidationFailed;
}

function invalid(error: unknown): Denial {
  if (error instanceof errors.JWTExpired) return unauthorized('The token has expired.', INVALID_TOKEN);
  if (isAboutClaim(error)) return wrongClaim(error.claim);
  return unauthorized("The token is not a JWT that one of the issuer's keys has signed.", INVALID_TOKEN);
}

function wrongClaim(claim: string): Denial {
  return unauthorized(`The token's "${claim}" is missing or wrong.`, INVALID_TOKEN);
}
