import type { HeaderList } from './refusal';

/** A call's W3C trace context. */
export interface Trace {
  readonly id: string;
  readonly headers: HeaderList;
}

const TRACEPARENT = /^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}$/;

/** Request headers and event extensions use the same two names. */
export function readTrace({
  traceparent,
  tracestate,
}: Readonly<Record<string, string | undefined>>): Trace | undefined {
  const match = traceparent && TRACEPARENT.exec(traceparent);
  if (!match) return undefined;
  const state: HeaderList = tracestate && /^[ -~]+$/.test(tracestate) ? [['tracestate', tracestate]] : [];
  return { id: match[1], headers: [['traceparent', traceparent], ...state] };
}
