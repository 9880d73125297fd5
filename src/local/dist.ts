import { dirname, join } from 'node:path';

/** Where the programs that a local run starts are built. The package's own name finds it from src/ as from a bundle. */
export const LOCAL_DIST = join(dirname(require.resolve('cdk8s-fn/package.json')), 'dist/local');
