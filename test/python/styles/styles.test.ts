import { join } from 'node:path';
import { PYTHON_ANSWERS } from './answers';
import { Code, HandlerStyle, Runtime, Source, Trigger } from '../../../src';
import { addEventTriggers, call, givesAnswers, typed, useApp } from '../../runtime/styles/support';
import { EVENT_HEADERS } from '../../runtime/support/client';

const { OPENFAAS, OPENFAAS_CLASSIC, OPENFAAS_FLASK, FISSION, KUBELESS, KNATIVE_FUNC } = HandlerStyle;
const HANDLERS = join(__dirname, 'handlers');

const app = useApp(HANDLERS, Runtime.PYTHON_3_13, (add, chart) => {
  add('openfaas', OPENFAAS);
  const flask = add('openfaas-flask', OPENFAAS_FLASK, { replyType: 'noted' });
  add('openfaas-raw', OPENFAAS_FLASK, { env: { RAW_BODY: 'True' } });
  add('openfaas-classic', OPENFAAS_CLASSIC);
  const fission = add('fission', FISSION);
  const kubeless = add('kubeless', KUBELESS);
  add('kubeless-bare', KUBELESS, { handler: 'bare' });
  add('kubeless-old', KUBELESS, { handler: 'old' });
  add('careless', FISSION, { code: Code.fromInline('def main(): return {"statusCode": 500}') });
  add('knative-func', KNATIVE_FUNC);
  add('parliament', KNATIVE_FUNC, { code: Code.fromAsset(join(HANDLERS, 'parliament')) });

  new Trigger(chart, 'users', { source: Source.http({ anyHost: true, path: '/users/{user_id}' }), target: fission });
  addEventTriggers(chart, { scheduled: fission, replier: flask, listener: kubeless });
});

givesAnswers(app, PYTHON_ANSWERS);

test("Fission gets the trigger's part of the path in headers", async () => {
  expect((await app().request('/users/7/posts?x=1')).body).toMatchObject({
    path: '/posts',
    router: ['/users/7/posts?x=1', '7', null],
  });
});

test.each([
  ['openfaas-classic', 'exit'],
  ['knative-func', 'fail'],
])('a failure that %s answers by itself is logged once, with its request', async (name, action) => {
  const { logs } = await call(app(), name, { action });
  expect(logs).toMatchObject([{ message: 'The handler failed', fields: { method: 'GET', path: '/' } }]);
});

describe('events', () => {
  test('a failing status in the body of a success acknowledges nothing', async () => {
    expect((await app().send('careless', { type: 'a' })).deliveries).toMatchObject([{ status: 500 }]);
    expect(await call(app(), 'careless')).toMatchObject({ status: 200, body: { statusCode: 500 } });
  });

  test.each(['nightly', 'often'])('the data of the timer %s is the body, and its answer is dropped', async (name) => {
    expect(await app().fire(name)).toMatchObject({
      deliveries: [{ status: 202 }],
      logs: [{ message: `${name} {'a': 1}` }],
    });
  });

  test('behind a broker each handler runs once, and `replyType` passes an answer on', async () => {
    const { deliveries, logs } = await app().send('broker', { type: 'note', data: 'hi' });
    expect(deliveries.filter(({ to }) => to !== 'broker')).toMatchObject([
      { to: 'openfaas-flask', status: 200, attempts: 1, succeeded: true },
      { to: 'kubeless', status: 202, attempts: 1, succeeded: true },
    ]);
    expect(logs).toMatchObject([{ message: `'noted' b"'hi'"` }]);
  });

  test.each([
    ['{"a":1}', "{'a': 1}"],
    ['hello', "b'hello'"],
  ])("Kubeless's handler gets the untyped event %s as its queue triggers gave it", async (body, data) => {
    const { logs } = await call(app(), 'kubeless', { headers: { ...EVENT_HEADERS, 'content-type': '' }, body });
    expect(logs).toMatchObject([{ message: `'order.created' ${data}` }]);
  });

  test('a structured event looks like a binary one', async () => {
    const event = { specversion: '1.0', id: '1', source: '/s', type: 't', data: { a: 1 } };
    const answer = await call(app(), 'kubeless', typed('application/cloudevents+json', JSON.stringify(event)));
    expect(answer).toMatchObject({ status: 202, logs: [{ message: "'t' {'a': 1}" }] });
  });
});
