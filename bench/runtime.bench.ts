// The pod runtimes beside their peers: a small JSON POST over 32 loopback connections.
import { execFileSync } from 'node:child_process';
import {
  BARE_ASYNCIO,
  BARE_NODE,
  type Contender,
  FAAS_JS,
  FUNCTIONS_FRAMEWORK,
  NODE_RUNTIMES,
  PEERS,
  PYTHON_RUNTIMES,
} from './runtime/contenders';
import { type Figures, measure } from './runtime/measure';
import { bundlePodPrograms } from '../scripts/bundle-pod-programs';

type Results = Map<Contender, Figures>;

async function compare(contenders: readonly Contender[], baseline: Contender): Promise<Results> {
  const results = await measure(contenders);
  console.log(`| Server | Requests/s | Against ${baseline.name} | Idle MB | Ready in ms |\n|---|--:|--:|--:|--:|`);
  for (const [{ name }, { requestsPerSecond, idleMegabytes, readyMs }] of results) {
    const ratio = requestsPerSecond / results.get(baseline)!.requestsPerSecond;
    const rate = Math.round(requestsPerSecond).toLocaleString('en-US');
    console.log(`| ${name} | ${rate} | ${ratio.toFixed(2)}x | ${idleMegabytes.toFixed(1)} | ${readyMs.toFixed(0)} |`);
  }
  return results;
}

function reportTargets(results: Results): void {
  const [faas, framework] = [results.get(FAAS_JS)!, results.get(FUNCTIONS_FRAMEWORK)!];
  const targets: Record<string, (figures: Figures) => boolean> = {
    'twice the requests of faas-js-runtime': ({ requestsPerSecond }) => requestsPerSecond >= 2 * faas.requestsPerSecond,
    '0.85 of the requests of bare node:http': ({ requestsPerSecond }) =>
      requestsPerSecond >= 0.85 * results.get(BARE_NODE)!.requestsPerSecond,
    'at most 50 MB idle': ({ idleMegabytes }) => idleMegabytes <= 50,
    'ready sooner than both peers': ({ readyMs }) => readyMs < Math.min(faas.readyMs, framework.readyMs),
  };
  console.log();
  for (const [target, holds] of Object.entries(targets)) {
    const isMet = NODE_RUNTIMES.every((contender) => holds(results.get(contender)!));
    console.log(`${isMet ? 'Met' : 'MISSED'}: ${target}`);
    if (!isMet) process.exitCode = 1;
  }
}

async function main(): Promise<void> {
  PEERS.install();
  await bundlePodPrograms();
  console.log(`Node ${process.version}\n`);
  reportTargets(await compare([...NODE_RUNTIMES, FAAS_JS, FUNCTIONS_FRAMEWORK, BARE_NODE], FAAS_JS));
  console.log(`\n${execFileSync('python3', ['--version'], { encoding: 'utf8' })}`);
  await compare([...PYTHON_RUNTIMES, BARE_ASYNCIO], BARE_ASYNCIO);
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
