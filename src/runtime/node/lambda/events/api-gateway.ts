import { validateHeaderName, validateHeaderValue } from 'node:http';
import { eventV1, eventV2, type RoutedRequest } from './api-gateway-request';
import { parseResult, type Translation } from './translation';
import { type Answer, FRAMING_HEADERS } from '../../../server/answer';
import { JSON_TYPE, TEXT_TYPE } from '../../../shared/payload';

/** Go writes `null` for each member that is not set. */
interface ProxyResult {
  readonly statusCode?: unknown;
  readonly headers?: unknown;
  readonly multiValueHeaders?: unknown;
  readonly cookies?: unknown;
  readonly body?: unknown;
  readonly isBase64Encoded?: unknown;
}

export function apiGatewayCall(request: RoutedRequest): Translation {
  const isV1 = request.config.lambda!.payloadFormatVersion === '1.0';
  return {
    event: JSON.stringify(isV1 ? eventV1(request) : eventV2(request)),
    answer(json) {
      const result = parseResult(json);
      if (isV1 || Object(result).statusCode !== undefined) {
        return responseOf(Object(result), isV1 ? JSON_TYPE : TEXT_TYPE);
      }
      const body = typeof result === 'string' ? result : result === null ? 'null' : json;
      return { status: 200, headers: [['content-type', JSON_TYPE]], body };
    },
  };
}

function responseOf(result: ProxyResult, defaultType: string): Answer {
  const { statusCode, body = null, isBase64Encoded } = result;
  if (typeof statusCode === 'object' || !/^[2-5]\d\d$/.test(String(statusCode))) {
    throw malformed(`its statusCode is ${JSON.stringify(statusCode) ?? 'missing'}, and must be from 200 to 599`);
  }
  if (body !== null && typeof body !== 'string') throw malformed('its body must be a string, as from JSON.stringify');
  const headers = headersOf(result);
  if (body && !headers.some(([name]) => name === 'content-type')) headers.push(['content-type', defaultType]);
  return {
    status: Number(statusCode),
    headers,
    body: body && isBase64Encoded === true ? fromBase64(body) : (body ?? ''),
  };
}

function headersOf({ headers, multiValueHeaders, cookies }: ProxyResult): [string, string][] {
  const pairsIn = (given: unknown): [string, string][] => {
    if (given != null && (typeof given !== 'object' || Array.isArray(given))) {
      throw malformed('its headers must be an object');
    }
    return Object.entries(given ?? {}).flatMap(([name, values]) =>
      [values].flat().flatMap((value): [string, string][] => (value === null ? [] : [checkedHeader(name, value)])),
    );
  };
  const lists = [...pairsIn(multiValueHeaders), ...pairsIn({ 'set-cookie': cookies ?? null })];
  // Some libraries give a header in both forms.
  const single = pairsIn(headers).filter(
    ([name, value]) => !lists.some((pair) => pair[0] === name && pair[1] === value),
  );
  return [...single, ...lists].filter(([name]) => !FRAMING_HEADERS.includes(name));
}

function checkedHeader(name: string, value: unknown): [string, string] {
  if (typeof value === 'object') throw malformed(`its header ${JSON.stringify(name)} must be a string`);
  // Node takes a header with one character for each byte.
  const text = Buffer.from(String(value)).toString('latin1');
  validateHeaderName(name);
  validateHeaderValue(name, text);
  return [name.toLowerCase(), text];
}

/** Node would skip whatever is not base64, and send the rest. */
function fromBase64(text: string): Buffer {
  if (/[^\w+/=\s-]/.test(text)) throw malformed('it has isBase64Encoded, and its body is not base64');
  return Buffer.from(text, 'base64');
}

function malformed(cause: string): Error {
  return new TypeError(`The handler's result is no response for API Gateway: ${cause}.`);
}
