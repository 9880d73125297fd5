import type { Handler } from 'cdk8s-fn/handler';
import type { Booking } from './entry';

// This stands in for a database: it forgets everything when its pod stops.
const accounts = new Map<string, Map<string, number>>();

export const handler: Handler<Booking[]> = ({ data: bookings, http }) => {
  if (http.method === 'GET') {
    const account = accounts.get(http.params.customer) ?? new Map<string, number>();
    return { euroCents: [...account.values()].reduce((sum, cents) => sum + cents, 0), entries: [...account.keys()] };
  }
  for (const { id, customer, euroCents } of bookings) {
    const account = accounts.get(customer) ?? new Map<string, number>();
    // An event may be delivered twice.
    if (!account.has(id)) accounts.set(customer, account.set(id, euroCents));
  }
  return undefined;
};
