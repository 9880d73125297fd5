import { EventEmitter, once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Message, readMessage } from './client';
import type { Program } from './pod';

export interface Callee {
  readonly server: Server;
  readonly received: Message[];
  url(): string;
  /** Resolves with the response to the next request, for the test to write. Any other request gets 204. */
  next(): Promise<ServerResponse>;
}

/** A server whose answers each test writes by itself. */
export function useCallee(): Callee {
  const received: Message[] = [];
  const requests = new EventEmitter();
  const server = createServer(
    (request, response) =>
      void readMessage(request).then((message) => {
        received.push(message);
        if (!requests.emit('request', response)) response.writeHead(204).end();
      }),
  );
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  beforeEach(() => void received.splice(0));
  afterAll(() => server.close().closeAllConnections());
  return {
    server,
    received,
    url: () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    next: async () => (await once(requests, 'request'))[0],
  };
}

/** The handler that publishes and invokes, written in the same way as a program's probe. */
export function senderOf(program: Program): Program {
  return { ...program, entry: program.entry!.replace('probe', 'sender') };
}
