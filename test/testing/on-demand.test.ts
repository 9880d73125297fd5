import { App, Chart } from 'cdk8s';
import { Code, Scaling, Source, Trigger } from '../../src';
import { TestApp } from '../../src/testing';
import { fn } from '../support/synth';

test('a function under Scaling.onDemand runs like any other, with no waker', async () => {
  const chart = new Chart(new App(), 'app', { namespace: 'ns' });
  const scaling = Scaling.onDemand();
  const api = fn(chart, 'api', {
    scaling,
    code: Code.fromInline("exports.handler = (_, { invoke }) => invoke('inner');"),
  });
  fn(chart, 'inner', { scaling, code: Code.fromInline("exports.handler = () => 'awake';") }).grantInvoke(api);
  new Trigger(chart, 'route', { source: Source.http({ host: 'shop.test' }), target: api });
  const app = await TestApp.start(chart);
  try {
    expect(await app.request('http://shop.test/')).toMatchObject({ status: 200, body: 'awake', logs: [] });
  } finally {
    await app.stop();
  }
});
