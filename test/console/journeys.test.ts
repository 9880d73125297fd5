import { Served, serve } from './shop';
import type { Journey, JourneySummary } from '../../src/console/model';
import { eventually } from '../e2e/cluster';

const APP = `
  const [work, done] = ['work', 'done'].map((id) => new Channel(chart, id));
  const api = fn('api', \`exports.handler = async ({ data, http }, { publish }) => {
    await new Promise((resolve) => setTimeout(resolve, data.waitMs));
    await publish('work', { type: 'asked.' + data.n, data });
    return http.headers;
  }\`);
  work.grantPublish(api);
  route('web', '/ask', api);
  const worker = fn('worker', \`exports.handler = async ({ data }, { invoke, log }) => {
    await new Promise((resolve) => setTimeout(resolve, data.waitMs));
    log.info('Works on ' + data.n);
    return invoke('helper', data);
  }\`, { replyType: 'answered' });
  const helper = fn('helper', 'exports.handler = ({ data }) => data');
  helper.grantInvoke(worker);
  new Trigger(chart, 'on-work', { source: Source.channel(work), target: worker, replyTo: done });
  const flow = new Workflow(chart, 'flow', props(\`exports.handler = async ({ data }, workflow) => {
    await workflow.step('first', ({ invoke }) => invoke('helper', data));
    await workflow.invoke('second', 'helper', data);
  }\`));
  helper.grantInvoke(flow);
  on('on-done', done, flow);`;

const wayOf = (n: number) => [
  'api POST /ask',
  ` work asked.${n}`,
  `  worker asked.${n}`,
  '   helper POST /',
  '   done answered',
  '    flow answered',
  '     flow run ID started',
  '      helper POST /',
  '      flow first',
  '      helper cdk8s-fn.run',
];

async function journeysOf({ ask }: Served): Promise<Journey[]> {
  const summaries: JourneySummary[] = (await ask('journeys')).result;
  return Promise.all(summaries.reverse().map(async ({ id }) => (await ask('journey', { id })).result));
}

const drawn = ({ legs }: Journey) =>
  legs.map(({ depth, to, what }) => `${' '.repeat(depth)}${to} ${what.replace(/^run \S+/, 'run ID')}`);

test('requests that overlap each keep their own calls, events, replies, runs and lines', async () => {
  const dev = await serve(APP);
  // The first to arrive is the last to publish.
  await Promise.all([600, 400, 200, 0].map((waitMs, n) => dev.post('/ask?key=hidden', { n, waitMs })));
  await eventually(async () => {
    const journeys = await journeysOf(dev);
    const found = journeys.map((journey) => [drawn(journey), journey.logs.map(({ message }) => message)]);
    expect(found.sort()).toEqual([0, 1, 2, 3].map((n) => [wayOf(n), [`Works on ${n}`]]));
    expect(journeys.map(({ outcome }) => outcome)).toEqual(Array(4).fill('succeeded'));
  }, 15);

  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
  const headers = { traceparent, 'content-type': 'application/json' };
  const { text } = await dev.call('/ask', { method: 'POST', body: '{"n":9}', headers });
  expect(JSON.parse(text).traceparent).toBe(traceparent);
  await eventually(async () => expect(drawn((await journeysOf(dev))[4])).toEqual(wayOf(9)), 15);
});

test('an app with tracing has the same journey', async () => {
  const dev = await serve(APP, "tracing: { endpoint: 'http://collector.shop:4318' }");
  await dev.post('/ask', { n: 1 });
  await eventually(async () => expect((await journeysOf(dev)).map(drawn)).toEqual([wayOf(1)]), 15);
});

test('only the latest 200 are kept', async () => {
  const dev = await serve("fn('api');");
  for (let n = 1; n <= 205; n++) await dev.call(`/function/api/${n}`);
  const titles = (await dev.ask('journeys')).result.map(({ title }: JourneySummary) => title);
  expect([titles.length, titles[0], titles.at(-1)]).toEqual([200, 'GET /function/api/205', 'GET /function/api/6']);
});

test('an HTTP trigger keeps its own path, and the console moves aside', async () => {
  const dev = await serve(`route('web', '/console', fn('admin', "exports.handler = () => 'mine'"));`);
  expect(dev.url).toMatch(/\/cdk8s-fn\/console$/);
  expect((await dev.call('/console')).text).toBe('mine');
  expect((await dev.ask('overview')).result.functions).toMatchObject([{ name: 'admin' }]);
});

test('no value of a Secret or a variable reaches the page', async () => {
  const dev = await serve(
    `const secret = Secret.fromSecretName(chart, 'secret', 'db');
    fn('api', 'exports.handler = () => process.env.PASSWORD.length', { env: { PLAIN: 'plain-value', PASSWORD: EnvValue.fromSecretValue({ secret, key: 'password' }) } });`,
    '',
    { '.env': 'db.password=open-sesame\n' },
  );
  expect((await dev.call('/function/api')).text).toContain('11');
  const all = JSON.stringify([await dev.ask('session'), await dev.ask('overview'), await journeysOf(dev)]);
  expect(all).toContain('/function/api');
  expect(all).not.toMatch(/open-sesame|plain-value/);
});
