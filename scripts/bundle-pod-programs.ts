import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { types } from 'node:util';
import { brotliCompressSync } from 'node:zlib';
import { build, Plugin } from 'esbuild';
import { bundleInputs } from './bundle-inputs';
import { importsByName, withoutJavaScriptComments, withoutPythonComments, withoutWhitespace } from './canonical-source';
import { LAMBDA_CLIENT_FILES } from '../src/contract/lambda';
import {
  adapterFolder,
  moduleFolder,
  NATS_CLIENT,
  NODE_ADAPTER_FILE,
  nodeModuleFile,
  PodProgram,
  RuntimeModule,
} from '../src/contract/pod-layout';
import { PATTERNS } from '../src/rules/credential-patterns';

const PYTHON_ADAPTER_PREFIX = 'fn_style_';

const natsClientApart: Plugin = {
  name: 'nats-client-apart',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^(\.\.?\/)+nats$/ }, () => ({ path: `./${NATS_CLIENT.main}`, external: true })),
};

/** Writes the programs that run in pods. They end up in users' manifests, so their bytes depend on the source alone. */
export async function bundlePodPrograms(root: string = resolve(__dirname, '..')): Promise<void> {
  const { node, caller, connector, transfer, dispatcher, passwords, opener, waker, relay, python } = PodProgram;
  const source = join(root, 'src/runtime');
  const output = join(root, 'dist/pod');
  rmSync(output, { recursive: true, force: true });

  const inputs = bundleInputs(source);
  write(join(output, connector.folder, connector.main), await bundle(source, 'connectors/main.ts'));
  write(join(output, transfer.folder, transfer.main), await bundle(source, 'connectors/transfer-main.ts'));
  for (const { folder, main } of [node, caller, dispatcher, passwords, opener, waker, relay, PodProgram.copyNode]) {
    const code = await bundle(source, `${folder}/main.ts`);
    write(join(output, folder, main), folder === dispatcher.folder ? compressed(code) : code);
  }
  const { networkWait } = PodProgram;
  // It goes into a container's command.
  const wait = await withoutWhitespace(await bundle(source, 'shared/await-peers-main.ts'));
  write(join(output, networkWait.folder, networkWait.main), wait);
  for (const file of readdirSync(join(source, python.folder)).filter((name) => name.endsWith('.py'))) {
    write(join(output, python.folder, file), readPython(join(source, python.folder, file)));
  }
  const patterns = JSON.stringify(PATTERNS, (_, value: unknown) => (types.isRegExp(value) ? String(value) : value));
  write(join(output, python.folder, 'fn_credentials.json'), patterns);
  write(join(output, NATS_CLIENT.folder, NATS_CLIENT.main), await bundleNatsClient(source));
  await writeAdapters(source, output);
  await writeModules(source, output);
  write(join(root, 'dist/pod-programs.json'), JSON.stringify(filesByProgram(output)));
  write(join(root, 'dist/pod-inputs.json'), JSON.stringify(await inputs));
  write(join(root, 'dist/runtime/shared/handler.js'), await bundle(source, 'shared/handler.ts'));
}

async function writeAdapters(source: string, output: string): Promise<void> {
  for (const file of readdirSync(join(source, 'node/styles')).filter((name) => name.endsWith('.ts'))) {
    const folder = adapterFolder('node', basename(file, '.ts'));
    write(join(output, folder, NODE_ADAPTER_FILE), await bundle(source, `node/styles/${file}`));
  }
  const lambdaClient = await bundle(source, 'node/lambda/client/main.ts');
  write(join(output, adapterFolder('node', 'lambda'), LAMBDA_CLIENT_FILES.node), lambdaClient);
  const styles = join(source, 'python/styles');
  const modules = readdirSync(styles).filter((name) => name.endsWith('.py'));
  const read = (file: string): string => readPython(join(styles, file));
  for (const main of modules.filter((name) => name.startsWith(PYTHON_ADAPTER_PREFIX))) {
    const folder = adapterFolder(
      'python',
      basename(main, '.py').slice(PYTHON_ADAPTER_PREFIX.length).replaceAll('_', '-'),
    );
    // A set visits what is added to it on the way, so this follows the imports to their end.
    const needed = new Set([main]);
    for (const file of needed) {
      write(join(output, folder, file), read(file));
      for (const [, name] of read(file).matchAll(/^\s*(?:from|import) (\w+)/gm)) {
        if (modules.includes(`${name}.py`)) needed.add(`${name}.py`);
      }
    }
  }
}

async function writeModules(source: string, output: string): Promise<void> {
  for (const name of readdirSync(join(source, 'modules')) as RuntimeModule[]) {
    write(
      join(output, moduleFolder('node', name), nodeModuleFile(name)),
      await bundle(source, `modules/${name}/index.ts`),
    );
    const python = join(source, 'python/modules', name);
    for (const file of readdirSync(python).filter((entry) => entry.endsWith('.py'))) {
      write(join(output, moduleFolder('python', name), file), readPython(join(python, file)));
    }
  }
}

async function bundle(folder: string, entry: string): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: folder,
    entryPoints: [entry],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    tsconfigRaw: { compilerOptions: { strict: true, useDefineForClassFields: true } },
    plugins: [natsClientApart, importsByName],
  });
  return withoutJavaScriptComments(outputFiles[0].text);
}

/** For a program that would not fit a ConfigMap. Its names and lines stay, for stack traces. */
function compressed(code: string): string {
  return [
    '// This program is compressed to fit a ConfigMap. To read it, print `source`.',
    `const packed = Buffer.from('${brotliCompressSync(code).toString('base64')}', 'base64');`,
    "const source = require('node:zlib').brotliDecompressSync(packed).toString();",
    'module._compile(source, __filename);',
    '',
  ].join('\n');
}

/** Minified, to fit in a ConfigMap that a plain `kubectl apply` takes. */
async function bundleNatsClient(folder: string): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: folder,
    entryPoints: ['dispatcher/nats.ts'],
    bundle: true,
    write: false,
    minify: true,
    lineLimit: 500,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    tsconfigRaw: { compilerOptions: { strict: true } },
    legalComments: 'none',
    banner: {
      js: '// nats.js, copyright The NATS Authors, under the Apache License 2.0. Includes TweetNaCl.js (Unlicense).',
    },
  });
  return outputFiles[0].text;
}

function readPython(path: string): string {
  return withoutPythonComments(readFileSync(path, 'utf8'));
}

/** What the constructs load. The folders are for running the programs in tests and benchmarks. */
function filesByProgram(output: string): Record<string, Record<string, string>> {
  const entries = <T>(folder: string, read: (path: string) => T): Record<string, T> =>
    Object.fromEntries(
      readdirSync(folder)
        .sort()
        .map((name) => [name, read(join(folder, name))]),
    );
  return entries(output, (program) => entries(program, (file) => readFileSync(file, 'utf8')));
}

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text.replaceAll('\r\n', '\n'));
}
