// Lets the examples import this checkout, and run its command, as if they had installed it.
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';

rmSync('examples/node_modules', { recursive: true, force: true });
mkdirSync('examples/node_modules/.bin', { recursive: true });
symlinkSync(resolve('.'), 'examples/node_modules/cdk8s-fn', 'junction');
if (process.platform !== 'win32') {
  symlinkSync('../cdk8s-fn/dist/cli/main.js', 'examples/node_modules/.bin/cdk8s-fn');
}
