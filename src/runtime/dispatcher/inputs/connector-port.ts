import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { Sources } from './sources';
import type { ConnectorCall } from '../../../contract/connector';
import { DispatcherEnv } from '../../../contract/dispatcher';
import { CONNECTOR_PORT } from '../../../contract/pod-layout';
import { RuntimeEnv } from '../../../contract/runtime-config';
import { decodeRecords, encodeRecords } from '../../../engine/records-message';
import { integerEnv } from '../../shared/environment';
import { Refusal } from '../../shared/refusal';

/** Far above a part of a batch with the longest attributes, and its changes. */
const MAX_BYTES = 32 * 1024 * 1024;

/** Serves the connectors, on a port that the dispatcher's NetworkPolicy opens only to them. */
export async function serveConnectors(sources: () => Sources): Promise<void> {
  const server = createServer((request, response) => {
    answer(sources, request).then(
      (body) => response.end(body),
      (error: Error) => response.writeHead(error instanceof Refusal ? error.status : 503).end(error.message),
    );
  });
  const port = integerEnv(DispatcherEnv.CONNECTOR_PORT, CONNECTOR_PORT);
  await once(server.listen(port, process.env[RuntimeEnv.HOST]), 'listening');
}

async function answer(current: () => Sources, request: IncomingMessage): Promise<Buffer | void> {
  const { url = '', headers } = request;
  if (!(Number(headers['content-length']) <= MAX_BYTES)) {
    throw new Refusal(413, `A connector's request needs a Content-Length of at most ${MAX_BYTES}.`);
  }
  const sources = current();
  const callAt = url.lastIndexOf('/') + 1;
  const queue = sources.queueAt(url.slice(0, callAt));
  const body = Buffer.concat(await request.toArray());
  switch (url.slice(callAt) as ConnectorCall) {
    case 'records':
      return sources.store(queue, decodeRecords(body));
    case 'report':
      return sources.reports.share(queue.name, JSON.parse(body.toString()));
    case 'state':
      return encodeRecords({ records: [], changes: await sources.states.load(queue) });
    default:
      throw new Refusal(404, 'The dispatcher is from another version of cdk8s-fn.');
  }
}
