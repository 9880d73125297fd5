import { parseResult, type Translation } from './translation';
import type { HttpRequest } from '../../../shared/handler';
import { decodePayload, JSON_TYPE, mediaType, parseJson } from '../../../shared/payload';

/** As with Lambda's `Invoke`, the event is the payload, and the answer is the result. */
export function directCall({ headers, rawBody }: HttpRequest): Translation {
  return {
    event: rawBody.length === 0 ? '{}' : jsonOf(rawBody as Buffer, headers['content-type']),
    answer(result) {
      const body = parseResult(result) === null ? 'null' : result;
      return { status: 200, headers: [['content-type', JSON_TYPE]], body };
    },
  };
}

/** Text becomes a string. Anything else must be JSON, and stays as it was written, as parsing rounds large numbers. */
export function jsonOf(body: Buffer, contentType: string = JSON_TYPE): string {
  if (mediaType(contentType).startsWith('text/')) return JSON.stringify(decodePayload(body, contentType));
  parseJson(body);
  return body.toString().replace(/^\uFEFF/, '');
}
