import { MAX_TURN_BYTES, type Turn, TURN_TYPE, type TurnEnding, turnTimeoutMs } from '../../../contract/workflow-turn';
import type { Adapt, AdaptedAnswer } from '../../server/adapter';
import { refusalAnswer } from '../../server/answer';
import type { JobEvent, WorkflowHandler } from '../../shared/handler';
import { readStructuredEvent } from '../../shared/incoming-event';
import { JSON_TYPE } from '../../shared/payload';
import { Refusal } from '../../shared/refusal';
import { readTrace } from '../../shared/trace';
import { loadHandler } from '../load';
import { toRunError } from '../workflow/errors';
import { TurnPlayer } from '../workflow/turn';

const DEFAULT_STEP_TIMEOUT_MS = 30_000;
const NO_TURN = refusalAnswer(
  new Refusal(403, 'This is the pod of a workflow. Start a run with a trigger, `context.workflow` or `cdk8s-fn runs`.'),
) as AdaptedAnswer;

/** The replay client, by the protocol in `contract/workflow-turn.ts`. */
export const adapt: Adapt = async (config, parts) => {
  const handler = await loadHandler<WorkflowHandler>(config);
  const { timeoutMs = DEFAULT_STEP_TIMEOUT_MS, workflow: { version } = { version: 1 } } = config;
  return {
    limits: { timeoutMs: turnTimeoutMs(timeoutMs), maxBodyBytes: MAX_TURN_BYTES },
    call({ http, type }, context, route, wire) {
      // An event whose data has the type of a turn is still an event.
      if (route || type !== undefined || http.headers['content-type'] !== TURN_TYPE) return NO_TURN;
      const turn: Turn = JSON.parse((http.rawBody as Buffer).toString());
      if (turn.version > version) return answer({ outcome: 'outdated', version });
      let event: JobEvent;
      try {
        event = readStructuredEvent({ ...turn.event.attributes, data_base64: turn.event.base64 });
      } catch (error) {
        return answer({ outcome: 'threw', error: { message: toRunError(error).message } });
      }
      const trace = readTrace(http.headers);
      const ids = { callId: parts.callIdOf(context), traceId: trace?.id, runId: turn.id };
      const isLeaving = (): boolean => wire.isDraining || wire.isAnswered;
      const setting = { parts, ids, uid: turn.uid, event, trace, timeoutMs };
      return new TurnPlayer(turn, setting, isLeaving).play(handler).then(answer);
    },
  };
};

function answer(ending: TurnEnding): AdaptedAnswer {
  return { status: 200, headers: [['content-type', JSON_TYPE]], body: JSON.stringify(ending) };
}
