import { setImmediate } from 'node:timers/promises';

const STRINGIFIED_OBJECT = Buffer.from(String({}));

/** The pieces of a streamed body, whichever kind of stream or generator makes them. */
export class Chunks {
  /** Nothing if `value` is not a stream. Strings, bytes and arrays are iterable, but they are whole values. */
  public static of(value: unknown): Chunks | undefined {
    if (typeof value !== 'object' || value === null) return undefined;
    const source = value as Partial<ReadableStream<unknown> & Generator<unknown> & { destroy(): void }>;
    if (typeof source.getReader === 'function') {
      const reader = source.getReader();
      return new Chunks(
        () => reader.read(),
        () => reader.cancel(),
      );
    }
    const iterator =
      source[Symbol.asyncIterator]?.() ?? (typeof source.next === 'function' ? source[Symbol.iterator]?.() : undefined);
    return (
      iterator &&
      new Chunks(
        () => iterator.next(),
        () => {
          // A Node stream's iterator would wait for the next piece before it ended.
          source.destroy?.();
          return iterator.return?.(undefined);
        },
      )
    );
  }

  /** The end of the stream waits for this, and fails with it. */
  public beforeEnd?: () => Promise<void>;
  private peeked?: Chunk;
  private readAhead: Promise<Step>[] = [];

  private constructor(
    private readonly read: () => Step | Promise<Step>,
    private readonly stop: () => unknown,
  ) {}

  /** Nothing at the end. */
  public async next(): Promise<Chunk | undefined> {
    const { peeked } = this;
    this.peeked = undefined;
    if (peeked !== undefined) return peeked;
    const { done, value } = await (this.readAhead.shift() ?? this.read());
    if (done) return void (await this.beforeEnd?.());
    if (value instanceof Uint8Array && STRINGIFIED_OBJECT.equals(value)) {
      throw new TypeError(
        `The response is the text "${STRINGIFIED_OBJECT}". To send an object, use Response.json(value).`,
      );
    }
    if (typeof value === 'string' || value instanceof Uint8Array) return value;
    await this.cancel();
    throw new TypeError(
      `A stream must yield strings or bytes, not a value of type ${typeof value}. Use JSON.stringify.`,
    );
  }

  public async peek(): Promise<Chunk | undefined> {
    return (this.peeked = await this.next());
  }

  /** Whether the stream ends at once after one piece, as that of `Response.json` does. */
  public isWhole(): Promise<boolean> {
    const first = Promise.resolve(this.read());
    const second = first.then((step) => (step.done ? step : this.read()));
    this.readAhead = [first, second];
    return Promise.race([second.then(({ done = false }) => done).catch(() => false), setImmediate(false)]);
  }

  /** Lets the source clean up. Its errors have already come out of `next`, or have nobody left to hear them. */
  public async cancel(): Promise<void> {
    try {
      await this.stop();
    } catch {}
  }

  /** A generator does its work only while it is read, even if nobody wants the pieces. */
  public async discard(): Promise<void> {
    while (!(await this.read()).done);
  }
}

type Chunk = string | Uint8Array;

interface Step {
  readonly done?: boolean;
  readonly value?: unknown;
}
