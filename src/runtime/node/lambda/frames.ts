// How the pool and our clients talk. A frame is a line `KIND LENGTH`, and then that many bytes of JSON.
// fn_style_lambda.py is the Python end.

/** The file descriptor of a client's socket. */
export const FRAMES_FD = 3;

/** The pool sends a `call`. A client answers with a `result` or an `error`, and says `ready` when it can take the next. */
export type FrameKind = 'call' | 'ready' | 'result' | 'error';

/** What a context says of its call. A `call` frame has these members, and `event`. */
export interface CallDetails {
  readonly requestId: string;
  /** In milliseconds since 1970. */
  readonly deadline: number;
  readonly functionArn: string;
  readonly traceparent?: string;
}

/** An error as Lambda's Runtime API has it. */
export interface ErrorReport {
  readonly errorType?: string;
  readonly errorMessage?: string;
  readonly stackTrace?: readonly unknown[];
}

export interface FrameListener {
  onFrame(kind: FrameKind, body: Buffer): void;
  /** No frame follows. */
  onTooLarge?(): void;
}

export function frame(kind: FrameKind, json: string = ''): string {
  return `${kind} ${Buffer.byteLength(json)}\n${json}`;
}

/** Gives a listener for the `data` of a socket. */
export function readFrames(listener: FrameListener, maxBytes: number = Infinity): (piece: Buffer) => void {
  let pieces: Buffer[] = [];
  let held = 0;
  let needed = 0;
  return (piece) => {
    if (needed === Infinity) return;
    pieces.push(piece);
    held += piece.length;
    if (held < needed) return;
    let rest = pieces.length === 1 ? piece : Buffer.concat(pieces);
    needed = 0;
    for (let lineEnd; (lineEnd = rest.indexOf(10)) >= 0;) {
      const [kind, length] = rest.toString('latin1', 0, lineEnd).split(' ');
      if (!(Number(length) <= maxBytes)) {
        needed = Infinity;
        return listener.onTooLarge?.();
      }
      const end = lineEnd + 1 + Number(length);
      if (end > rest.length) {
        needed = end;
        break;
      }
      listener.onFrame(kind as FrameKind, rest.subarray(lineEnd + 1, end));
      rest = rest.subarray(end);
    }
    pieces = rest.length > 0 ? [rest] : [];
    held = rest.length;
  };
}
