import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startDev } from '../local/dev-process';
import { HANDLERS } from '../support/console-app';
import { projectWith } from '../support/project';

export const appOf = (body: string, options = '') => `
  const { App, Chart, Duration } = require('cdk8s');
  const { EnvValue, Secret } = require('cdk8s-plus-27');
  const { Broker, Channel, Cluster, Code, Eventing, Filter, Function, JobFunction, Runtime, Sequence, Source, Target, Trigger, Workflow } = require('cdk8s-fn');
  const app = new App();
  Cluster.configure(app, { eventing: Eventing.jetStream(), ${options} });
  const chart = new Chart(app, 'shop', { namespace: 'shop' });
  const props = (code) => ({ code: Code.fromInline(code), runtime: Runtime.NODE_24 });
  const fn = (id, code = 'exports.handler = () => {}', more) => new Function(chart, id, { ...props(code), ...more });
  const route = (id, path, target, more) => new Trigger(chart, id, { source: Source.http({ host: 'shop.example.com', path, ...more }), target });
  const on = (id, channel, target, delivery) => new Trigger(chart, id, { source: Source.channel(channel), target, delivery });
  ${body}
  app.synth();`;

export const SHOP = `
  const handlers = ${JSON.stringify(HANDLERS)};
  const orders = new Channel(chart, 'orders');
  const api = fn('api', handlers.api);
  orders.grantPublish(api);
  route('checkout', '/orders', api, { methods: ['POST'] });
  on('to-billing', orders, fn('billing', handlers.billing), { retries: 1, backoffDelay: Duration.millis(100) });
  const shipping = fn('shipping', "exports.handler = async ({ data }, { invoke }) => void (await invoke('stock', data))");
  const stock = fn('stock', 'exports.handler = () => new Promise((resolve) => setTimeout(resolve, 20, { left: 3 }))');
  stock.grantInvoke(shipping);
  on('to-shipping', orders, shipping);
  const review = new Workflow(chart, 'review', props(handlers.review));
  route('claims', '/claims', review, { methods: ['POST'] });
  new Trigger(chart, 'nightly', {
    source: Source.schedule('0 3 * * *'),
    target: new JobFunction(chart, 'report', props("exports.handler = () => console.log('Wrote the report')")),
  });`;

/** Runs an app under `dev`, and gives the address of its console. */
export async function serve(body: string, options = '', files: Record<string, string> = {}) {
  const folder = projectWith({ 'cdk8s.yaml': 'app: node main.js\n', 'main.js': appOf(body, options), ...files });
  const dev = startDev(folder);
  const [, url] = await dev.prints(/The console is at (\S+)\n/);
  const post = (path: string, data: unknown) =>
    dev.call(path, { method: 'POST', body: JSON.stringify(data), headers: { 'content-type': 'application/json' } });
  const edit = (next: string) => writeFileSync(join(folder, 'main.js'), appOf(next));
  /** As the page asks. */
  const ask = async (operation: string, request: object = {}) =>
    JSON.parse((await post(`${new URL(url).pathname}/api/${operation}`, request)).text);
  return { ...dev, url, post, ask, edit };
}

export type Served = Awaited<ReturnType<typeof serve>>;
