import type { Handler } from 'cdk8s-fn/handler';

interface Payment {
  readonly key: string;
  readonly order: string;
  readonly cents: number;
}

/** Stands in for a payment provider, which books each idempotency key once. */
const payments = new Map<string, Payment>();

export const handler: Handler<Payment> = ({ http, data }) => {
  if (http.method === 'GET') return [...payments.values()].map(({ order, cents }) => ({ order, cents }));
  payments.set(data.key, data);
  return { receipt: data.key };
};
