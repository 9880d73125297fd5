import { kafkaRecords, rabbitMqMessages } from './brokers';
import type { Delivered, Shape } from './delivered';
import { envelopes, scheduledEvent } from './event-bridge';
import { failedIdsIn } from './item-failures';
import { s3Records } from './s3';
import { hubRecords, sqsRecords } from './sqs';
import { parseResult, type Translation } from './translation';
import { ATTEMPT_HEADER, type BatchFailure, ORDER_BY_HEADER, SKIPPED_STATUS } from '../../../../contract/batch';
import { INPUT_HEADER, type InputKind, type RuntimeConfig, TRIGGER_HEADER } from '../../../../contract/runtime-config';
import { ACCEPTED, type Answer, replyHeaders } from '../../../server/answer';
import { partialAnswer } from '../../../server/batch-answer';
import { attemptOf, IncomingBatch, isBatch } from '../../../server/incoming-batch';
import { checkDroppedResult } from '../../../server/mistaken-result';
import { eventsInBatch } from '../../../shared/batch';
import { type CloudEvent, eventIn } from '../../../shared/cloud-event';
import type { HandlerEvent, HttpRequest, Logger } from '../../../shared/handler';
import { derivedId } from '../../../shared/ids';
import { JSON_TYPE } from '../../../shared/payload';
import { Refusal } from '../../../shared/refusal';

const SHAPES = new Map<string | undefined, Shape>(
  Object.entries({
    bucket: s3Records,
    kafka: kafkaRecords,
    kubernetes: envelopes,
    nats: hubRecords,
    rabbitmq: rabbitMqMessages,
    schedule: scheduledEvent,
    sqs: sqsRecords,
  } satisfies Record<InputKind | 'schedule', Shape>),
);
/** Knative does not name an event's source, so there its type has to. */
const KNATIVE_INPUT = /^dev\.knative\.(?:(kafka)\.event|(apiserver)\..*|sources\.ping)$/;
const LISTED = 'The handler listed the message in batchItemFailures.';

interface Member extends Delivered {
  /** Its place in the batch. */
  readonly index: number;
}

/**
 * A call with one event or a batch. It is answered at once if none of its events can be read.
 * @param isPublic A stranger must not choose the event's shape.
 */
export function deliveryCall(
  call: HandlerEvent,
  config: RuntimeConfig,
  log: Logger,
  isPublic: boolean,
): Translation | Answer {
  const { headers } = call.http;
  const { members, unread } = membersOf(call, log);
  if (members.length === 0) return partialAnswer(unread);
  const shape = SHAPES.get(isPublic ? undefined : inputOf(call)) ?? hubRecords;
  const origin = {
    name: (headers[TRIGGER_HEADER] ?? config.name).replaceAll('/', '-'),
    orderBy: headers[ORDER_BY_HEADER],
    isBatch: isBatch(headers),
  };
  const hasMessageIds = shape === hubRecords || shape === sqsRecords;
  return {
    event: shape(members, origin),
    answer(json) {
      const result = parseResult(json);
      checkNoFailingStatus(result);
      const failedIds = failedIdsIn(
        result,
        new Set(hasMessageIds ? members.map(({ attributes }) => attributes.id) : []),
      );
      // Two events may have one id, and then either may be meant.
      const failed = members.filter(({ attributes }) => failedIds?.has(attributes.id));
      if (failed.length > 0 && !origin.isBatch) throw Object.assign(new Error(LISTED), { stack: undefined });
      for (const { attributes, attempt } of failed) {
        log.error('An event of the batch failed', { eventId: attributes.id, attempt, reason: LISTED });
      }
      const failures = [...unread, ...failed.map(({ index }) => ({ index, reason: LISTED }))];
      const isReply = config.replyType !== undefined && result !== null && failedIds === undefined;
      const reply = isReply ? replyOf(json, { ...call, id: call.id ?? idOf(members) }, config) : undefined;
      return failures.length > 0 ? partialAnswer(failures, reply) : (reply ?? ACCEPTED);
    },
  };
}

function inputOf({ type = '', http: { headers } }: HandlerEvent): string | undefined {
  if (headers[INPUT_HEADER] !== undefined || headers[ATTEMPT_HEADER] !== undefined) return headers[INPUT_HEADER];
  const [isKnown, kafka, apiServer] = KNATIVE_INPUT.exec(type) ?? [];
  return isKnown && (kafka ?? (apiServer ? 'kubernetes' : 'schedule'));
}

function membersOf(call: HandlerEvent, log: Logger): { members: Member[]; unread: BatchFailure[] } {
  const { headers, rawBody } = call.http;
  const body = rawBody as Buffer;
  const events = isBatch(headers) ? eventsInBatch(body) : [eventIn({ headers, body }, call)!];
  const attempts = headers[ATTEMPT_HEADER]?.split(',');
  const members: Member[] = [];
  const unread: BatchFailure[] = [];
  const blocked = blockedByUnread(events, headers, body);
  for (const [index, event] of events.entries()) {
    if (event instanceof Refusal) {
      log.error('An event of the batch failed', { index, reason: event.message });
      unread.push({ index, status: event.status, reason: event.message });
    } else if (blocked.has(index)) {
      unread.push({ index, status: SKIPPED_STATUS });
    } else {
      members.push({ ...event, index, attempt: attemptOf(attempts?.[index]) ?? 1 });
    }
  }
  return { members, unread };
}

/** The events that must wait for an earlier one of their key, which could not be read. */
function blockedByUnread(
  events: readonly (CloudEvent | Refusal)[],
  headers: HttpRequest['headers'],
  body: Buffer,
): Set<number> {
  if (!events.some((event) => event instanceof Refusal)) return new Set();
  const { failures } = IncomingBatch.ofRequest(headers, body);
  return new Set(failures.map(({ index }) => index));
}

/** Lambda would take `{ statusCode: 500 }` for a success, though its author meant a failure. */
function checkNoFailingStatus(result: unknown): void {
  try {
    checkDroppedResult(result);
  } catch {
    throw new TypeError(
      'The handler answered an event with a failing statusCode, so the event has failed. Throw instead.',
    );
  }
}

function idOf(members: readonly Member[]): string {
  return derivedId(members.map(({ attributes }) => [attributes.source, attributes.id]));
}

function replyOf(json: Buffer, call: HandlerEvent, config: RuntimeConfig): Answer {
  return { status: 200, headers: [['content-type', JSON_TYPE], ...replyHeaders(call, config)], body: json };
}
