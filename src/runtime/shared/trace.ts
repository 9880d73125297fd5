import type { HeaderList } from './refusal';

/** A call's W3C trace context. */
export interface Trace {
  readonly id: string;
  readonly traceparent: string;
  readonly tracestate?: string;
}

const TRACEPARENT = /^[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;

/** Request headers and event extensions use the same two names. */
export function readTrace({ traceparent, tracestate }: Readonly<Record<string, unknown>>): Trace | undefined {
  const match = typeof traceparent === 'string' && TRACEPARENT.exec(traceparent);
  if (!match) return undefined;
  const isValid = typeof tracestate === 'string' && /^[ -~]+$/.test(tracestate);
  return { id: match[1], traceparent, tracestate: isValid ? tracestate : undefined };
}

/** With the prefix `ce-`, they are an event's extensions. */
export function traceHeaders(trace: Trace | undefined, prefix = ''): HeaderList {
  if (!trace) return [];
  const state: HeaderList = trace.tracestate ? [[`${prefix}tracestate`, trace.tracestate]] : [];
  return [[`${prefix}traceparent`, trace.traceparent], ...state];
}
