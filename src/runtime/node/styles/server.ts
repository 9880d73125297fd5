// Passes each call on to a program that serves HTTP.
import { setTimeout as sleep } from 'node:timers/promises';
import { answerToEvent, inBinaryMode, isEvent } from './shared/platform';
import { TRIGGER_HEADER } from '../../../contract/runtime-config';
import type { Adapt, AdaptedAnswer, Wire } from '../../server/adapter';
import { refusalAnswer } from '../../server/answer';
import { describeCall } from '../../server/describe-call';
import { Refusal } from '../../shared/refusal';
import { callHeaders } from '../children/call-headers';
import { ChildServer } from '../children/child-server';
import { forward } from '../children/forward';

/** A process's connections close just before its end is seen. */
const END_NOTICE_MS = 100;
const NO_ANSWER = new Refusal(502, "The function's program gave no answer. Its log has the cause, under this call id.");

export const adapt: Adapt = async (config) => {
  const server = await ChildServer.start(config);
  const { host, port, broken } = server;

  /** A dispatcher counts a 502 as a try, and a call that broke with its pod not. Another event may be to blame. */
  const answerUnanswered = async (wire: Wire): Promise<AdaptedAnswer | undefined> => {
    const isDelivery = wire.request.headers[TRIGGER_HEADER] !== undefined;
    if (isDelivery && (await Promise.race([broken, sleep(END_NOTICE_MS)]))) return void wire.request.socket.destroy();
    return refusalAnswer(NO_ANSWER, wire.call.id) as AdaptedAnswer;
  };

  return {
    streamsBodies: true,
    takesWebSockets: true,
    broken,
    call(event, context, route, wire) {
      const answersEvent = isEvent(event);
      const binary = answersEvent ? inBinaryMode(event) : undefined;
      const headers = callHeaders(event, context, wire, binary?.headers);
      const body = binary?.body ?? (event.http.rawBody as Buffer);
      const answer = forward(wire, { host, port, headers, body, awaitsFirstPiece: answersEvent });
      const settled = answersEvent ? answer.then((given) => given && answerToEvent(given, event, config)) : answer;
      return settled.catch(({ message: reason }: Error) => {
        if (wire.isAnswered) return undefined;
        wire.isFailureLogged = true;
        context.log.error('The program gave no answer', { ...describeCall(event.http, route), reason });
        return answerUnanswered(wire);
      });
    },
    // An image has its own liveness probe, and a restart of this container would not mend it.
    isHealthy: async (probe) => (probe === 'liveness' && config.child!.port !== undefined) || server.isHealthy(),
    stop: (signal) => server.stop(signal),
  };
};
