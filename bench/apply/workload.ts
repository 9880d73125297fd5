import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Chart } from 'cdk8s';
import { ServiceAccount } from 'cdk8s-plus-27';
import { Code, Function, Runtime } from '../../src';

export interface Workload {
  readonly objects: number;
  readonly file: string;
  /** The same objects as a Helm chart. */
  readonly chart: string;
}

/** Functions of four objects each, and their runtime. They name no namespace, so that each tool can have its own. */
export function writeWorkload(folder: string, functions: number): Workload {
  const app = new App();
  const scope = new Chart(app, 'bench');
  const serviceAccount = ServiceAccount.fromServiceAccountName(scope, 'account', 'default');
  for (let index = 0; index < functions; index++) {
    new Function(scope, `fn-${index}`, {
      code: Code.fromInline(`exports.handler = async () => ${index};`),
      runtime: Runtime.NODE_24,
      serviceAccount,
    });
  }
  const yaml = app.synthYaml();
  const chart = join(folder, `chart-${functions}`);
  const file = join(chart, 'objects.yaml');
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(file, yaml);
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: bench\nversion: 1.0.0\n');
  writeFileSync(join(chart, 'templates/all.yaml'), '{{ .Files.Get "objects.yaml" }}');
  return { objects: yaml.match(/^kind: /gm)!.length, file, chart };
}
