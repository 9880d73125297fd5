import { Readable } from 'node:stream';
import { tooLarge } from './body-reader';
import type { Exchange } from './exchange';
import type { Refusal } from '../shared/refusal';

/** What a streamed body holds at most: its own buffer, one read of the socket, and as much on the way out. */
export const STREAM_BYTES = 256 * 1024;
const SMALL_BODY_BYTES = 64 * 1024;

/** A small body is quicker to pass on whole. An event must be read, as it may change its form on the way. */
export function isWorthStreaming({ hasBody, headers }: Exchange): boolean {
  if (!hasBody) return false;
  const isSmall = Number(headers['content-length']) <= SMALL_BODY_BYTES && headers['content-encoding'] === undefined;
  return (
    !isSmall && headers['ce-type'] === undefined && !/^\s*application\/cloudevents/i.test(headers['content-type'] ?? '')
  );
}

/** A request's body as it arrives. The caller is asked for it only once it is read. */
export class BodyStream extends Readable {
  private size = 0;

  /** @param onRefusal Hears that a body of unknown length has passed the limit. The stream then never ends. */
  constructor(
    private readonly exchange: Exchange,
    maxBytes: number,
    onRefusal: (refusal: Refusal) => void,
  ) {
    super();
    exchange.onBodyPiece((piece) => {
      if (this.size > maxBytes) return true;
      this.size += piece?.length ?? 0;
      if (this.size > maxBytes) {
        onRefusal(tooLarge(maxBytes));
        return true;
      }
      exchange.tap?.onBodyPiece(piece);
      // The connection must go on to its next request.
      return this.push(piece) || piece === null;
    });
  }

  public override _read(): void {
    this.exchange.askForBody();
  }
}
