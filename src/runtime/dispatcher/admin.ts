import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Dispatcher } from './dispatcher';
import { type DeadLetterSelection, DispatcherEnv } from '../../contract/dispatcher';
import { ADMIN_PORT } from '../../contract/pod-layout';
import { integerEnv } from '../shared/environment';
import { JSON_TYPE } from '../shared/payload';
import { Refusal } from '../shared/refusal';

/** A queue's name. Anything else could be a wildcard in a subject. */
const QUEUE_NAME = /^[-a-z0-9]+(\/\d+)?(\.[-a-z0-9]+)?$/;

/** Serves the runner, which reaches the pod's loopback by port-forward. Each call is a POST of JSON. Gives the port. */
export async function serveAdmin(dispatcher: () => Dispatcher): Promise<number> {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const send = (status: number, body: object): void =>
      void response.writeHead(status, { 'content-type': JSON_TYPE }).end(JSON.stringify(body));
    answer(dispatcher, request).then(
      (body) => send(200, body),
      (error: Error) => send(error instanceof Refusal ? error.status : 503, { error: error.message }),
    );
  });
  await once(server.listen(integerEnv(DispatcherEnv.ADMIN_PORT, ADMIN_PORT), '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

async function answer(current: () => Dispatcher, request: IncomingMessage): Promise<object> {
  const { after, ...selection } = (await json(request)) as DeadLetterSelection & { readonly after?: string };
  if (selection.trigger !== undefined && !QUEUE_NAME.test(selection.trigger)) {
    throw new Refusal(400, `"${selection.trigger}" is no name of a trigger.`);
  }
  const dispatcher = current();
  switch (request.url) {
    case '/queues':
      return { queues: await dispatcher.queueStates() };
    case '/dead-letters/list':
      return { deadLetters: await dispatcher.deadLetters.page(selection, after) };
    case '/dead-letters/redrive':
      return dispatcher.deadLetters.redrive(selection);
    case '/dead-letters/purge':
      return dispatcher.deadLetters.purge(selection);
    default:
      throw new Refusal(404, 'This dispatcher is from an earlier cdk8s-fn. Apply the app, and try again.');
  }
}
