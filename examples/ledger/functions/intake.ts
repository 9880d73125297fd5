import type { Handler } from 'cdk8s-fn/handler';
import type { Entry } from './entry';

export const handler: Handler = async ({ data: entries }, context) => {
  if (!Array.isArray(entries) || !entries.every(isEntry)) {
    const error = 'Send JSON such as [{"id": "1", "customer": "ann", "cents": 500, "currency": "EUR"}].';
    return Response.json({ error }, { status: 400 });
  }
  // If this throws, the client sends all of them again. The ids keep any from being booked twice.
  await context.publish(
    'entries',
    entries.map((entry) => ({ type: 'entry.posted', id: entry.id, subject: entry.customer, data: entry })),
  );
  return { accepted: entries.length };
};

function isEntry(value: Partial<Entry> | null): value is Entry {
  const texts = [value?.id, value?.customer, value?.currency];
  return texts.every((text) => typeof text === 'string' && text !== '') && Number.isSafeInteger(value?.cents);
}
