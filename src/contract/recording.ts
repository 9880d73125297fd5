/** Fields may be added within a version; a change of meaning needs a new one. */
export const RECORDING_VERSION = 1;

/** The `message` of a log line that holds a recorded call. */
export const RECORDING_MESSAGE = 'Recorded a call';

/** Stands for a credential that was left out. */
export const REDACTED = 'REDACTED';

/** A line of a function's log, written when the response to a sampled call has ended. */
export interface RecordingLine {
  readonly time: string;
  readonly level: 'info';
  readonly message: typeof RECORDING_MESSAGE;
  /** Shared with the call's other lines. A caller can choose it, so it may repeat. */
  readonly callId: string;
  readonly recording: RecordedCall;
}

export interface RecordedCall {
  readonly version: typeof RECORDING_VERSION;
  /** Twelve random hexadecimal digits. */
  readonly id: string;
  /** When the request arrived, in RFC 3339 form. */
  readonly time: string;
  readonly function: string;
  /** The name of the HTTP trigger or schedule. An event from a channel or broker does not say which trigger sent it. */
  readonly trigger?: string;
  /** `public` through an HTTP trigger, also where `RuntimeConfig.publicHostHeader` stands in for a second port. */
  readonly port: 'public' | 'internal';
  /** Set if the route has `auth`, and the request got past it. */
  readonly passedAuth?: true;
  readonly durationMs: number;
  readonly request: RecordedRequest;
  readonly response: RecordedResponse;
}

export interface RecordedMessage {
  /** By lower-case name. Repeated headers are joined. */
  readonly headers: Readonly<Record<string, string>>;
  /** The headers that are `REDACTED`: wholly, or in the parameters of the URL that they hold. Not set if none is. */
  readonly redactedHeaders?: readonly string[];
  /** Not set if there was none. */
  readonly body?: RecordedBody;
}

export interface RecordedRequest extends RecordedMessage {
  readonly method: string;
  /** The path and query, as they were sent but for what is `REDACTED`. The host is among the headers. */
  readonly url: string;
  /** The decoded names of the query parameters that are `REDACTED`. Not set if none is. */
  readonly redactedQuery?: readonly string[];
}

/** Its headers lack those that describe the connection: `connection`, `content-length`, `date` and `transfer-encoding`. */
export interface RecordedResponse extends RecordedMessage {
  /** As in the metrics: 499 if the caller hung up before any answer, and 500 or 504 if a stream failed midway. */
  readonly status: number;
  /** Set if the response was not sent to its end. */
  readonly incomplete?: true;
}

/** Text if it is UTF-8 with no control characters but tabs and line ends, and otherwise base64. */
export type RecordedBody = ({ readonly text: string } | { readonly base64: string }) & {
  /** In bytes, before any cut. For a request that was refused unread: its Content-Length, or 0. */
  readonly size: number;
  /** Set if only the start is here, or nothing of a body that is compressed or was refused unread. */
  readonly truncated?: true;
  /** Set if a part is `REDACTED`. It names the fields, and is empty if only the form of a value gave it away. */
  readonly redactedFields?: readonly string[];
};
