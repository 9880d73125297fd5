import { Testing } from 'cdk8s';
import { snapshot, TestApp } from 'cdk8s-fn/testing';
import { ClicksChart } from './chart';

const chart = new ClicksChart(Testing.app(), 'kafka');

let app: TestApp;
beforeAll(async () => (app = await TestApp.start(chart)));
afterAll(() => app.stop());

test('the manifests are the reviewed ones', () => {
  expect(snapshot(chart)).toMatchSnapshot();
});

test('a record is counted by its key', async () => {
  const { logs } = await app.send('on-click', { type: 'dev.knative.kafka.event', extensions: { key: 'home' } });
  expect(logs).toMatchObject([{ function: 'count', message: 'click', fields: { key: 'home' } }]);
});
