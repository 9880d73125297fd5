import type { Claim, MemoryBudget } from './budget';
import type { Exchange, Piece } from './exchange';

/** Counts the responses that their callers have yet to read, so that slow readers make further calls wait. */
export class UnsentResponses {
  private readonly bodies = new Map<unknown, Claim & { readers: number }>();
  private readonly streams = new WeakMap<Exchange, Claim>();

  constructor(private readonly budget: MemoryBudget) {}

  public hold(exchange: Exchange, piece: Piece, isLast: boolean): void {
    if (isLast) this.holdEnd(exchange, piece);
    else this.holdStream(exchange, piece);
  }

  /** Bytes that many responses share, as from a cache, count once. */
  private holdEnd(exchange: Exchange, piece: Piece): void {
    const key = typeof piece === 'string' ? exchange : piece;
    const claim = this.bodies.get(key) ?? { bytes: 0, readers: 0 };
    this.bodies.set(key, claim);
    if (claim.readers++ === 0) this.budget.adjust(claim, Buffer.byteLength(piece) * copiesOf(piece));
    exchange.onClose(() => {
      if (--claim.readers > 0) return;
      this.bodies.delete(key);
      this.budget.release(claim, false);
    });
  }

  /** Counts all that is queued, as an app may write on without waiting for its reader. */
  private holdStream(exchange: Exchange, piece: Piece): void {
    const claim = this.streams.get(exchange) ?? this.watchStream(exchange);
    this.budget.adjust(claim, exchange.unsentBytes * copiesOf(piece) - claim.bytes);
  }

  private watchStream(exchange: Exchange): Claim {
    const claim = { bytes: 0 };
    this.streams.set(exchange, claim);
    // Express's `compression` replaces `on`, to give the drains of its own stream.
    exchange.response.prependListener('drain', () => this.budget.adjust(claim, -claim.bytes));
    exchange.onClose(() => this.budget.release(claim, false));
    return claim;
  }
}

/** A socket keeps a string beside its encoded copy. */
function copiesOf(piece: Piece): number {
  return typeof piece === 'string' ? 2 : 1;
}
