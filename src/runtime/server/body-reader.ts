import type { Claim, MemoryBudget } from './budget';
import type { Exchange } from './exchange';
import type { HttpRequest } from '../shared/handler';
import { Refusal } from '../shared/refusal';

/** Gets the whole body or a refusal. It is not called if the request is answered, or its connection closes, first. */
export type OnBody = (body: Buffer | Refusal) => void;

export const NO_BODY = Buffer.alloc(0);
const SMALL_BODY_BYTES = 64 * 1024;
/** Room for a body of unknown length is taken in large steps, or many would get halfway and none would finish. */
const UPLOAD_STEP_BYTES = 8 * 1024 * 1024;

/** Gathers a request's body. It reads no further than the budget has room for. */
export class BodyReader {
  private buffer: Buffer = NO_BODY;
  private size = 0;
  private room = 0;
  private isWaiting = false;
  private hasEnded = false;
  /** Not known for a chunked body. */
  private readonly length?: number;

  constructor(
    private readonly exchange: Exchange,
    private readonly maxBytes: number,
    private readonly budget: MemoryBudget,
    private readonly claim: Claim,
    private readonly onBody: OnBody,
  ) {
    const length = exchange.headers['content-length'];
    this.length = length === undefined ? undefined : Number(length);
  }

  public start(): void {
    const { exchange, length, maxBytes } = this;
    const refusal = (length ?? 0) > maxBytes ? tooLarge(maxBytes) : unsupportedCoding(exchange.headers);
    if (refusal) return this.onBody(refusal);
    exchange.onBodyPiece((piece) => this.receive(piece));
    this.makeRoom(length ?? Math.min(SMALL_BODY_BYTES, maxBytes));
  }

  private makeRoom(room: number): void {
    this.isWaiting = true;
    this.budget.take(this.claim, { bytes: room - this.room, isUpload: room > SMALL_BODY_BYTES }, (refusal) => {
      if (this.exchange.isAnswered) return;
      if (refusal) return this.onBody(refusal);
      this.isWaiting = false;
      this.room = room;
      if (this.hasEnded) this.finish();
      else this.exchange.askForBody();
    });
  }

  /** Returns whether to read on. */
  private receive(piece: Buffer | null): boolean {
    if (piece === null) {
      this.hasEnded = true;
      if (!this.isWaiting) this.finish();
    } else if (this.size + piece.length > this.maxBytes) {
      this.onBody(tooLarge(this.maxBytes));
    } else {
      this.append(piece);
      if (this.size > this.room && !this.isWaiting) {
        this.makeRoom(Math.min(Math.max(UPLOAD_STEP_BYTES, 2 * this.room), this.maxBytes));
      }
    }
    return !this.isWaiting;
  }

  /** Copies each piece, as a list of them would cost hundreds of bytes for a piece of one. */
  private append(piece: Buffer): void {
    const size = this.size + piece.length;
    if (this.size === 0) {
      this.buffer = piece;
    } else {
      if (size > this.buffer.length) {
        const larger = Buffer.allocUnsafe(size <= this.room ? this.room : 2 * size);
        this.buffer.copy(larger, 0, 0, this.size);
        this.buffer = larger;
      }
      this.buffer.set(piece, this.size);
    }
    this.size = size;
  }

  private finish(): void {
    const { buffer, size } = this;
    this.buffer = NO_BODY;
    this.budget.adjust(this.claim, size - this.room);
    this.onBody(size === buffer.length ? buffer : Buffer.from(buffer.subarray(0, size)));
  }
}

export function tooLarge(maxBytes: number): Refusal {
  return new Refusal(
    413,
    `The body is larger than ${maxBytes} bytes. Send less, or raise the function's body size limit.`,
  );
}

function unsupportedCoding(headers: HttpRequest['headers']): Refusal | undefined {
  const { 'content-encoding': coding = 'identity' } = headers;
  if (coding.toLowerCase() === 'identity') return undefined;
  return new Refusal(415, `Content-Encoding "${coding}" is not supported. Send the body uncompressed.`);
}
