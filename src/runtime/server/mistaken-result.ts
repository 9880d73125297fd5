import { types } from 'node:util';
import type { Context, JobEvent } from '../shared/handler';

const STATUS_KEYS = ['statusCode', 'status_code', 'status'];
/** What Lambda, Azure Functions and Fission take for a response, and what error bodies usually have. */
const RESPONSE_KEYS = new Set([
  ...STATUS_KEYS,
  ...['body', 'jsonBody', 'headers', 'multiValueHeaders', 'cookies', 'isBase64Encoded', 'statusDescription'],
  ...['error', 'message'],
]);
const MAX_CHECKED_BYTES = 16 * 1024;

/** Throws for a result whose author meant it to be a failure, or to set the status. Sent as data, it would get 200. */
export function checkSentResult(result: unknown): void {
  if (typeof result !== 'object' || result === null) return;
  if (result instanceof Error) throw returnedError(result);
  const status = intendedStatus(result);
  if (status !== undefined && (status >= 300 || 'body' in result || 'headers' in result)) throw notAResponse(status);
}

/** The same for a result that nobody reads, such as a job's, where only a failure or unfinished work matters. */
export function checkDroppedResult(result: unknown): void {
  checkFinished(result);
  const status = intendedStatus(result) ?? 200;
  if (status >= 300) throw notAResponse(status);
}

/** Calls a handler with a batch, and throws if it was written for single events or for Lambda. Their events would pass for handled. */
export async function callWithBatch<Event extends JobEvent>(
  handler: (event: Event, context: Context) => unknown,
  event: Event,
  context: Context,
): Promise<unknown> {
  const read = new Set<PropertyKey>();
  const watched = new Proxy(event, { get: (target, key) => (read.add(key), Reflect.get(target, key)) });
  const result = await handler(watched, context);
  // A generator has not run yet.
  if (read.has('data') && !read.has('batch') && !types.isGeneratorObject(result)) {
    throw new TypeError('The handler read event.data, and its trigger sends batches. Loop over event.batch instead.');
  }
  const { batchItemFailures: failures } = Object(result) as { batchItemFailures?: unknown };
  if (Array.isArray(failures) && failures.length > 0) {
    throw new TypeError('The handler returned batchItemFailures. Call fail() on each of those events instead.');
  }
  return result;
}

/** For the body of another platform's 2xx answer to an event. That platform sent `{ statusCode: 500 }` as data too. */
export function checkAcknowledgement(body: unknown): void {
  if (!(typeof body === 'string' || body instanceof Buffer) || body.length > MAX_CHECKED_BYTES) return;
  if (!body.includes('"status')) return;
  let status: number | undefined;
  try {
    status = intendedStatus(JSON.parse(String(body)));
  } catch {}
  if (status === undefined || status < 300) return;
  throw new TypeError(
    `The handler answered an event with the status ${status} in the body of a success. Throw instead.`,
  );
}

/** Throws for an error, or for promises such as those of `items.map(async ...)`. */
export function checkFinished(result: unknown): void {
  if (result instanceof Error) throw returnedError(result);
  if (holdsPromise(result, 2)) {
    throw new TypeError('The handler returned a value with a promise in it. Await that first, as with Promise.all.');
  }
}

/** The status of an object that is shaped like another platform's response. Any other key marks it as data. */
function intendedStatus(result: unknown): number | undefined {
  if (typeof result !== 'object' || result === null) return undefined;
  const fields = result as Record<string, unknown>;
  const given = fields.statusCode ?? fields.status_code ?? fields.status;
  if ((typeof given !== 'number' && typeof given !== 'string') || !/^[1-5]\d\d$/.test(String(given))) return undefined;
  const isLambdas = 'statusCode' in fields && 'body' in fields;
  return isLambdas || Object.keys(fields).every((key) => RESPONSE_KEYS.has(key)) ? Number(given) : undefined;
}

function holdsPromise(value: unknown, depth: number): boolean {
  if (types.isPromise(value)) return true;
  const isPlain = Array.isArray(value) || (value as object | undefined)?.constructor === Object;
  return depth > 0 && isPlain && Object.values(value as object).some((part) => holdsPromise(part, depth - 1));
}

function notAResponse(status: number): Error {
  return new TypeError(
    `The handler returned an object with the status ${status}, which is data and does not set the status. ` +
      'To set it, return new Response(body, { status }). To send it as data, wrap it, as in { result }.',
  );
}

function returnedError(cause: Error): Error {
  return new TypeError('The handler returned an error. Throw it instead.', { cause });
}
