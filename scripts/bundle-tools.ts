import { chmodSync, copyFileSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { Plugin, build } from 'esbuild';
import { bundleConsolePage } from './bundle-console-page';

const ROOT = resolve(__dirname, '..');

/** Each is one file in dist/, which the others load when they need it, rather than carry a copy. */
const PARTS = ['console', 'importers', 'local', 'runner', 'testing'];

const PROGRAMS = ['cli/main', 'images/layers/gzip-worker', 'local/mounts/preload', 'local/pods/reaper'];
const PYTHON_PRELOAD = 'local/mounts/sitecustomize.py';
/** What is bundled into the dispatcher's NATS client. */
const DISPATCHER_PACKAGES = [
  ...['jetstream', 'nats-core', 'nkeys', 'nuid', 'transport-node'].map((name) => `@nats-io/${name}`),
  'tweetnacl',
].map((name) => `node_modules/${name}`);

const sharedParts: Plugin = {
  name: 'shared-parts',
  setup: (bundler) =>
    bundler.onResolve({ filter: new RegExp(`^(\\.\\./)+(${PARTS.join('|')})$`) }, ({ path }) => {
      return { path: `../${basename(path)}/index.js`, external: true };
    }),
};

/** client-node's KubeConfig imports megabytes of generated clients, and a fetch library, for methods that we never call. */
const withoutGeneratedClients: Plugin = {
  name: 'without-generated-clients',
  setup(bundler) {
    bundler.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ path, importer }) => {
      return /client-node[\\/]dist[\\/]config\.js$/.test(importer) ? { path, namespace: 'unused' } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

/** Writes the command line, its parts, and the licences of the packages inside them. A failure fails the process. */
export function bundleTools(): void {
  const entries = [...PARTS.map((part) => `${part}/index`), ...PROGRAMS];
  void Promise.all([...entries.map(bundle), bundleConsolePage()]).then((inputs) => {
    copyFileSync(join(ROOT, 'src', PYTHON_PRELOAD), join(ROOT, 'dist', PYTHON_PRELOAD));
    chmodSync(join(ROOT, 'dist/cli/main.js'), 0o755);
    writeFileSync(join(ROOT, 'dist/THIRD_PARTY_NOTICES'), notices([...inputs.flat(), ...DISPATCHER_PACKAGES]));
  });
}

/** Returns the files that went into the bundle. */
async function bundle(entry: string): Promise<string[]> {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [`src/${entry}.ts`],
    outfile: `dist/${entry}.js`,
    tsconfig: 'tsconfig.bundled.json',
    bundle: true,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    legalComments: 'none',
    metafile: true,
    external: ['cdk8s', 'cdk8s-fn', 'constructs', 'esbuild'],
    plugins: [sharedParts, withoutGeneratedClients],
  });
  return Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
}

function notices(inputs: readonly string[]): string {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  const sections = [...folders].sort().map((relativeFolder) => {
    const folder = join(ROOT, relativeFolder);
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    if (files.length === 0) throw new Error(`${name} is bundled, but has no licence file to ship.`);
    return [
      `${name} ${version} (${license})`,
      ...files.map((file) => readFileSync(join(folder, file), 'utf8').trim()),
    ].join('\n\n');
  });
  return `${['The bundles in dist/ contain the following packages.', ...sections].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
