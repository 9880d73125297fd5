import { type ExpressRequest, FORM_TYPE } from './express-request';
import { decodePayload, JSON_TYPE, parseJson } from '../../../shared/payload';
import { Refusal } from '../../../shared/refusal';

/** Parses JSON, text and forms as Express's own parsers do. A body of any other type stays `{}`. */
export function parseBody(request: ExpressRequest, body: Buffer, parseForm: (text: string) => object): unknown {
  if (request.is('text/*')) return decodePayload(body, request.get('content-type')) ?? '';
  if (request.is(FORM_TYPE)) return parseForm(body.toString());
  if (!request.is(JSON_TYPE) || body.length === 0) return {};
  const value = parseJson(body);
  if (typeof value === 'object' && value !== null) return value;
  throw new Refusal(400, 'The JSON body must be an object or an array.');
}
