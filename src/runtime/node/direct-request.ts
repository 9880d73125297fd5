import { IncomingMessage } from 'node:http';

/**
 * A request whose body goes from Node's parser straight to a listener, or nowhere.
 * Flowing, ending and destroying a stream for each small body costs more than the rest of a call.
 */
export class DirectRequest extends IncomingMessage {
  /** Gets `null` at the end. Set it as the request arrives, for nothing is kept. */
  public onPiece?: (piece: Buffer | null) => void;

  public override push(piece: Buffer | null): boolean {
    this.onPiece?.(piece);
    return true;
  }
}
