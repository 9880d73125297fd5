/** Runs work one at a time, in the order of asking. A failure stops no later work. */
export class Serial {
  private last: Promise<unknown> = Promise.resolve();

  public run<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.last.then(work);
    this.last = turn.catch(() => undefined);
    return turn;
  }
}
