/** A call that waits for an issuer holds a slot. Anyone can cause such a wait, so those calls get a quarter of the slots. */
export class WaitingRoom {
  private free: number;

  constructor(maxConcurrency = Infinity) {
    this.free = Math.ceil((maxConcurrency - 1) / 4);
  }

  /** False, at once, if there is no room to wait. */
  public async waitFor(fetching: Promise<void> | undefined): Promise<boolean> {
    if (fetching === undefined) return true;
    if (this.free <= 0) return false;
    this.free--;
    await fetching.finally(() => this.free++);
    return true;
  }
}
