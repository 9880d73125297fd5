import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { App, Chart } from 'cdk8s';
import { Construct } from 'constructs';
import {
  Cluster,
  Code,
  Eventing,
  Function,
  FunctionProps,
  JobFunction,
  JobFunctionProps,
  Runtime,
  Workflow,
  WorkflowProps,
} from '../../src';

export const SOURCE = { code: Code.fromInline('exports.handler = () => 1;'), runtime: Runtime.NODE_24 };
export const IMAGE = { code: Code.fromImage('example.com/app:1'), runtime: undefined };

export function fn(scope: Construct, id = 'fn', props: Partial<FunctionProps> = {}) {
  return new Function(scope, id, { ...SOURCE, ...props });
}

export function job(scope: Construct, id = 'job', props: Partial<JobFunctionProps> = {}) {
  return new JobFunction(scope, id, { ...SOURCE, ...props });
}

export function workflow(scope: Construct, id = 'flow', props: Partial<WorkflowProps> = {}) {
  return new Workflow(scope, id, { ...SOURCE, ...props });
}

export type Define = (chart: Chart, app: App) => unknown;

/** The `delivery` of a trigger on Knative, in a test that is not about failed events. */
export const DISCARD = { discardFailed: true };

interface SynthOptions {
  namespace?: string;
  /** Leaves `eventing` unset. Otherwise the app chooses Knative. */
  noEventing?: boolean;
}

/** Synthesizes an app whose first chart is "app", by default in the namespace "ns". */
export function synth(define: Define, { namespace, noEventing }: SynthOptions = { namespace: 'ns' }) {
  const app = new App();
  if (!noEventing) Cluster.configure(app, { eventing: Eventing.KNATIVE });
  define(new Chart(app, 'app', { namespace }), app);
  const warnings: string[] = [];
  const stderr = jest.spyOn(process.stderr, 'write').mockImplementation((text) => warnings.push(String(text)) > 0);
  try {
    const objects: any[] = app.charts.flatMap((chart) => chart.toJson());
    const all = (kind: string) => objects.filter((object) => object.kind === kind);
    const one = (kind: string, name?: string) => {
      const found = all(kind).filter((object) => name === undefined || object.metadata.name === name);
      expect(found.map((object) => object.metadata.name)).toHaveLength(1);
      return found[0];
    };
    const pod = (name = 'fn') => one('Deployment', name).spec.template.spec;
    const container = (name = 'fn') => pod(name).containers[0];
    const config = (name = 'fn') => JSON.parse(envOf(container(name)).CDK8S_FN_CONFIG);
    const warningIds = warnings.map((text) => /the id '(.+)'/.exec(text)![1]);
    return { objects, all, one, pod, container, config, warnings, warningIds };
  } finally {
    stderr.mockRestore();
  }
}

/** The values as the kubelet gives them to the container, with `fields` for those that it reads from the pod. */
export function envOf(container: any, fields = 'from-field'): Record<string, string> {
  const env: Record<string, string> = {};
  for (const { name, value = '', valueFrom } of container.env ?? []) {
    env[name] = valueFrom
      ? fields
      : value.replace(/\$\$|\$\((\w+)\)/g, (text: string, other?: string) => (other ? (env[other] ?? text) : '$'));
  }
  return env;
}

/** The errors of a synth that must fail, each starting with its construct's path. */
export function errorsOf(define: Define, options?: SynthOptions): string[] {
  try {
    synth(define, options);
  } catch (error) {
    const [heading, ...errors] = (error as Error).message.trimEnd().split(/\n {2}(?=\[)/);
    if (heading !== 'Validation failed with the following errors:') throw error;
    return errors;
  }
  throw new Error('The synth did not fail.');
}

/** One test for each mistake, which must give exactly one error. */
export function refuses(cases: Record<string, [Define, RegExp]>, options?: SynthOptions) {
  test.each(Object.entries(cases))('refuses %s', (_, [define, message]) => {
    expect(errorsOf(define, options)).toEqual([expect.stringMatching(message)]);
  });
}

const folders: string[] = [];
afterAll(() => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

export function folderWith(files: Record<string, string | Uint8Array>): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'cdk8s-fn-test-')));
  folders.push(folder);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}
