// Gives a program what `context.publish`, `invoke` and `workflow` give a handler, at addresses on the loopback.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { DELAY_HEADER, MAX_ANSWER_BYTES, type RuntimeConfig } from '../../../contract/runtime-config';
import type { RunApi } from '../../../contract/workflow-api';
import { aliasVariable } from '../../../rules/names';
import { addressOf } from '../../server/aliases';
import { ACCEPTED, type Answer, refusalAnswer } from '../../server/answer';
import { sendInvocation, timeLeftOf } from '../../server/invoke';
import { type Outgoing, sendOne, toOutgoing } from '../../server/publish';
import type { HttpRequest, PublishedEvent } from '../../shared/handler';
import { callId, randomId } from '../../shared/ids';
import { readEvent } from '../../shared/incoming-event';
import { log } from '../../shared/log';
import { BINARY_TYPE, FORM_TYPE, JSON_TYPE, mediaType, type Payload } from '../../shared/payload';
import { Refusal } from '../../shared/refusal';
import { readTrace } from '../../shared/trace';

interface Sending {
  readonly config: RuntimeConfig;
  readonly alias: string;
  readonly headers: HttpRequest['headers'];
  /** What follows the outlet's address: a path and a query. */
  readonly rest: string;
  readonly body: Buffer;
}

/** A job has no timeout of its own here. */
const JOB_INVOKE_MS = 30_000;
const SENDERS = { publish, invoke, workflows: reachRun };
const RUN_PATHS: readonly string[] = ['/start', '/signal', '/get', '/cancel'] satisfies (keyof RunApi)[];
type Outlet = readonly [verb: keyof typeof SENDERS, alias: string];

/** Gives the variables that lead to the outlets: the ones in which an image finds the addresses themselves. */
export async function openOutlets(config: RuntimeConfig): Promise<Record<string, string>> {
  // Outside a pod, web pages and other users can reach the loopback too. So nobody can guess an outlet's path.
  const outlets = new Map<string, Outlet>();
  for (const verb of ['publish', 'invoke', 'workflows'] as const) {
    for (const alias of Object.keys(config[verb] ?? {})) outlets.set(randomId(), [verb, alias]);
  }
  if (outlets.size === 0) return {};
  const server = createServer({ keepAliveTimeout: 0, joinDuplicateHeaders: true }, (request, response) => {
    void serve(config, outlets, request)
      .catch((error: Error) => {
        const refusal = error instanceof Refusal ? error : new Refusal(502, error.message);
        // A script may not look at the answer.
        log.warn('The program could not publish or invoke', { status: refusal.status, reason: refusal.message });
        return refusalAnswer(refusal);
      })
      .then(({ status, headers, body }) => response.writeHead(status, headers.flat()).end(body));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const variableOf = ([verb, alias]: Outlet): string => aliasVariable(verb === 'publish' ? verb : 'invoke', alias);
  return Object.fromEntries([...outlets].map(([path, outlet]) => [variableOf(outlet), `${origin}/${path}`]));
}

async function serve(config: RuntimeConfig, outlets: Map<string, Outlet>, request: IncomingMessage): Promise<Answer> {
  const [, path, rest] = /^\/([^/?]*)(.*)/s.exec(request.url!) ?? [];
  const [verb, alias] = outlets.get(path) ?? [];
  if (!verb) throw new Refusal(404, 'Use the address in a variable CDK8S_FN_PUBLISH_* or CDK8S_FN_INVOKE_*.');
  if (request.method !== 'POST') throw new Refusal(405, 'Use POST.', [['allow', 'POST']]);
  const body = await readBody(request, Math.max(MAX_ANSWER_BYTES, config.maxBodyBytes ?? 0));
  return SENDERS[verb]({ config, alias: alias!, headers: request.headers as HttpRequest['headers'], rest, body });
}

async function readBody(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of request) if ((size += piece.length) <= maxBytes) pieces.push(piece);
  if (size > maxBytes) throw new Refusal(413, `The body is over ${maxBytes} bytes. Send less, or raise maxBodySize.`);
  return Buffer.concat(pieces);
}

async function publish(sending: Sending): Promise<Answer> {
  const { config, alias, headers } = sending;
  const problem = await sendOne(addressOf(config, 'publish', alias), alias, eventOf(sending), readTrace(headers));
  if (problem) throw new Refusal(problem.status ?? 502, `"${alias}" did not accept the event: ${problem.reason}`);
  return ACCEPTED;
}

/** A whole CloudEvent, or else a body whose attributes are in the query. */
function eventOf({ config, alias, headers, rest, body }: Sending): Outgoing {
  const query = Object.fromEntries(new URLSearchParams(rest.replace(/^[^?]*/, '')));
  const { type, id, source, subject, delaySeconds = headers[DELAY_HEADER], ...extensions } = query;
  const whole = readEvent(headers, body);
  if (!whole && !type) throw new Refusal(400, 'The event has no type. End the address with ?type=NAME.');
  const event = whole
    ? { type: whole.type, id: whole.id, source: whole.source, subject: whole.subject, extensions: whole.extensions }
    : { type, id, source, subject, extensions };
  const isStructured = whole && headers['ce-id'] === undefined;
  try {
    const given = { ...event, data: isStructured ? whole.data : undefined, delaySeconds: Number(delaySeconds ?? 0) };
    const { attributes, payload, ...others } = toOutgoing(alias, given as PublishedEvent, config);
    return {
      ...others,
      attributes: { ...attributes, ...(whole?.time && { time: whole.time }), dataschema: whole?.dataSchema },
      payload: isStructured
        ? payload && { ...payload, contentType: whole.dataContentType ?? payload.contentType }
        : payloadOf(headers, body),
    };
  } catch (error) {
    throw new Refusal(400, (error as Error).message);
  }
}

async function invoke(sending: Sending): Promise<Answer> {
  const base = addressOf(sending.config, 'invoke', sending.alias);
  return passOn(sending.rest === '' ? base : new URL(base.origin + sending.rest), sending);
}

async function reachRun(sending: Sending): Promise<Answer> {
  const { config, alias, rest } = sending;
  if (!RUN_PATHS.includes(rest)) throw new Refusal(404, `End a workflow's address with ${RUN_PATHS.join(' or ')}.`);
  return passOn(new URL(addressOf(config, 'workflows', alias).href.replace(/\/?$/, rest)), sending);
}

async function passOn(url: URL, { config, alias, headers, body }: Sending): Promise<Answer> {
  const invoker = { config, callId: callId(headers['x-request-id']), trace: readTrace(headers) };
  const timeoutMs = timeLeftOf(headers) ?? config.timeoutMs ?? JOB_INVOKE_MS;
  const reply = await sendInvocation(invoker, { alias, url, payload: payloadOf(headers, body), timeoutMs });
  const described = reply.contentType ? [['content-type', reply.contentType] as const] : [];
  return { status: reply.status, headers: described, body: reply.body };
}

/** curl and wget call every body a form, unless they are told otherwise. */
function payloadOf({ 'content-type': type }: HttpRequest['headers'], body: Buffer): Payload | undefined {
  if (body.length === 0) return undefined;
  const isUnstated = type === undefined || mediaType(type) === FORM_TYPE;
  return { body, contentType: isUnstated && isJson(body) ? JSON_TYPE : (type ?? BINARY_TYPE) };
}

function isJson(body: Buffer): boolean {
  try {
    JSON.parse(body.toString());
    return true;
  } catch {
    return false;
  }
}
