import type { IncomingMessage, ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import type { Readable } from 'node:stream';
import type { Answer } from './answer';
import { type RuntimeParts, runtimeParts } from './runtime-parts';
import type { WebSocketCall } from './web-socket-call';
import { NODE_ADAPTER_FILE } from '../../contract/pod-layout';
import type { RouteConfig, RuntimeConfig } from '../../contract/runtime-config';
import type { Context, HandlerEvent, JobHandler } from '../shared/handler';
import type { HeaderList } from '../shared/refusal';

/**
 * Calls a handler in another platform's style. It is bundled apart, so it has its own copy of each module that it imports:
 * it must rely on no class or state of the runtime, but for `RuntimeParts`.
 */
export interface Adapter {
  readonly tracesOnlyRoutes?: boolean;
  /** Whether it takes a large body as it arrives, in `Wire.body`. */
  readonly streamsBodies?: boolean;
  /** Whether it looks at `Wire.webSocket`. */
  readonly takesWebSockets?: boolean;
  /** Resolves with the reason when it can take no more calls, as when its program has died. That ends the pod. */
  readonly broken?: Promise<string>;
  /** Replaces the function's own, if one call is more than one run of the user's code. */
  readonly limits?: Pick<RuntimeConfig, 'timeoutMs' | 'maxBodyBytes'>;
  /**
   * Parses the body in its own way, so only a CloudEvent has `data`. `route` is that of a public request.
   * It gives no answer if it has handed the wire over to the user's code.
   */
  call(
    event: HandlerEvent,
    context: Context,
    route: RouteConfig | undefined,
    wire: Wire,
  ): AdaptedAnswer | undefined | Promise<AdaptedAnswer | undefined>;
  isHealthy?(probe: Probe): Promise<boolean>;
  /** More metrics, in Prometheus' text format. */
  metrics?(): Promise<string>;
  /** What an autoscaler reads at a path beside the metrics, as JSON. Gives nothing for any other path. */
  measure?(path: string): Promise<object> | undefined;
  /** Runs when the last call has ended. `signal` is what stopped the pod, which its image may have chosen. */
  stop?(signal?: NodeJS.Signals): unknown;
}

export interface AdaptedAnswer extends Omit<Answer, 'body'> {
  readonly body?: string | Uint8Array | AsyncIterable<unknown>;
}

/** Sees a response as it is sent, and a streamed request as it arrives. */
export interface Tap {
  /** Gets `null` at the end. */
  onBodyPiece(piece: Uint8Array | null): void;
  onHeaders(headers: HeaderList): void;
  onPiece(piece: string | Uint8Array): void;
}

/** Node's own objects for a call, and what the runtime would apply to a response that it sent itself. */
export interface Wire {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** `dueAt` is when it times out, by `performance.now()`. */
  readonly call: { readonly id: string; readonly dueAt: number };
  /** Set if the body is streamed. The event then has none. */
  readonly body?: Readable;
  /** Set if the request asks for one. Until it is taken, the request can get an ordinary answer. */
  readonly webSocket?: Pick<WebSocketCall, 'take'>;
  readonly corsHeaders: HeaderList;
  readonly tap?: Tap;
  readonly isDraining: boolean;
  /** Whether it is too late to answer, as after a timeout or a hang-up. */
  readonly isAnswered: boolean;
  /** Set once the log says why the call failed. Otherwise a status of 500 or more gets a line of its own. */
  isFailureLogged: boolean;
  /** For an adapter that lets the user's code write to `response`. */
  handOver(): void;
}

export type Probe = 'liveness' | 'readiness';

/** What an adapter's file exports as `adapt`. It loads the user's code. */
export type Adapt = (config: RuntimeConfig, parts: RuntimeParts) => Promise<Adapter>;

export function loadAdapter(config: RuntimeConfig): Promise<Adapter> {
  const { adapt }: { adapt: Adapt } = createRequire(__filename)(`./${NODE_ADAPTER_FILE}`);
  return adapt(config, runtimeParts(config));
}

/** What runs another program in place of a job's handler. */
export function loadJobAdapter(config: RuntimeConfig): Promise<JobHandler> {
  return createRequire(__filename)(`./${NODE_ADAPTER_FILE}`).adaptJob(config);
}
