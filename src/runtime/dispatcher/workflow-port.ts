import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { isIPv6 } from 'node:net';
import { RuntimeEnv } from '../../contract/runtime-config';
import { POD_ADDRESS_VARIABLE } from '../../contract/waker';
import type { WorkflowConfig } from '../../contract/workflow';
import { workflowPath } from '../../contract/workflow-api';
import { MAX_TURN_BYTES, REPORTS_PATH } from '../../contract/workflow-turn';
import { serveWorkflow } from '../../engine/workflows/api';
import type { Workflows } from '../../engine/workflows/workflows';
import type { Message } from '../shared/cloud-event';
import { requiredEnv } from '../shared/environment';
import { JSON_TYPE } from '../shared/payload';
import { Refusal } from '../shared/refusal';

/** Longer than the callers keep an idle connection. */
const IDLE_MS = 120_000;
const MAX_HEAD_BYTES = 64 * 1024;

/** This very pod, which has the turn's call open. */
export function reportsUrlOf({ port }: WorkflowConfig): string {
  const address = requiredEnv(POD_ADDRESS_VARIABLE);
  return `http://${isIPv6(address) ? `[${address}]` : address}:${port}${REPORTS_PATH}`;
}

/** Serves one workflow, on a port that its NetworkPolicy opens only to its own pods and to those with a grant. */
export async function serveWorkflowPort({ name, port }: WorkflowConfig, workflows: () => Workflows): Promise<void> {
  const address = workflowPath(name);
  const answer = async (request: IncomingMessage): Promise<object | undefined> => {
    const [path] = request.url!.split('?');
    if (path !== REPORTS_PATH && !`${path}/`.startsWith(`${address}/`)) {
      throw new Refusal(404, `This port serves only ${address}.`);
    }
    if (request.method !== 'POST') throw new Refusal(405, 'This takes only POST.');
    const message = { headers: request.headers as Message['headers'], body: await bodyOf(request) };
    return serveWorkflow(workflows(), name, path === REPORTS_PATH ? path : path.slice(address.length), message);
  };
  const server = createServer({ keepAliveTimeout: IDLE_MS, maxHeaderSize: MAX_HEAD_BYTES }, (request, response) => {
    const send = (status: number, body: object): void => {
      const text = JSON.stringify(body);
      response.writeHead(status, ['content-type', JSON_TYPE, 'content-length', `${Buffer.byteLength(text)}`]).end(text);
    };
    answer(request).then(
      (body) => (body === undefined ? response.writeHead(202).end() : send(200, body)),
      (error: Error) => send(error instanceof Refusal ? error.status : 500, { error: error.message }),
    );
  });
  await once(server.listen(port, process.env[RuntimeEnv.HOST]), 'listening');
}

function bodyOf(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const pieces: Buffer[] = [];
    let size = 0;
    request.on('data', (piece: Buffer) => {
      if ((size += piece.length) <= MAX_TURN_BYTES) pieces.push(piece);
      else reject(new Refusal(413, `The body is over ${MAX_TURN_BYTES} bytes. Send a reference to the data.`));
    });
    request.on('end', () => resolve(Buffer.concat(pieces))).on('error', reject);
  });
}
