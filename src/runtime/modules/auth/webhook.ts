import { createHmac, timingSafeEqual } from 'node:crypto';
import { NO_KEYS, unauthorized } from './denials';
import { type SecretSource, SecretValues } from './secret-values';
import type { WebhookConfig } from '../../../contract/auth';
import type { Guard } from '../../server/guard';
import type { HttpRequest } from '../../shared/handler';

/** What a request says of its own signature. */
interface Signed {
  /** What is signed before the body. */
  readonly prefix: string;
  /** In seconds. Not set in a scheme that signs no time. */
  readonly time?: string;
  readonly signatures: readonly string[];
}

/** Each scheme is HMAC-SHA256 of a prefix and the body. */
interface Scheme {
  readonly header: string;
  /** Another name of that header. */
  readonly alias?: string;
  readonly encoding: 'hex' | 'base64';
  read(value: string, headers: HttpRequest['headers']): Signed;
  keyOf?(secret: string): Buffer | undefined;
}

const MAX_SKEW_SECONDS = 300;
const BASE64 = /^[A-Za-z0-9+/]{2,}={0,2}$/;

const SCHEMES: Record<WebhookConfig['scheme'], Scheme> = {
  github: {
    header: 'x-hub-signature-256',
    encoding: 'hex',
    read: (value) => ({ prefix: '', signatures: valuesAfter('sha256=', [value]) }),
  },
  stripe: {
    header: 'stripe-signature',
    encoding: 'hex',
    read(value) {
      const [time = ''] = valuesAfter('t=', value.split(','));
      return { prefix: `${time}.`, time, signatures: valuesAfter('v1=', value.split(',')) };
    },
  },
  slack: {
    header: 'x-slack-signature',
    encoding: 'hex',
    read: (value, { 'x-slack-request-timestamp': time = '' }) => ({
      prefix: `v0:${time}:`,
      time,
      signatures: valuesAfter('v0=', [value]),
    }),
  },
  standard: {
    header: 'webhook-signature',
    alias: 'svix-signature',
    encoding: 'base64',
    read(value, headers) {
      const [id, time] = ['id', 'timestamp'].map((name) => headers[`webhook-${name}`] ?? headers[`svix-${name}`] ?? '');
      return { prefix: `${id}.${time}.`, time, signatures: valuesAfter('v1,', value.split(' ')) };
    },
    keyOf(secret) {
      // Supabase shows a secret with the version of its signatures in front.
      const encoded = secret.replace(/^(v1,)?whsec_/, '');
      return BASE64.test(encoded) ? Buffer.from(encoded, 'base64') : undefined;
    },
  },
};

const WRONG = unauthorized('The signature does not match the body.');
const MALFORMED = 'is not "whsec_" and then base64, so it lets nobody in. Store it as the sender shows it.';
const STALE = unauthorized("The signature's time is missing, or more than 5 minutes from now.");

export function webhookGuard(config: WebhookConfig, source: SecretSource): Guard {
  const { header, alias, encoding, read, keyOf = (text) => Buffer.from(text, 'latin1') } = SCHEMES[config.scheme];
  const values = new SecretValues<Buffer>(config.secret, source, (name, value) => {
    const key = keyOf(value);
    return key ? [name, key] : MALFORMED;
  });
  return {
    readsBody: true,
    check(headers, body) {
      const keys = values.current();
      if (keys.size === 0) return NO_KEYS;
      const value = headers[header] || (alias && headers[alias]);
      if (!value) return unauthorized(`This route needs a signature in ${header}.`);
      const { prefix, time, signatures } = read(value, headers);
      if (time !== undefined && !isRecent(time)) return STALE;
      const given = signatures.map((signature) => Buffer.from(signature, 'latin1'));
      for (const [subject, key] of keys) {
        const expected = Buffer.from(createHmac('sha256', key).update(prefix, 'latin1').update(body).digest(encoding));
        if (given.some((bytes) => bytes.length === expected.length && timingSafeEqual(bytes, expected))) {
          return { subject, claims: {} };
        }
      }
      return WRONG;
    },
  };
}

function valuesAfter(label: string, items: readonly string[]): string[] {
  return items.filter((item) => item.startsWith(label)).map((item) => item.slice(label.length));
}

function isRecent(time: string): boolean {
  return /^\d{1,12}$/.test(time) && Math.abs(Date.now() / 1000 - Number(time)) <= MAX_SKEW_SECONDS;
}
