import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export interface ReceivedSpan {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId?: string;
  readonly name: string;
  readonly kind: number;
  readonly status?: { code: number };
  readonly startTimeUnixNano: string;
  readonly endTimeUnixNano: string;
  readonly attributes: Record<string, string | number>;
  readonly resource: Record<string, string>;
}

const flatten = (attributes: any[]) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue ?? Number(value.intValue)]));

/** Takes OTLP on loopback, for the tests of the enclosing `describe`. */
export function useCollector() {
  const requests: { headers: IncomingHttpHeaders; body: string }[] = [];
  const spans: ReceivedSpan[] = [];
  /** The statuses of the next answers, which take no spans. */
  const refusals: number[] = [];
  const server = createServer(
    (request, response) =>
      void text(request).then((body) => {
        if (request.url !== '/v1/traces') return response.writeHead(404).end();
        if (refusals.length > 0) return response.writeHead(refusals.shift()!).end();
        requests.push({ headers: request.headers, body });
        for (const { resource, scopeSpans } of JSON.parse(body).resourceSpans) {
          for (const span of scopeSpans.flatMap((scope: any) => scope.spans)) {
            spans.push({ ...span, attributes: flatten(span.attributes), resource: flatten(resource.attributes) });
          }
        }
        return response.end('{}');
      }, String),
  );
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => server.close().closeAllConnections());
  const endpoint = () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  /** Waits for this many spans that fit. */
  const matching = async (fits: (span: ReceivedSpan) => boolean, count: number) => {
    for (let triesLeft = 1000; triesLeft > 0 && spans.filter(fits).length < count; triesLeft--) await sleep(20);
    expect(spans.filter(fits)).toHaveLength(count);
    return spans.filter(fits);
  };
  const ofCall = async (id: string) =>
    (await matching(({ attributes }) => attributes['faas.invocation_id'] === id, 1))[0];
  return { requests, refusals, spans, endpoint, matching, ofCall };
}
