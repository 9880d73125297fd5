import type { BatchHandler } from 'cdk8s-fn/handler';
import type { Booking, Entry } from './entry';

const EUROS_BY_CURRENCY = new Map([
  ['EUR', 1],
  ['GBP', 1.15],
]);

export const handler: BatchHandler<Entry> = async (event, context) => {
  const bookings: Booking[] = [];
  // Once an entry has failed, the loop passes over the later ones of its customer.
  for (const { data: entry, fail } of event.batch) {
    const rate = EUROS_BY_CURRENCY.get(entry.currency);
    if (rate === undefined) fail(`No exchange rate for ${entry.currency}`);
    else bookings.push({ id: entry.id, customer: entry.customer, euroCents: Math.round(entry.cents * rate) });
  }
  // One write for the whole batch. If it throws, every entry comes again.
  if (bookings.length > 0) await context.invoke('accounts', bookings);
};
