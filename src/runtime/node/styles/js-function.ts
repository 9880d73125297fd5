import type { Adapt } from '../adapter';
import { loadHandler } from '../load';
import { encodePayload } from '../payload';
import { CloudEvent } from './shared/cloud-event';
import { ExpressRequest } from './shared/express-request';
import { isEvent, toAdapter } from './shared/platform';

export const adapt: Adapt = async (config) => {
  const handler = await loadHandler<(context: object) => unknown>(config);
  return toAdapter(config, async (call) => {
    const cloudevent = isEvent(call.event) ? CloudEvent.of(call.event) : undefined;
    const payload = encodePayload(await handler({ request: new ExpressRequest(call), cloudevent }));
    return { status: 200, headers: payload ? [['content-type', payload.contentType]] : [], body: payload?.body };
  });
};
