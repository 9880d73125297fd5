import { BoundAddress } from './address';
import { MAX_BATCH_BYTES } from '../../contract/batch';
import { DeliveryTopology } from '../../contract/topology';
import { MAX_JOB_EVENT_BYTES } from '../../rules/job-event';
import { Checker } from '../core/checks/checker';
import { isHub, isWorkflow } from '../core/destination';
import { DeliveryPolicy } from '../core/events/delivery';
import { FlowNode } from '../core/events/flow';

const DEFAULT_BYTES = 1024 * 1024;
/** Room for an event's attributes. A batch that still proves too large is tried again in halves. */
const ATTRIBUTE_BYTES = 512;

/**
 * Fits a trigger's batches to its target and its rate limit.
 *
 * @param node What the app knows of the target, if it is one of its own.
 */
export function bindBatch(
  check: Checker,
  { batch, rateLimit }: DeliveryPolicy,
  { address, endpoint, description }: BoundAddress,
  node: FlowNode | undefined,
): DeliveryTopology['batch'] {
  if (batch === undefined) return undefined;
  if (isHub(endpoint)) {
    check.fail(
      `\`delivery.batch\` needs a handler, and the ${description} only passes events on. Set it on the trigger of the function that handles them.`,
    );
  } else if (isWorkflow(endpoint)) {
    check.fail(`Each event starts a run of its own in the ${description}. Remove \`delivery.batch\`.`);
  } else if (node?.refusesBatches) {
    check.fail(
      `The ${description} has a \`handlerStyle\` that takes one event a call. Remove \`delivery.batch\`, or remove \`handlerStyle\` and read \`event.batch\`.`,
    );
  }

  // A larger batch would break the limit by itself.
  const maxSize = Math.min(batch.maxSize, rateLimit?.events ?? Infinity);
  const isJob = address.kind === 'job';
  const requestBytes = isJob ? MAX_JOB_EVENT_BYTES : (node?.maxBodyBytes ?? Infinity);
  // Data may travel as base64, which makes four bytes of three.
  const fitting = Math.floor((Math.max(requestBytes - maxSize * ATTRIBUTE_BYTES, requestBytes / 2) * 3) / 4);
  const { maxBytes = Math.min(DEFAULT_BYTES, fitting), maxWaitMs } = batch;
  if (maxBytes > Math.min(fitting, MAX_BATCH_BYTES)) {
    const [limit, fix] =
      fitting > MAX_BATCH_BYTES
        ? [`a batch holds at most ${MAX_BATCH_BYTES}`, '']
        : [
            `only ${fitting} are sure to fit in a call of the ${description}`,
            isJob ? '' : ', or raise its `maxBodySize`',
          ];
    check.fail(`\`delivery.batch.maxBytes\` is ${maxBytes} bytes, but ${limit}. Lower it${fix}.`);
  }
  return { maxSize, maxBytes, maxWaitMs };
}
