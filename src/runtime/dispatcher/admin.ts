import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { type AdminApi, DispatcherEnv } from '../../contract/dispatcher';
import { ADMIN_PORT } from '../../contract/pod-layout';
import type { Engine } from '../../engine/engine';
import { integerEnv } from '../shared/environment';
import { JSON_TYPE } from '../shared/payload';
import { Refusal } from '../shared/refusal';

type Handlers = {
  readonly [Path in keyof AdminApi]: (
    engine: Engine,
    request: AdminApi[Path]['request'],
  ) => Promise<AdminApi[Path]['answer']>;
};

const HANDLERS: Handlers = {
  '/queues': async (engine) => ({ queues: await engine.states() }),
  '/queues/list': async ({ queues }, { after, ...selection }) => ({ events: await queues.page(selection, after) }),
  '/queues/move': async ({ queues }, { from, to }) => ({ count: await queues.move(from, to) }),
  '/queues/purge': async ({ queues }, { trigger, states }) => ({ count: await queues.purge(trigger, states) }),
  '/queues/import': async ({ queues }, { events }) => ({ count: await queues.import(events) }),
  '/dead-letters/redrive': ({ queues }, selection) => queues.redrive(selection),
  '/dead-letters/purge': async ({ queues }, selection) => ({ count: await queues.purgeDeadLetters(selection) }),
};

/** Serves the runner, which reaches the pod's loopback by port-forward. Each call is a POST of JSON. Gives the port. */
export async function serveAdmin(engine: () => Engine): Promise<number> {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const send = (status: number, body: object): void =>
      void response.writeHead(status, { 'content-type': JSON_TYPE }).end(JSON.stringify(body));
    answer(engine, request).then(
      (body) => send(200, body),
      (error: Error) => send(error instanceof Refusal ? error.status : 503, { error: error.message }),
    );
  });
  await once(server.listen(integerEnv(DispatcherEnv.ADMIN_PORT, ADMIN_PORT), '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

async function answer(engine: () => Engine, request: IncomingMessage): Promise<object> {
  const body = await json(request);
  if (!Object.hasOwn(HANDLERS, request.url!)) {
    throw new Refusal(404, 'This dispatcher is from another version of cdk8s-fn. Apply the app, and try again.');
  }
  return HANDLERS[request.url as keyof AdminApi](engine(), body as never);
}
