// How long the Python runtime takes to answer its first call, with and without the .pyc files that the stock image lacks.
import { execFileSync } from 'node:child_process';
import { median } from './median';
import { BARE_ASYNCIO, type Contender, PYTHON_RUNTIMES } from './runtime/contenders';
import { Server } from './runtime/server';
import { bundlePodPrograms } from '../scripts/bundle-pod-programs';

const STARTS = 9;

/** Python looks for its .pyc files in a folder that does not exist, and so compiles every module. */
function withoutBytecode(contender: Contender): Contender {
  return {
    ...contender,
    name: `${contender.name}, no .pyc`,
    env: { ...contender.env, PYTHONPYCACHEPREFIX: '/nonexistent' },
  };
}

async function main(): Promise<void> {
  await bundlePodPrograms();
  const usual = [{ ...PYTHON_RUNTIMES[2], name: 'cdk8s-fn' }, BARE_ASYNCIO];
  const times = new Map([...usual.map(withoutBytecode), ...usual].map((contender) => [contender, [] as number[]]));
  for (let round = 0; round < STARTS; round++) {
    for (const [contender, taken] of times) {
      const server = await Server.start(contender);
      taken.push(server.mainThreadMs());
      await server.stop();
    }
  }
  console.log(`| ${execFileSync('python3', ['--version'], { encoding: 'utf8' }).trim()} | CPU ms |\n|---|--:|`);
  for (const [{ name }, taken] of times) console.log(`| ${name} | ${median(taken).toFixed(0)} |`);
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
