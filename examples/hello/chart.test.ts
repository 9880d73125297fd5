import { Testing } from 'cdk8s';
import { snapshot, TestApp } from 'cdk8s-fn/testing';
import { HelloChart } from './chart';

const chart = new HelloChart(Testing.app(), 'hello');

let app: TestApp;
beforeAll(async () => (app = await TestApp.start(chart)));
afterAll(() => app.stop());

test('the manifests are the reviewed ones', () => {
  expect(snapshot(chart)).toMatchSnapshot();
});

test('a request is greeted by name', async () => {
  expect(await app.request('/?name=cdk8s')).toMatchObject({ status: 200, body: { message: 'Hello, cdk8s!' } });
});

test('the schedule greets the clock', async () => {
  const { deliveries, logs } = await app.fire('every-minute');
  expect(deliveries).toMatchObject([{ to: 'hello', succeeded: true }]);
  expect(logs).toMatchObject([{ message: 'greeting', fields: { name: 'clock' } }]);
});
