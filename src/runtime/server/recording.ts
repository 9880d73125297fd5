import { isUtf8 } from 'node:buffer';
import type { Tap } from './adapter';
import type { Exchange } from './exchange';
import { isBatch } from './incoming-batch';
import {
  type RecordedBody,
  type RecordedCall,
  type RecordedMessage,
  type RecordedRequest,
  RECORDING_MESSAGE,
  RECORDING_VERSION,
} from '../../contract/recording';
import { type RecordingConfig, type RouteConfig, SCHEDULE_SOURCE } from '../../contract/runtime-config';
import { redactBody } from '../../rules/body-redaction';
import { Redaction } from '../../rules/redaction';
import { randomHex } from '../shared/ids';
import { writeLine } from '../shared/log';
import type { HeaderList } from '../shared/refusal';

interface Outcome {
  readonly callId: string;
  readonly function: string;
  /** Set for a public request. */
  readonly httpTrigger?: string;
  readonly status: number;
  readonly durationMs: number;
  readonly isComplete: boolean;
}

const CONTROL_CHARACTER = /[\0-\x08\x0b\x0c\x0e-\x1f]/;
const LONGEST_CHARACTER_BYTES = 4;

/** Gathers one call for the log. It keeps copies, as a handler may change what it is given. */
export class Recording implements Tap {
  /** Nothing for a call that is not among the sample. */
  public static sample(
    config: RecordingConfig,
    routes: readonly RouteConfig[] | undefined,
    exchange: Exchange,
  ): Recording | undefined {
    return Math.random() * 100 < config.samplePercent ? new Recording(config, routes ?? [], exchange) : undefined;
  }

  private readonly time = new Date().toISOString();
  private readonly redaction: Redaction;
  private readonly request: Pick<Exchange, 'method' | 'path' | 'rawQuery'>;
  private readonly requestHeaders: HeaderList;
  private readonly requestBody: BodyStart;
  private readonly responseBody: BodyStart;
  private passedAuth = false;
  private isAdmitted = false;
  private isBodyWhole = false;
  /** Stands for a body that was not admitted, or not read to its end. */
  private readonly unreadBody?: RecordedBody;
  private responseHeaders: HeaderList = [];

  private constructor(
    private readonly config: RecordingConfig,
    private readonly routes: readonly RouteConfig[],
    { method, path, rawQuery, headers }: Exchange,
  ) {
    // In a batch, what was the header `ce-subject` is the field `subject`.
    const fields = isBatch(headers) ? config.redact?.map((name) => name.replace(/^ce-/, '')) : undefined;
    this.redaction = new Redaction({ names: config.redact?.concat(fields ?? []), routes });
    this.request = { method, path, rawQuery };
    this.requestHeaders = Object.entries(headers as Record<string, string>);
    this.requestBody = new BodyStart(config.maxBodyBytes);
    this.responseBody = new BodyStart(config.maxBodyBytes);
    const size = Number(headers['content-length'] ?? 0);
    if (size > 0 || headers['transfer-encoding']) this.unreadBody = { text: '', size, truncated: true };
  }

  /** @param body Not set if it is streamed. */
  public onAdmitted(body: Buffer | undefined, passedAuth: boolean): void {
    this.passedAuth = passedAuth;
    this.isAdmitted = true;
    if (body === undefined) return;
    this.onBodyPiece(body);
    this.onBodyPiece(null);
  }

  public onBodyPiece(piece: Uint8Array | null): void {
    if (piece === null) this.isBodyWhole = true;
    else this.requestBody.add(piece);
  }

  public onHeaders(headers: HeaderList): void {
    this.responseHeaders = headers;
  }

  public onPiece(piece: string | Uint8Array): void {
    this.responseBody.add(typeof piece === 'string' ? Buffer.from(piece) : piece);
  }

  public write(outcome: Outcome): void {
    const request = this.requestOf(outcome.httpTrigger);
    const source = request.headers['ce-source'];
    const schedule = source?.startsWith(`${SCHEDULE_SOURCE}/`) ? source.split('/').pop() : undefined;
    const recording: RecordedCall = {
      version: RECORDING_VERSION,
      id: randomHex(),
      time: this.time,
      function: outcome.function,
      trigger: outcome.httpTrigger ?? schedule,
      port: outcome.httpTrigger === undefined ? 'internal' : 'public',
      passedAuth: this.passedAuth || undefined,
      durationMs: Math.round(outcome.durationMs * 1000) / 1000,
      request,
      response: {
        status: outcome.status,
        ...this.messageOf(this.responseHeaders, this.responseBody),
        incomplete: outcome.isComplete ? undefined : true,
      },
    };
    writeLine('info', RECORDING_MESSAGE, { callId: outcome.callId }, { recording });
  }

  private requestOf(httpTrigger: string | undefined): RecordedRequest {
    const { method, path, rawQuery } = this.request;
    // The parameters of another trigger's route say nothing of this path.
    const routes = this.routes.filter(({ trigger }) => trigger === (httpTrigger ?? trigger));
    const shownPath = new Redaction({ names: this.config.redact, routes }).ofPath(path);
    const found = new Set<string>();
    const url = rawQuery ? `${shownPath}?${this.redaction.ofQuery(rawQuery, found)}` : shownPath;
    const message = this.messageOf(this.requestHeaders, this.requestBody);
    const body = this.isAdmitted && this.isBodyWhole ? message.body : this.unreadBody;
    return { method, url, redactedQuery: listOf(found), ...message, body };
  }

  private messageOf(list: HeaderList, body: BodyStart): RecordedMessage {
    const found = new Set<string>();
    const headers = this.redaction.ofHeaders(list, found);
    return { headers, redactedHeaders: listOf(found), body: body.toRecord(this.redaction, Object.fromEntries(list)) };
  }
}

/** The first bytes of a body, and the count of them all. */
class BodyStart {
  private readonly pieces: Buffer[] = [];
  private size = 0;

  constructor(private readonly maxBytes: number) {}

  public add(piece: Uint8Array): void {
    if (this.size < this.maxBytes) this.pieces.push(Buffer.from(piece.subarray(0, this.maxBytes - this.size)));
    this.size += piece.length;
  }

  public toRecord(redaction: Redaction, headers: Readonly<Record<string, string>>): RecordedBody | undefined {
    const { size } = this;
    if (size === 0) return undefined;
    // What is compressed cannot be searched for credentials.
    if ((headers['content-encoding'] ?? 'identity') !== 'identity') return { text: '', size, truncated: true };
    const start = Buffer.concat(this.pieces);
    const truncated = size > start.length || undefined;
    const found = new Set<string>();
    const shown = redactBody(redaction, start, headers['content-type'] ?? '', found);
    const redactedFields = shown.equals(start) ? undefined : [...found];
    return { ...contentOf(shown, truncated === true), size, truncated, redactedFields };
  }
}

function contentOf(bytes: Buffer, isCut: boolean): { text: string } | { base64: string } {
  // The cut may have split a character.
  for (let dropped = 0; dropped < Math.min(bytes.length, isCut ? LONGEST_CHARACTER_BYTES : 1); dropped++) {
    const start = bytes.subarray(0, bytes.length - dropped);
    if (!isUtf8(start)) continue;
    const text = start.toString();
    if (CONTROL_CHARACTER.test(text)) break;
    return { text };
  }
  return { base64: bytes.toString('base64') };
}

function listOf(names: ReadonlySet<string>): string[] | undefined {
  return names.size > 0 ? [...names] : undefined;
}
