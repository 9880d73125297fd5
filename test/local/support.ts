import { App, Chart } from 'cdk8s';
import { Cluster, Code, Eventing, Warnings } from '../../src';
import { WARNING_IDS } from '../../src/constructs/core/checks/warning-id';
import { TestApp, TestAppOptions } from '../../src/testing';
import { Define } from '../support/synth';

const running: TestApp[] = [];
afterAll(() => Promise.all(running.map((app) => app.stop())));

export const inline = (handler: string) => Code.fromInline(`exports.handler = ${handler};`);

export function appOf(define: Define, { namespace }: { namespace?: string } = { namespace: 'ns' }) {
  const app = new App();
  Cluster.configure(app, { eventing: Eventing.KNATIVE });
  WARNING_IDS.forEach((id) => Warnings.of(app).acknowledge(id));
  define(new Chart(app, 'app', { namespace }), app);
  return app;
}

export async function start(scope: Define | App | object[], options?: TestAppOptions) {
  const chart = Array.isArray(scope) ? ({ toJson: () => scope } as Chart) : scope;
  const app = await TestApp.start(typeof chart === 'function' ? appOf(chart) : chart, options);
  running.push(app);
  return app;
}
