/** Bounds held requests, in number and in bytes. */
export class Room {
  private requests = 0;
  private bytes = 0;

  /** @param outer A larger room that this one is part of. */
  constructor(
    private readonly limit: { readonly requests: number; readonly bytes: number },
    private readonly outer?: Room,
  ) {}

  /** Takes a place, if there is one. */
  public enter(bytes: number): boolean {
    const fits = this.requests < this.limit.requests && this.bytes + bytes <= this.limit.bytes;
    if (!fits || this.outer?.enter(bytes) === false) return false;
    this.requests++;
    this.bytes += bytes;
    return true;
  }

  public leave(bytes: number): void {
    this.requests--;
    this.bytes -= bytes;
    this.outer?.leave(bytes);
  }
}
