import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress } from 'node:zlib';
import { build, Metafile } from 'esbuild';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

/** Each input of a connector with its client, compressed to fit in a ConfigMap that a plain `kubectl apply` takes. */
export async function bundleInputs(source: string): Promise<Record<string, string>> {
  const folder = join(source, 'connectors/inputs');
  const pack = async (kind: string): Promise<string[]> => {
    const packed = await promisify(brotliCompress)(await bundleWithClient(join(folder, kind, 'index.ts')));
    return [kind, packed.toString('base64')];
  };
  return Object.fromEntries(await Promise.all(readdirSync(folder).sort().map(pack)));
}

export async function bundleWithClient(entry: string): Promise<string> {
  const folder = dirname(entry);
  const { outputFiles, metafile } = await build({
    absWorkingDir: folder,
    entryPoints: [entry],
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
  return creditsOf(folder, metafile) + outputFiles[0].text;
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
