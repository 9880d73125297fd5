import { join } from 'node:path';
import { App, Chart } from 'cdk8s';
import {
  Broker,
  BrokerClass,
  Code,
  Filter,
  Function,
  type FunctionProps,
  type HandlerStyle,
  type Runtime,
  Source,
  Trigger,
} from '../../../src';
import { TestApp, type TestRequest } from '../../../src/testing';

export interface StyleRequest extends TestRequest {
  /** Which of the handler's actions to run. */
  readonly action?: string;
  readonly path?: string;
}

/** By function: a title, a request, and what its platform answers. */
export type Answers = Record<string, [string, StyleRequest, object][]>;

export type AddFunction = (name: string, style: HandlerStyle, props?: Partial<FunctionProps>) => Function;

export const typed = (type: string, body: string | Uint8Array) => ({ headers: { 'content-type': type }, body });
export const form = (body: string) => typed('application/x-www-form-urlencoded', body);
export const withType = (type: string) => ({ headers: { 'content-type': type } });

/** One app for a file's tests, on this machine as `cdk8s-fn dev` runs it. Each style's code is a folder of `handlers`. */
export function useApp(handlers: string, runtime: Runtime, define: (add: AddFunction, chart: Chart) => void) {
  let app: TestApp;
  beforeAll(async () => {
    const chart = new Chart(new App(), 'app', { namespace: 'ns' });
    const add: AddFunction = (name, handlerStyle, props) =>
      new Function(chart, name, {
        code: Code.fromAsset(join(handlers, handlerStyle)),
        runtime,
        handlerStyle,
        ...props,
      });
    define(add, chart);
    app = await TestApp.start(chart);
  });
  afterAll(() => app.stop());
  return () => app;
}

/** The schedules and events that both languages' styles get. `replier` answers a "note" with a "noted". */
export function addEventTriggers(chart: Chart, targets: Record<'scheduled' | 'replier' | 'listener', Function>): void {
  const { scheduled, replier, listener } = targets;
  const payload = { a: 1 };
  new Trigger(chart, 'nightly', { source: Source.schedule('0 2 * * *', { payload }), target: scheduled });
  new Trigger(chart, 'often', {
    source: Source.ping('0 0 2 1 1 *', { payload }),
    target: scheduled,
    delivery: { discardFailed: true },
  });
  const broker = new Broker(chart, 'broker', { brokerClass: BrokerClass.IN_MEMORY });
  new Trigger(chart, 'on-note', { source: Source.broker(broker, { filter: Filter.type('note') }), target: replier });
  new Trigger(chart, 'on-noted', { source: Source.broker(broker, { filter: Filter.type('noted') }), target: listener });
}

export function call(app: TestApp, name: string, { action, path = '/', headers, ...request }: StyleRequest = {}) {
  return app.request(`/function/${name}${path}`, {
    ...request,
    headers: { ...(action && { 'x-action': action }), ...headers },
  });
}

export function givesAnswers(app: () => TestApp, answers: Answers): void {
  describe.each(Object.entries(answers))('%s', (name, cases) => {
    test.each(cases)('%s', async (_, request, expected) => {
      expect(await call(app(), name, request)).toMatchObject(expected);
    });
  });
}
