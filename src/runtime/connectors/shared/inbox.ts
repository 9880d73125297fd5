/** Holds what an input has fetched ahead, until it is read. It serves one connection, and one reader. */
export class Inbox<T> {
  private readonly items: T[] = [];
  private failure?: Error;
  private wake?: () => void;

  public get size(): number {
    return this.items.length;
  }

  public put(item: T): void {
    this.items.push(item);
    this.wake?.();
  }

  /** Makes every `take` reject. The first cause counts, as later ones follow from it. */
  public fail(cause: Error): void {
    this.failure ??= cause;
    this.wake?.();
  }

  /** The oldest items, as soon as there is one. It gives none once `stopping` is aborted. */
  public async take(stopping: AbortSignal, limit: number = Infinity): Promise<T[]> {
    if (this.items.length === 0 && this.failure === undefined && !stopping.aborted) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        stopping.addEventListener('abort', this.wake);
      });
      stopping.removeEventListener('abort', this.wake!);
    }
    this.throwIfFailed();
    return stopping.aborted ? [] : this.items.splice(0, limit);
  }

  public throwIfFailed(): void {
    if (this.failure !== undefined) throw this.failure;
  }
}
