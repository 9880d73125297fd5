import type { Handler } from 'cdk8s-fn/handler';

/** POST approves an order, and GET shows it. A real desk would have `auth`, and take the name from there. */
export const handler: Handler<{ by: string }> = async ({ http, data }, { workflow }) => {
  const [orders, id] = [workflow('order'), http.params.id!];
  const run = await orders.get(id);
  if (!run) return new Response('There is no such order.', { status: 404 });
  if (http.method !== 'POST') return run;
  if (run.status !== 'running' && run.status !== 'waiting') return new Response('It is too late.', { status: 409 });
  await orders.signal(id, 'approval', { by: data.by });
  return orders.get(id, { waitSeconds: 10 });
};
