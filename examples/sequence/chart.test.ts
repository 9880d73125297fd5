import { Testing } from 'cdk8s';
import { snapshot, TestApp } from 'cdk8s-fn/testing';
import { SignupChart } from './chart';

const chart = new SignupChart(Testing.app(), 'sequence');
// A fake for the Python function lets this test run where there is only Node.
const score = jest.fn(({ data }) => ({ ...data, score: 90 }));

let app: TestApp;
beforeAll(async () => (app = await TestApp.start(chart, { fakes: { score } })));
afterAll(() => app.stop());

test('the manifests are the reviewed ones', () => {
  expect(snapshot(chart)).toMatchSnapshot();
});

test('a signup is normalized, scored and welcomed', async () => {
  const { deliveries } = await app.request('/', { body: { email: ' Someone@Example.EDU ' } });
  expect(deliveries.map(({ to }) => to)).toEqual(['signups', 'normalize', 'score', 'welcome']);
  expect(score).toHaveBeenCalledTimes(1);
  expect(deliveries.at(-1)?.event.data).toEqual({ email: 'someone@example.edu', score: 90 });
});
