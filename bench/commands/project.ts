import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** One function runs, and takes events. The others have a route and no pod, as one node cannot hold 200. */
const main = (functions: number): string => `
  import { App, Chart } from 'cdk8s';
  import * as fn from 'cdk8s-fn';
  const app = new App();
  const chart = new Chart(app, 'shop', { namespace: process.env.NAMESPACE });
  const jetStream = new fn.JetStream(chart, 'events', { image: process.env.E2E_NATS_IMAGE });
  fn.Cluster.configure(chart, { eventing: fn.Eventing.jetStream(jetStream) });
  const runtime = fn.Runtime.NODE_24;
  const code = (name: string) => fn.Code.fromAsset(\`functions/\${name}.ts\`);
  const orders = new fn.Channel(chart, 'orders');
  for (let index = 0; index < ${functions}; index++) {
    const name = \`fn\${index}\`;
    const scaling = fn.Scaling.fixed(index === 0 ? 1 : 0);
    const target = new fn.Function(chart, name, { code: code(name), runtime, scaling, recording: {} });
    new fn.Trigger(chart, \`\${name}-web\`, { source: fn.Source.http({ host: \`\${chart.namespace}.localhost\`, path: \`/\${name}\` }), target });
    if (index === 0) new fn.Trigger(chart, 'on-order', { source: fn.Source.channel(orders), target });
  }
  new fn.Workflow(chart, 'flow', { code: code('flow'), runtime, scaling: fn.Scaling.fixed(1) });
  app.synth();`;

export function writeHandler(project: string, name: string, answer: string): void {
  writeFileSync(join(project, 'functions', `${name}.ts`), `export const handler = (): string => '${answer}';`);
}

export function writeProject(project: string, functions: number): void {
  mkdirSync(join(project, 'functions'), { recursive: true });
  writeFileSync(join(project, 'cdk8s.yaml'), 'app: node --import tsx main.ts\n');
  writeFileSync(join(project, 'package.json'), '{ "name": "shop" }');
  writeFileSync(join(project, 'main.ts'), main(functions));
  for (let index = 0; index < functions; index++) writeHandler(project, `fn${index}`, `fn${index}`);
  writeHandler(project, 'flow', 'done');
}
