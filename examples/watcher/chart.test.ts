import { Testing } from 'cdk8s';
import { snapshot, TestApp } from 'cdk8s-fn/testing';
import { WatcherChart } from './chart';

const chart = new WatcherChart(Testing.app(), 'watcher');

let app: TestApp;
beforeAll(async () => (app = await TestApp.start(chart)));
afterAll(() => app.stop());

test('the manifests are the reviewed ones', () => {
  expect(snapshot(chart)).toMatchSnapshot();
});

test.each([
  ['Warning', ['Back-off pulling image']],
  ['Normal', []],
])('a %s event is reported as %j', async (type, messages) => {
  const data = { type, message: 'Back-off pulling image', involvedObject: { kind: 'Pod', name: 'web' } };
  const { logs } = await app.send('on-event', { type: 'dev.knative.apiserver.resource.add', data });
  expect(logs.map(({ message }) => message)).toEqual(messages);
});
