import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import { PodProgram } from '../src/contract/pod-layout';

/** Writes the programs that run in pods. They end up in users' manifests, so their bytes depend on the source alone. */
export function bundlePodPrograms(root: string = resolve(__dirname, '..')): void {
  const { node, caller, python } = PodProgram;
  const source = join(root, 'src/runtime');
  const output = join(root, 'dist/pod');
  rmSync(output, { recursive: true, force: true });

  for (const { folder, main } of [node, caller]) {
    write(join(output, folder, main), bundle(source, `${folder}/main.ts`));
  }
  for (const file of readdirSync(join(source, python.folder)).filter((name) => name.endsWith('.py'))) {
    write(join(output, python.folder, file), readFileSync(join(source, python.folder, file), 'utf8'));
  }
  // `cdk8s-fn/handler` holds only types, but an import of it may survive compilation.
  write(join(root, 'dist/runtime/node/handler.js'), '');
}

function bundle(folder: string, entry: string): string {
  const { outputFiles } = buildSync({
    absWorkingDir: folder,
    entryPoints: [entry],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    tsconfigRaw: { compilerOptions: { strict: true, useDefineForClassFields: true } },
  });
  return outputFiles[0].text;
}

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text.replaceAll('\r\n', '\n'));
}
