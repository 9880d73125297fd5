import { join } from 'node:path';
import { NODE_ANSWERS } from './answers';
import { addEventTriggers, call, givesAnswers, typed, useApp } from './support';
import { Code, HandlerStyle, Runtime, Source, Trigger } from '../../../src';
import { folderWith } from '../../support/synth';
import { EVENT_HEADERS } from '../support/client';

const { OPENFAAS, OPENFAAS_CLASSIC, FISSION, KUBELESS, JS_FUNCTION, KNATIVE_FUNC } = HandlerStyle;

const TYPESCRIPT_FUNC = {
  'src/index.ts': `
    import { CloudEvent } from './events';
    export const handle = (_: unknown, event: { id: string }) => new CloudEvent({ id: event.id, source: '/ts', type: 'own', data: 'é' });`,
  'src/events.ts': 'export class CloudEvent { constructor(members: object) { Object.assign(this, members); } }',
};

const CARELESS_STYLES = [OPENFAAS, OPENFAAS_CLASSIC, KUBELESS, JS_FUNCTION, KNATIVE_FUNC];
/** Gives the next of its results on each call. The classic style starts afresh, so the count is in a file. */
const CARELESS = `
  const { appendFileSync, statSync } = require('node:fs');
  const results = [{ statusCode: 500 }, new Error('returned'), [Promise.resolve()], { url: '/', status: 500 }];
  const count = process.env.TMPDIR + '/count';
  module.exports = async () => (appendFileSync(count, '.'), results[statSync(count).size - 1]);`;

const app = useApp(join(__dirname, 'handlers'), Runtime.NODE_24, (add, chart) => {
  add('openfaas', OPENFAAS);
  add('openfaas-raw', OPENFAAS, { env: { RAW_BODY: 'true' } });
  add('openfaas-classic', OPENFAAS_CLASSIC);
  add('classic-quiet', OPENFAAS_CLASSIC, { env: { combine_output: 'false', content_type: 'text/csv' } });
  const fission = add('fission', FISSION);
  add('fission-callback', FISSION, { handler: 'withCallback' });
  const kubeless = add('kubeless', KUBELESS);
  add('kubeless-old', KUBELESS, { handler: 'old' });
  const jsFunction = add('js-function', JS_FUNCTION, { replyType: 'noted' });
  add('knative-func', KNATIVE_FUNC);
  add('typescript', KNATIVE_FUNC, { code: Code.fromAsset(folderWith(TYPESCRIPT_FUNC)) });
  add('inline-module', OPENFAAS, { code: Code.fromInline('export default async () => "a module";') });
  for (const style of CARELESS_STYLES) add(`careless-${style}`, style, { code: Code.fromInline(CARELESS) });

  new Trigger(chart, 'users', { source: Source.http({ anyHost: true, path: '/users/{id}' }), target: fission });
  addEventTriggers(chart, { scheduled: fission, replier: jsFunction, listener: kubeless });
});

givesAnswers(app, NODE_ANSWERS);

test('an inline module has a default export', async () => {
  expect(await call(app(), 'inline-module')).toMatchObject({ body: 'a module' });
});

test.each([
  ['{"a":1}', { a: 1 }],
  ['hello', 'hello'],
])("Kubeless's handler gets the untyped event %s as its queue triggers gave it", async (body, data) => {
  const { logs } = await call(app(), 'kubeless', { headers: { ...EVENT_HEADERS, 'content-type': '' }, body });
  expect(logs.map(({ message }) => JSON.parse(message).data)).toEqual([data]);
});

test("TypeScript for func may reply with its own package's CloudEvent", async () => {
  const answer = await call(app(), 'typescript', { headers: EVENT_HEADERS, method: 'POST' });
  expect(answer).toMatchObject({ headers: { 'ce-id': 'e1', 'ce-type': 'own', 'ce-specversion': '1.0' } });
});

test("func's logger takes Pino's arguments, and its query cannot forge an event", async () => {
  const { status, logs } = await call(app(), 'knative-func', { action: 'log', path: '/?cloudevent=1&log=1' });
  expect(status).toBe(204);
  expect(logs).toMatchObject([
    { level: 'info', message: 'context' },
    { level: 'warn', message: 'took 3 ms', fields: { a: 1, b: 2 } },
  ]);
});

test("the classic watchdog's variables are read, and a Proxy header is not passed on", async () => {
  expect(await call(app(), 'classic-quiet', { action: 'error' })).toMatchObject({
    body: 'exit status 1\n',
    logs: [{ level: 'error', message: 'no good' }, { message: 'The handler failed' }],
  });
  expect(await call(app(), 'classic-quiet', { headers: { proxy: 'a' } })).toMatchObject({
    headers: { 'content-type': 'text/csv' },
    body: '{"body":"","method":"GET","path":"/","calls":1}\n',
  });
});

test("Fission gets the trigger's part of the path in headers", async () => {
  expect((await app().request('/users/a%20b/posts?x=1')).body).toMatchObject({
    url: '/posts?x=1',
    router: ['/users/a%20b/posts?x=1', 'a b', null],
  });
});

describe('events', () => {
  test.each(CARELESS_STYLES)('under %s, a result that means a failure acknowledges nothing', async (style) => {
    for (const expected of [500, 500, 500, 202]) {
      expect((await call(app(), `careless-${style}`, { headers: EVENT_HEADERS })).status).toBe(expected);
    }
  });

  test.each(['nightly', 'often'])('the data of the timer %s is the body, and its answer is dropped', async (name) => {
    const { deliveries, logs } = await app().fire(name);
    expect(deliveries).toMatchObject([{ status: 202 }]);
    expect(JSON.parse(logs[0].message)).toMatchObject({ body: { a: 1 }, router: ['/', null, name] });
  });

  test('behind a broker each handler runs once, and `replyType` passes an answer on', async () => {
    const { deliveries, logs } = await app().send('broker', { type: 'note', id: 'n1', data: { message: 'hi' } });
    expect(deliveries.filter(({ to }) => to !== 'broker')).toMatchObject([
      { to: 'js-function', status: 200, attempts: 1, succeeded: true },
      { to: 'kubeless', status: 202, attempts: 1, succeeded: true },
    ]);
    expect(logs[0].message).toBe('note hi');
    expect(JSON.parse(logs[1].message)).toMatchObject({
      data: { seen: 'n1' },
      'event-type': 'noted',
      'event-namespace': '/functions/js-function',
    });
  });

  test('a structured event looks like a binary one', async () => {
    const event = { specversion: '1.0', id: '1', source: '/s', type: 't', data: { a: 1 } };
    const { status, logs } = await call(app(), 'fission', typed('application/cloudevents+json', JSON.stringify(event)));
    expect([status, JSON.parse(logs[0].message).body]).toEqual([202, { a: 1 }]);
  });

  test.each([
    ['openfaas', 'reject'],
    ['openfaas-classic', 'error'],
  ])('a failure that %s answers with 200 is 500, so that it is retried', async (name, action) => {
    expect(await call(app(), name, { action, headers: EVENT_HEADERS })).toMatchObject({
      status: 500,
      logs: [{ level: 'error', message: 'The handler failed' }],
    });
  });
});
