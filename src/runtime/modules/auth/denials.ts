import type { Denial } from '../../server/guard';
import type { HttpRequest } from '../../shared/handler';

export const INVALID_TOKEN = 'Bearer error="invalid_token"';

export const NO_KEYS: Denial = {
  status: 503,
  message: "The route has no keys to check a caller with. The function's log has the cause.",
  headers: [['retry-after', '5']],
};

export function unauthorized(message: string, challenge?: string): Denial {
  return { status: 401, message, headers: challenge ? [['www-authenticate', challenge]] : [] };
}

export function bearerToken({ authorization = '' }: HttpRequest['headers']): string | undefined {
  return /^bearer +([^ ]+)$/i.exec(authorization)?.[1];
}
