import type { WebhookConfig } from '../contract/auth';
import type { Message } from '../runtime/shared/cloud-event';

/** What a sender says of one delivery. A repeat of the delivery has the same `id`. */
export interface WebhookDelivery {
  readonly id?: string;
  /** The sender's name for the kind of event, such as `push` or `invoice.paid`. */
  readonly name?: string;
}

interface Payload {
  readonly id?: unknown;
  readonly type?: unknown;
  readonly event_id?: unknown;
  readonly event?: { readonly type?: unknown };
}

const MAX_LENGTH = 256;

export function describeWebhook(scheme: WebhookConfig['scheme'], { headers, body }: Message): WebhookDelivery {
  if (scheme === 'github') return described(headers['x-github-delivery'], headers['x-github-event']);
  const payload = payloadOf(body);
  if (scheme === 'slack') return described(payload.event_id, payload.event?.type ?? payload.type);
  return described(scheme === 'stripe' ? payload.id : (headers['webhook-id'] ?? headers['svix-id']), payload.type);
}

function described(...values: [id: unknown, name: unknown]): WebhookDelivery {
  const [id, name] = values.map((value) =>
    typeof value === 'string' && value !== '' && value.length <= MAX_LENGTH ? value : undefined,
  );
  return { id, name };
}

function payloadOf(body: Buffer): Payload {
  try {
    return JSON.parse(body.toString()) ?? {};
  } catch {
    // Slack sends its commands as forms.
    return {};
  }
}
