/** Lets work start, first come first served, while the bytes of all that runs stay within a limit. */
export class ByteBudget {
  private usedBytes = 0;
  private readonly waiting: Array<{ readonly bytes: number; readonly start: () => void }> = [];

  constructor(private readonly limit: number) {}

  /** Work that is larger than the limit runs alone. */
  public async run<T>(bytes: number, work: () => Promise<T>): Promise<T> {
    if (this.waiting.length === 0 && this.fits(bytes)) this.usedBytes += bytes;
    else await new Promise<void>((start) => this.waiting.push({ bytes, start }));
    try {
      return await work();
    } finally {
      this.usedBytes -= bytes;
      while (this.waiting.length > 0 && this.fits(this.waiting[0].bytes)) {
        const next = this.waiting.shift()!;
        this.usedBytes += next.bytes;
        next.start();
      }
    }
  }

  private fits(bytes: number): boolean {
    return this.usedBytes === 0 || this.usedBytes + bytes <= this.limit;
  }
}
