import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Invocation, type Link, type LinkListener, reportedError, resultTooLarge } from './link';
import { JSON_TYPE } from '../../../shared/payload';
import type { Launch, Launcher } from '../../children/launcher';

const BASE = '/2018-06-01/runtime';
const LOOPBACK = '127.0.0.1';

/** Starts a program that asks for its calls through Lambda's Runtime API, on a port that is this process's alone. */
export async function startBootstrap(
  launcher: Launcher,
  launch: Launch,
  maxBytes: number,
  listener: LinkListener,
): Promise<Link> {
  const api = new RuntimeApi(maxBytes, listener);
  // A program may be idle, or at work, for any time between two requests.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => api.serve(request, response));
  await once(server.listen(0, LOOPBACK), 'listening');
  const address = `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const env = { ...launch.env, AWS_LAMBDA_RUNTIME_API: address };
  const group = launcher.start({ ...launch, env, stdio: ['ignore', 'pipe', 'pipe'] });
  void group.ended.then(() => server.close().closeAllConnections());
  return { group, send: (invocation) => api.offer(invocation) };
}

class RuntimeApi {
  /** The request for the next call, while it has no answer. */
  private asking?: ServerResponse;
  private offered?: Invocation;
  private runningId?: string;
  private isReady = false;

  constructor(
    private readonly maxBytes: number,
    private readonly listener: LinkListener,
  ) {}

  public serve(request: IncomingMessage, response: ServerResponse): void {
    const { listener, runningId } = this;
    const action = `${request.method} ${request.url}`;
    const finish = (tell: (body: Buffer) => void): void =>
      this.read(request, response, (body) => {
        if (this.runningId !== runningId) return;
        this.runningId = undefined;
        if (body) tell(body);
        else listener.onError(resultTooLarge(this.maxBytes));
      });
    const running = runningId && `POST ${BASE}/invocation/${runningId}`;

    if (action === `GET ${BASE}/invocation/next`) {
      this.onAsked(response);
    } else if (running && action === `${running}/response`) {
      finish((body) => {
        // A streamed result reports its failure after its bytes.
        const failure = request.trailers['lambda-runtime-function-error-type'];
        if (failure) listener.onError(new Error(`The handler failed while it sent its result: ${failure}`));
        else listener.onResult(body);
      });
    } else if (action === (running ? `${running}/error` : `POST ${BASE}/init/error`)) {
      finish((body) => listener.onError(reportedError(body)));
    } else {
      const errorMessage =
        'This is no request of the Runtime API, or its call has ended. Extensions are not supported.';
      answer(response, 400, { errorType: 'InvalidRequest', errorMessage });
    }
  }

  public offer(invocation: Invocation): void {
    this.isReady = false;
    this.offered = invocation;
    this.handOver();
  }

  private onAsked(response: ServerResponse): void {
    if (this.runningId !== undefined) {
      this.runningId = undefined;
      this.listener.onError(new Error('The program asked for its next call, and had not answered this one.'));
    }
    this.asking?.destroy();
    this.asking = response;
    // A client may give up on a long wait, and ask again.
    response.once('close', () => this.asking === response && (this.asking = undefined));
    if (this.offered) return this.handOver();
    if (this.isReady) return;
    this.isReady = true;
    this.listener.onReady();
  }

  private handOver(): void {
    const { asking, offered } = this;
    if (!asking || !offered) return;
    this.asking = this.offered = undefined;
    this.runningId = offered.requestId;
    asking.writeHead(200, {
      'Content-Type': JSON_TYPE,
      'Content-Length': Buffer.byteLength(offered.event),
      'Lambda-Runtime-Aws-Request-Id': offered.requestId,
      'Lambda-Runtime-Deadline-Ms': offered.deadline,
      'Lambda-Runtime-Invoked-Function-Arn': offered.functionArn,
    });
    asking.end(offered.event);
  }

  /** Calls back with nothing for a body that is too large. */
  private read(request: IncomingMessage, response: ServerResponse, done: (body?: Buffer) => void): void {
    const pieces: Buffer[] = [];
    let size = 0;
    request.on('data', (piece: Buffer) => (size += piece.length) <= this.maxBytes && pieces.push(piece));
    request.on('end', () => {
      const fits = size <= this.maxBytes;
      done(fits ? Buffer.concat(pieces) : undefined);
      answer(response, fits ? 202 : 413, fits ? { status: 'OK' } : { errorType: 'RequestEntityTooLarge' });
    });
  }
}

function answer(response: ServerResponse, status: number, body: object): void {
  response.statusCode = status;
  response.setHeader('Content-Type', JSON_TYPE).end(JSON.stringify(body));
}
