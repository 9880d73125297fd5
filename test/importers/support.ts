import { join } from 'node:path';
import { Chart } from 'cdk8s';
// eslint-disable-next-line import/no-extraneous-dependencies -- optional for users, but always installed here
import { transformSync } from 'esbuild';
import * as library from '../../src';
import { importProject } from '../../src/importers';
import { writeProject } from '../../src/scaffold';
import { connectorsOf } from '../support/connectors';
import { envOf, folderWith, synth } from '../support/synth';

export type Files = Record<string, string | Uint8Array>;

/** Runs a generated main.ts against the library's source, and gives its exports. */
export function evaluate(source: string, env: Record<string, string> = {}): Record<string, any> {
  const module = { exports: {} };
  const load = (name: string) => (name === 'cdk8s-fn' ? library : jest.requireActual(name));
  const { code } = transformSync(source, { loader: 'ts', format: 'cjs' });
  new Function('module', 'require', 'process', code)(module, load, { env });
  return module.exports;
}

/** Assets are read from where the app runs. */
export function inFolder<T>(folder: string, work: () => T): T {
  const before = process.cwd();
  process.chdir(folder);
  try {
    return work();
  } finally {
    process.chdir(before);
  }
}

export async function importPath(path: string, environment: Record<string, string> = {}) {
  const result = await importProject(path, { name: 'shop', environment });
  const text = (file: string) => Buffer.from(result.files.get(file)!).toString();
  const main = text('main.ts');
  /** @param installed What `npm install` would add. */
  const write = (installed: Files = {}) => {
    const folder = folderWith(installed);
    writeProject(folder, result.files);
    return folder;
  };
  return {
    ...result,
    text,
    main,
    write,
    /** Each as `kind file:line message`. */
    notes: result.reports.map(
      ({ kind, file, line, message }) => `${kind} ${file.split('/').at(-1)}:${line} ${message}`,
    ),
    sources: [...result.files.keys()].filter((file) => file.startsWith('functions/')).sort(),
    everything: [JSON.stringify(result.reports), ...[...result.files.keys()].map(text)].join('\n'),
    synth({ env = {}, installed = {} }: { env?: Record<string, string>; installed?: Files } = {}) {
      const charts = Object.entries<typeof Chart>(evaluate(main, env));
      const app = inFolder(write(installed), () =>
        synth((_, root) => charts.map(([id, type]) => new type(root, id)), { noEventing: true }),
      );
      const queues = app
        .all('Deployment')
        .flatMap(
          ({ spec }) => JSON.parse(envOf(spec.template.spec.containers[0]).CDK8S_FN_DISPATCHER ?? '{}').queues ?? [],
        );
      return {
        ...app,
        queues,
        connectors: connectorsOf(app.objects),
        env: (name: string) => envOf(app.container(name)),
      };
    },
  };
}

export function importFiles(files: Files, path = '.', environment: Record<string, string> = {}) {
  return importPath(join(folderWith(files), path), environment);
}

export type Imported = Awaited<ReturnType<typeof importPath>>;

/** Each mount's path, with the source of its volume. */
export function mountsOf(pod: any): Record<string, any> {
  return Object.fromEntries(
    pod.containers[0].volumeMounts
      .filter(({ name, mountPath }: any) => !['code', 'runtime'].includes(name) && mountPath !== '/tmp')
      .map(({ name, mountPath, subPath }: any) => {
        const { name: _, ...source } = pod.volumes.find((volume: any) => volume.name === name);
        return [mountPath, { ...source, subPath }];
      }),
  );
}

export function secretOf(container: any, variable: string) {
  return container.env.find(({ name }: any) => name === variable).valueFrom.secretKeyRef;
}

export function matching(...patterns: RegExp[]) {
  return patterns.map((pattern) => expect.stringMatching(pattern));
}

/** The comments of a main.ts, each on one line. */
export function marksOf(main: string): string[] {
  const joined = main.replace(/\n *\/\/ (?!TODO\()/g, ' ');
  return [...joined.matchAll(/^ *\/\/ (TODO\(.*)$/gm)].map(([, mark]) => mark);
}

/** What the waker is told of each function under `Scaling.onDemand`. */
export function wokenIn({ objects }: { objects: any[] }): Record<string, any> {
  const { data } = objects.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.labels['cdk8s-fn/waker']);
  return Object.fromEntries(Object.entries<string>(data).map(([name, text]) => [name, JSON.parse(text)]));
}
