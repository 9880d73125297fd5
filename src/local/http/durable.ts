import type { IncomingCall } from './calls';
import type { LocalGuards } from './guards';
import { readMessage } from './message';
import { eventOfRequest } from '../../engine/intake';
import { serveWorkflow } from '../../engine/workflows/api';
import { deadLettersJson } from '../../rules/queues';
import { corsHeaders, preflight } from '../../runtime/server/cors';
import { headersOn } from '../../runtime/server/plain-request';
import { noRoute, Router, takesMethod } from '../../runtime/server/router';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import { parseJson } from '../../runtime/shared/payload';
import { Refusal } from '../../runtime/shared/refusal';
import type { WorkflowNode } from '../../topology';
import type { JetStreams } from '../jetstream/jetstreams';

// What the gateway serves in place of a JetStream's dispatcher.

/**
 * Turns a request to an HTTP trigger into an event.
 * @param publish It may give the id to answer with.
 */
export async function serveHubRoute(
  call: IncomingCall,
  guards: LocalGuards,
  host: string,
  publish: (event: CloudEvent, trigger: string) => Promise<string | void>,
): Promise<void> {
  const { url = '/', method = 'GET' } = call.request;
  const [, path, query] = /^([^?]*)\??(.*)$/s.exec(url)!;
  const message = await readMessage(call.request);
  const matches = new Router(guards.routes).match(host, path);
  const permission = method === 'OPTIONS' && preflight(matches, message.headers);
  if (permission) return call.answer(permission.status, undefined, Object.fromEntries(permission.headers));
  const match = matches.find(({ route }) => takesMethod(route, method));
  if (match === undefined) throw noRoute(matches, method);
  const caller = await guards.check(
    match,
    host,
    { method, path, rawQuery: query, headers: message.headers },
    message.body,
  );
  const { route } = match;
  const event = eventOfRequest(route, { ...message, path, query, caller, headers: headersOn(route, message.headers) });
  call.visit?.brings(event);
  const id = (await publish(event, route.trigger)) ?? event.attributes.id;
  const cors = route.cors ? corsHeaders(route.cors, message.headers.origin) : [];
  return call.answer(202, { id }, Object.fromEntries(cors));
}

/** Lists, redrives or purges dead letters: all of them, or those of `?id=` or `?trigger=`. */
export async function serveDeadLetters(call: IncomingCall, jetStreams: JetStreams): Promise<void> {
  const { pathname, searchParams } = new URL(call.request.url!, 'http://localhost');
  const ids = searchParams.getAll('id');
  const selection = { ids: ids.length > 0 ? ids : undefined, trigger: searchParams.get('trigger') ?? undefined };
  const verb = pathname.split('/')[2];
  if (!verb) return call.answer(200, deadLettersJson(jetStreams.deadLetters(selection)));
  if (verb !== 'redrive' && verb !== 'purge') {
    throw new Refusal(404, 'Dead letters are at /dead-letters, /dead-letters/redrive and /dead-letters/purge.');
  }
  call.requirePost();
  return call.answer(200, await jetStreams[verb](selection));
}

/** Serves a workflow's address, for `context.workflow`. */
export async function serveRuns(call: IncomingCall, jetStreams: JetStreams, workflow: WorkflowNode): Promise<void> {
  call.requirePost();
  const [path] = call.request.url!.split('?');
  const answer = await serveWorkflow(
    jetStreams.workflowsOf(workflow),
    workflow.storedAs,
    path,
    await readMessage(call.request),
  );
  return call.answer(answer ? 200 : 202, answer);
}

/** Serves `cdk8s-fn runs`. */
export async function serveAdmin(call: IncomingCall, jetStreams: JetStreams, path: string): Promise<void> {
  call.requirePost();
  return call.answer(200, await jetStreams.administer(path, Object(parseJson((await readMessage(call.request)).body))));
}
