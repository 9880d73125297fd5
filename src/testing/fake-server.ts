import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Journal } from './journal';
import type { Fake } from './types';
import type { RuntimeConfig } from '../contract/runtime-config';
import {
  type Backend,
  close,
  createLocalServer,
  listen,
  LocalGuards,
  originAt,
  readMessage,
  type ReadSecret,
  reportingLogger,
  type Side,
} from '../local';
import { type Answer, answerFor, refusalAnswer } from '../runtime/server/answer';
import { answerBatch } from '../runtime/server/batch-answer';
import { Chunks } from '../runtime/server/chunks';
import { CallContext } from '../runtime/server/context';
import { CallRequest } from '../runtime/server/http-request';
import { timeLeftOf } from '../runtime/server/invoke';
import { headersOn } from '../runtime/server/plain-request';
import { type ReadCall, readCall } from '../runtime/server/read-call';
import { noRoute, type RouteMatch, Router, takesMethod } from '../runtime/server/router';
import { Sends } from '../runtime/server/sends';
import type { Logger } from '../runtime/shared/handler';
import { callId } from '../runtime/shared/ids';
import { Refusal } from '../runtime/shared/refusal';
import { readTrace } from '../runtime/shared/trace';

/** Serves a fake from this process, with the Node runtime's own rules for routes, auth, payloads and replies. */
export class FakeServer implements Backend {
  private readonly log: Logger;
  private readonly guards: LocalGuards;
  private readonly servers: Server[] = [];
  private readonly ports = new Map<Side, Promise<number>>();

  constructor(
    private readonly fake: Fake,
    private readonly config: RuntimeConfig,
    private readonly journal: () => Journal,
    readSecret: ReadSecret,
  ) {
    this.log = reportingLogger(config.name, (report) => journal().add(report));
    this.guards = new LocalGuards(config, readSecret, this.log);
  }

  public async origin(side: Side): Promise<URL> {
    if (!this.ports.has(side)) {
      const server = createLocalServer((request, response) => {
        this.serve(side, request, response).catch(() => response.destroy());
      });
      this.servers.push(server);
      this.ports.set(side, listen(server));
    }
    return originAt(await this.ports.get(side)!);
  }

  public async stop(): Promise<void> {
    await Promise.all(this.servers.map(close));
  }

  private async serve(side: Side, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const hangUp = new AbortController();
    response.once('close', () => response.writableFinished || hangUp.abort());
    const { status, headers, body } = await this.answer(side, request, hangUp);
    response.writeHead(status, headers.flat());
    if (body instanceof Chunks) {
      for (let chunk = await body.next(); chunk !== undefined; chunk = await body.next()) response.write(chunk);
    }
    response.end(body instanceof Chunks ? undefined : body);
  }

  private async answer(side: Side, request: IncomingMessage, abort: AbortController): Promise<Answer> {
    try {
      const { event, batch } = await this.read(side, request);
      const { headers } = event.http;
      const sends = new Sends({ onLateFailure: (error) => this.journal().fail(error) });
      const timeLeftMs = side === 'internal' ? timeLeftOf(headers) : undefined;
      const context = new CallContext(this.config, {
        callId: callId(headers['x-request-id']),
        event,
        trace: readTrace(headers),
        abort,
        sends,
        dueAt: performance.now() + (timeLeftMs ?? Infinity),
        log: this.log,
      });
      if (batch) return await answerBatch(this.fake, { batch, event, context, sends, config: this.config });
      const answer = await answerFor(await this.fake(event, context), event, this.config);
      await sends.settle();
      return answer;
    } catch (error) {
      if (error instanceof Refusal) return refusalAnswer(error);
      // An `expect` in a fake must fail the test, and not only the call.
      if (isFailedAssertion(error)) this.journal().fail(error);
      this.log.error('The handler failed', { error });
      return refusalAnswer(new Refusal(500, 'The function failed.'));
    }
  }

  private async read(side: Side, request: IncomingMessage): Promise<ReadCall> {
    const { method = 'GET', url = '/' } = request;
    const { headers: sent, body: rawBody } = await readMessage(request);
    const [, path, rawQuery] = /^([^?]*)\??(.*)$/s.exec(url)!;
    const match = side === 'public' ? this.routeOf(sent.host ?? '', path, method) : undefined;
    const headers = match ? headersOn(match.route, sent) : sent;
    const caller =
      match && (await this.guards.check(match, headers.host ?? '', { method, path, rawQuery, headers }, rawBody));
    const http = new CallRequest({ method, path, rawQuery, headers }, match?.params ?? {}, rawBody, caller);
    return readCall(http, match, false);
  }

  /** An image has no routes of its own, and takes whatever the proxy gives it. */
  private routeOf(host: string, path: string, method: string): RouteMatch | undefined {
    if (this.config.routes === undefined) return undefined;
    const matches = new Router(this.config.routes).match(host, path);
    const match = matches.find(({ route }) => takesMethod(route, method));
    if (match === undefined) throw noRoute(matches, method);
    return match;
  }
}

function isFailedAssertion(error: unknown): boolean {
  const { matcherResult, name } = (error ?? {}) as { matcherResult?: unknown; name?: unknown };
  return matcherResult !== undefined || name === 'AssertionError';
}
