import { loadHandler } from '../load';
import { CloudEvent } from './shared/cloud-event';
import { ExpressRequest } from './shared/express-request';
import { ExpressResponse } from './shared/express-response';
import { isEvent, toAdapter } from './shared/platform';
import type { Adapt } from '../../server/adapter';
import { checkFinished } from '../../server/mistaken-result';
import { encodePayload } from '../../shared/payload';

export const adapt: Adapt = async (config) => {
  const handler = await loadHandler<(context: object) => unknown>(config);
  return toAdapter(config, (call) => {
    const cloudevent = isEvent(call.event) ? CloudEvent.of(call.event) : undefined;
    const response = new ExpressResponse();
    // The operator's runtime ends the response with whatever the handler returns.
    const work = async (): Promise<void> => {
      const result = await handler({ request: new ExpressRequest(call), response, cloudevent });
      if (response.finished) return;
      checkFinished(result);
      const payload = encodePayload(result);
      if (payload && !response.hasHeader('content-type')) response.setHeader('content-type', payload.contentType);
      response.end(payload?.body);
    };
    return response.answerBy(call, work, () => response.sendStatus(500));
  });
};
