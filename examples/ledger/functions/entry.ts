/** What a client posts. */
export interface Entry {
  readonly id: string;
  readonly customer: string;
  readonly cents: number;
  readonly currency: string;
}

/** An entry in the ledger's own currency. */
export interface Booking {
  readonly id: string;
  readonly customer: string;
  readonly euroCents: number;
}
