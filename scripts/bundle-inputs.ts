import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress } from 'node:zlib';
import { build, Metafile } from 'esbuild';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

/** Each input of a connector with its client, compressed to fit in a ConfigMap that a plain `kubectl apply` takes. */
export async function bundleInputs(source: string): Promise<Record<string, string>> {
  const folder = join(source, 'connectors/inputs');
  const kinds = existsSync(folder) ? readdirSync(folder).sort() : [];
  return Object.fromEntries(await Promise.all(kinds.map(async (kind) => [kind, await bundle(join(folder, kind))])));
}

async function bundle(folder: string): Promise<string> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: folder,
    entryPoints: ['index.ts'],
    bundle: true,
    write: false,
    metafile: true,
    minify: true,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    // Modules can be shaken, which leaves out most of an AWS client.
    mainFields: ['module', 'main'],
    // The connector runs the bundle from memory, with only `require`.
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__filename' },
    // Kafka's codecs, with their WebAssembly inline. Its native checksum is optional.
    alias: { '@platformatic/wasm-utils': '@platformatic/wasm-utils/bundled' },
    external: ['@node-rs/crc32'],
    tsconfigRaw: { compilerOptions: { strict: true, useDefineForClassFields: true } },
    legalComments: 'eof',
  });
  return (await promisify(brotliCompress)(creditsOf(folder, metafile) + outputFiles[0].text)).toString('base64');
}

function creditsOf(folder: string, { outputs }: Metafile): string {
  const [{ inputs }] = Object.values(outputs);
  const used = Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0);
  const packages = new Set(used.flatMap((path) => PACKAGE_FOLDER.exec(path) ?? []));
  const credits = [...packages].map((path) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, path, 'package.json'), 'utf8'));
    return `// Includes ${name} ${version} (${license}).\n`;
  });
  return credits.sort().join('');
}
