// Gives each call to a process of a pool, as the event that AWS would have sent.
import { randomUUID } from 'node:crypto';
import type { RouteConfig, RuntimeConfig } from '../../../contract/runtime-config';
import type { Adapt, AdaptedAnswer, Wire } from '../../server/adapter';
import { type Answer, refusalAnswer } from '../../server/answer';
import { isBatch } from '../../server/incoming-batch';
import type { Context, HandlerEvent } from '../../shared/handler';
import { Refusal } from '../../shared/refusal';
import { apiGatewayCall } from '../lambda/events/api-gateway';
import { deliveryCall } from '../lambda/events/delivery';
import { directCall } from '../lambda/events/direct';
import type { Translation } from '../lambda/events/translation';
import { arnOf } from '../lambda/identity';
import { openPool } from '../lambda/pool/open-pool';

interface Incoming {
  readonly event: HandlerEvent;
  readonly context: Context;
  readonly route?: RouteConfig;
  readonly wire: Wire;
  readonly requestId: string;
}

export const adapt: Adapt = async (config) => {
  const pool = await openPool(config);
  const functionArn = arnOf('lambda', `function:${config.name}`);
  return {
    async call(event, context, route, wire) {
      // A call's own id may be the caller's choice, and Lambda code counts on one that is unique.
      const requestId = randomUUID();
      try {
        const translation = translate({ event, context, route, wire, requestId }, config);
        if (!('event' in translation)) return translation as AdaptedAnswer;
        const deadline = Math.round(Date.now() + wire.call.dueAt - performance.now());
        const details = { requestId, deadline, functionArn, traceparent: context.traceparent };
        return translation.answer(await pool.run({ ...details, event: translation.event }, context)) as AdaptedAnswer;
      } catch (error) {
        // The runtime would not know this bundle's class.
        if (!(error instanceof Refusal)) throw error;
        context.log.warn('Refused a request', { status: error.status, reason: error.message });
        return refusalAnswer(error) as AdaptedAnswer;
      }
    },
    stop: () => pool.stop(),
  };
};

function translate({ event, context, route, wire, requestId }: Incoming, config: RuntimeConfig): Translation | Answer {
  const { http } = event;
  if (event.type !== undefined || (!route && isBatch(http.headers))) {
    return deliveryCall(event, config, context.log, route !== undefined);
  }
  return route ? apiGatewayCall({ http, route, incoming: wire.request, requestId, config }) : directCall(http);
}
