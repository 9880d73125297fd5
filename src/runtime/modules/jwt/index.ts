import { errors, jwtVerify, type JWTVerifyGetKey, type JWTVerifyOptions, type JWTVerifyResult } from 'jose';
import { KeySet } from './key-set';
import { lackOfPermission } from './permissions';
import type { JwtConfig } from '../../../contract/auth';
import type { Denial, Guard, Verdict } from '../../server/guard';
import type { Logger } from '../../shared/handler';
import { bearerToken, NO_KEYS, unauthorized } from '../auth/denials';

/** Only asymmetric ones. With HMAC among them, a public key would serve as the shared secret. */
const ALGORITHMS = ['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => family + bits));
const CLOCK_SKEW_SECONDS = 5;
const COMPACT = /^[\w-]+\.[\w-]+\.[\w-]+$/;
const MISSING = unauthorized('This route needs a token. Send it as "Authorization: Bearer TOKEN".', 'Bearer');
const NOTICE_TYPE = /^(application\/)?(logout|secevent)\+jwt$/i;
const NOTICE = unauthorized(
  'The token is a notice, such as that of a logout. Send an access token or an ID token.',
  'Bearer error="invalid_token"',
);

/** Routes with one issuer share its keys. */
export function jwtGuards(log: Logger): (config: JwtConfig) => Guard {
  const keySets = new Map<string, KeySet>();
  return (config) => {
    const id = JSON.stringify([config.issuer, config.jwksUrl]);
    if (!keySets.has(id)) keySets.set(id, new KeySet(config.issuer, config.jwksUrl, log));
    return jwtGuard(config, keySets.get(id)!);
  };
}

function jwtGuard(config: JwtConfig, keySet: KeySet): Guard {
  const { issuer, audience } = config;
  const options: JWTVerifyOptions = {
    issuer,
    audience,
    algorithms: [...ALGORITHMS, 'EdDSA', 'Ed25519'],
    requiredClaims: ['exp'],
    clockTolerance: CLOCK_SKEW_SECONDS,
  };

  const judge = (token: JWTVerifyResult): Verdict => {
    if (isNotice(token)) return NOTICE;
    const claims = token.payload;
    return (
      lackOfPermission(config, claims) ?? { subject: typeof claims.sub === 'string' ? claims.sub : undefined, claims }
    );
  };

  return {
    readsBody: false,
    async check(headers) {
      const token = bearerToken(headers);
      if (token === undefined) return MISSING;
      if (!COMPACT.test(token)) return invalid(undefined);
      const keys = await keySet.current();
      if (!keys) return NO_KEYS;
      try {
        const verified = await verify(token, keys, options).catch(async (error) => {
          if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
          return verify(token, (await keySet.afterUnknownKey()) ?? keys, options);
        });
        return judge(verified);
      } catch (error) {
        return invalid(error);
      }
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
  const message =
    error instanceof errors.JWTExpired
      ? 'The token has expired.'
      : isAboutClaim(error)
        ? `The token's "${error.claim}" is missing or wrong.`
        : "The token is not a JWT that one of the issuer's keys has signed.";
  return unauthorized(message, 'Bearer error="invalid_token"');
}
