import { hash } from 'node:crypto';
import { bearerToken, INVALID_TOKEN, NO_KEYS, unauthorized } from './denials';
import { type SecretSource, SecretValues } from './secret-values';
import type { ApiKeyConfig } from '../../../contract/auth';
import type { Guard } from '../../server/guard';

const MISSING = unauthorized('This route needs an API key. Send it in x-api-key, or as a bearer token.', 'Bearer');
const WRONG = unauthorized('The API key is not valid.', INVALID_TOKEN);

/** Keys are looked up by their digests, so the time that this takes says nothing about a key. */
export function apiKeyGuard({ secret }: ApiKeyConfig, source: SecretSource): Guard {
  const values = new SecretValues(secret, source, (caller, key) => [digestOf(key), caller]);
  // The digests of keys that were accepted, which saves hashing on each call. Only a Map's seeded hash meets a guess.
  const digests = new Map<string, string>();
  return {
    readsBody: false,
    check(headers) {
      const callers = values.current();
      if (callers.size === 0) return NO_KEYS;
      const key = headers['x-api-key'] || bearerToken(headers);
      if (!key) return MISSING;
      const known = digests.get(key);
      const digest = known ?? digestOf(key);
      const subject = callers.get(digest);
      if (subject === undefined) return WRONG;
      if (known === undefined) {
        if (digests.size >= callers.size) digests.clear();
        digests.set(key, digest);
      }
      return { subject, claims: {} };
    },
  };
}

function digestOf(key: string): string {
  return hash('sha256', key, 'base64');
}
