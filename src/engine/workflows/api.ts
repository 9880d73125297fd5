// What a workflow serves at its address, in a dispatcher and on this machine alike.
import { checkData, checkName } from './limits';
import { runEvent } from './outbox';
import type { Workflows } from './workflows';
import type { RunApi } from '../../contract/workflow-api';
import { type Report, REPORTS_PATH } from '../../contract/workflow-turn';
import { eventIn, type Message } from '../../runtime/shared/cloud-event';
import { randomId } from '../../runtime/shared/ids';
import { parseJson } from '../../runtime/shared/payload';
import { Refusal } from '../../runtime/shared/refusal';
import { readTrace } from '../../runtime/shared/trace';
import { identityOf } from '../identity';

type Handlers = {
  readonly [Path in keyof RunApi]: (
    workflows: Workflows,
    workflow: string,
    request: RunApi[Path]['request'],
    traceparent?: string,
  ) => Promise<RunApi[Path]['answer']>;
};

const runId = (id: unknown): string => checkName("A run's id", id);

export const RUN_API: Handlers = {
  '/start': (workflows, workflow, { id = randomId(), data }, traceparent) => {
    const event = runEvent(workflow, checkData("The run's data", data), { id: runId(id), traceparent });
    return workflows.start(workflow, event, { id });
  },
  '/signal': ({ ask }, workflow, { id, name, data, key = randomId() }) =>
    ask(workflow, 'signal', {
      id: runId(id),
      name: checkName("A signal's name", name),
      data: checkData(`The signal "${name}"`, data),
      key: checkName("A signal's key", key),
    }),
  '/get': ({ ask }, workflow, { id, waitMs }) => ask(workflow, 'get', { id: runId(id), waitMs: Number(waitMs) || 0 }),
  '/cancel': ({ ask }, workflow, { id }) => ask(workflow, 'cancel', { id: runId(id) }),
};

/**
 * Gives the body of a 200, or nothing for a 202. Knative's broker would take a body for a failure. Rejects with a `Refusal`.
 *
 * @param path What follows the workflow's address.
 */
export async function serveWorkflow(
  workflows: Workflows,
  workflow: string,
  path: string,
  message: Message,
): Promise<object | undefined> {
  const traceparent = readTrace(message.headers)?.traceparent;
  if (path === REPORTS_PATH || Object.hasOwn(RUN_API, path)) {
    const request = Object(parseJson(message.body));
    if (path !== REPORTS_PATH) return RUN_API[path as keyof RunApi](workflows, workflow, request, traceparent);
    if (!Array.isArray(request.reports)) throw new Refusal(400, 'This takes the reports of turns.');
    return { receipts: await workflows.report(workflow, request.reports as Report[]) };
  }
  const event = path === '' || path === '/' ? eventIn(message) : undefined;
  if (event === undefined) {
    const paths = Object.keys(RUN_API).join(', ');
    throw new Refusal(400, `Post a CloudEvent to start a run, or JSON to one of these below the address: ${paths}.`);
  }
  const traced = { ...event, attributes: { ...(traceparent && { traceparent }), ...event.attributes } };
  await workflows.start(workflow, traced, { identity: identityOf(workflow, event) });
  return undefined;
}
