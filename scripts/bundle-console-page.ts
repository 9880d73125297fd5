import { resolve } from 'node:path';
import { build } from 'esbuild';

const PAGE = 'src/console/page';

/** Writes the files that the console serves, and returns those that went into them. */
export async function bundleConsolePage(): Promise<string[]> {
  const { metafile } = await build({
    absWorkingDir: resolve(__dirname, '..'),
    entryPoints: [
      { in: `${PAGE}/main.tsx`, out: 'page' },
      { in: `${PAGE}/styles/index.css`, out: 'page' },
      { in: `${PAGE}/index.html`, out: 'index' },
      { in: `${PAGE}/icon.svg`, out: 'icon' },
    ],
    outdir: 'dist/console/page',
    tsconfig: `${PAGE}/tsconfig.json`,
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox124', 'safari17.5'],
    legalComments: 'none',
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}
