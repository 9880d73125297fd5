import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { DispatcherEnv } from '../../contract/dispatcher';
import { ADMIN_PORT } from '../../contract/pod-layout';
import { administer } from '../../engine/admin';
import type { Engine } from '../../engine/engine';
import { integerEnv } from '../shared/environment';
import { JSON_TYPE } from '../shared/payload';
import { Refusal } from '../shared/refusal';

/** Serves the runner, which reaches the pod's loopback by port-forward. Each call is a POST of JSON. Gives the port. */
export async function serveAdmin(engine: () => Engine): Promise<number> {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const send = (status: number, body: object): void =>
      void response.writeHead(status, { 'content-type': JSON_TYPE }).end(JSON.stringify(body));
    json(request)
      .then((body) => administer(engine(), request.url!, Object(body)))
      .then(
        (body) => send(200, body),
        (error: Error) => send(error instanceof Refusal ? error.status : 503, { error: error.message }),
      );
  });
  await once(server.listen(integerEnv(DispatcherEnv.ADMIN_PORT, ADMIN_PORT), '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}
