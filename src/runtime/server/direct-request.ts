import { IncomingMessage } from 'node:http';

/**
 * A request whose body goes from Node's parser straight to a listener, or nowhere.
 * Flowing, ending and destroying a stream for each small body costs more than the rest of a call.
 */
export class DirectRequest extends IncomingMessage {
  /** Gets `null` at the end, and returns whether to read on. Set it as the request arrives, for nothing is kept. */
  public onPiece?: (piece: Buffer | null) => boolean;

  public override push(piece: Buffer | null): boolean {
    const { onPiece } = this;
    // Node keeps a connection's last request, which must not keep its body.
    if (piece === null) this.onPiece = undefined;
    return onPiece?.(piece) ?? true;
  }
}
