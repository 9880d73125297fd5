import type { Engine } from './engine';
import { RUN_API } from './workflows/api';
import type { AdminApi } from '../contract/dispatcher';
import { Refusal } from '../runtime/shared/refusal';

type Handlers = {
  readonly [Path in keyof AdminApi]: (
    engine: Engine,
    request: AdminApi[Path]['request'],
  ) => Promise<AdminApi[Path]['answer']>;
};

const HANDLERS: Handlers = {
  '/queues': async (engine) => {
    const queues = await engine.states();
    const workflows = await engine.workflows.states(queues.map(({ storedAs }) => storedAs));
    return { queues, ...(workflows.length > 0 && { workflows }) };
  },
  '/queues/list': async ({ queues }, { after, ...selection }) => ({ events: await queues.page(selection, after) }),
  '/queues/move': async ({ queues }, { from, to }) => ({ count: await queues.move(from, to) }),
  '/queues/purge': async ({ queues }, { trigger, states }) => ({ count: await queues.purge(trigger, states) }),
  '/queues/import': async ({ queues }, { events }) => ({ count: await queues.import(events) }),
  '/dead-letters/redrive': ({ queues }, selection) => queues.redrive(selection),
  '/dead-letters/purge': async ({ queues }, selection) => ({ count: await queues.purgeDeadLetters(selection) }),
  '/runs/list': ({ workflows }, { workflow, ...page }) => workflows.ask(workflow, 'list', page),
  '/runs/export': ({ workflows }, { workflow, ...page }) => workflows.ask(workflow, 'export', page),
  '/runs/import': ({ workflows }, { workflow, runs }) => workflows.ask(workflow, 'import', { runs }),
  '/runs/show': ({ workflows }, { workflow, id }) => workflows.ask(workflow, 'show', { id }),
  '/runs/start': ({ workflows }, { workflow, ...request }) => RUN_API['/start'](workflows, workflow, request),
  '/runs/signal': ({ workflows }, { workflow, ...request }) => RUN_API['/signal'](workflows, workflow, request),
  '/runs/cancel': ({ workflows }, { workflow, id, force }) => workflows.ask(workflow, 'cancel', { id, force }),
  '/runs/retry': ({ workflows }, { workflow, id }) => workflows.ask(workflow, 'retry', { id }),
  '/runs/purge': async (engine, { workflow }) => {
    const state = (await HANDLERS['/queues'](engine, {})).workflows?.find(({ name }) => name === workflow);
    return { count: state ? await engine.workflows.purge(state) : 0 };
  },
};

const READS = ['/runs/list', '/runs/export', '/runs/show'];

/** Answers one request of `AdminApi`. */
export async function administer(
  engine: Engine,
  path: string,
  request: { readonly workflow?: string },
): Promise<object> {
  if (!Object.hasOwn(HANDLERS, path)) {
    throw new Refusal(404, 'This dispatcher is from another version of cdk8s-fn. Apply the app, and try again.');
  }
  const handle = (): Promise<object> => HANDLERS[path as keyof AdminApi](engine, request as never);
  const { workflow } = request;
  if (workflow === undefined || path === '/runs/purge' || engine.workflows.has(workflow)) return handle();
  if (!READS.includes(path)) {
    throw new Refusal(404, `The workflow "${workflow}" is not in the app. Its runs go on when it is back.`);
  }
  return engine.workflows.whileOpen(workflow, handle);
}
