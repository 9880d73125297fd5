// `npm start`: synthesizes examples/orders, runs it under `cdk8s-fn dev`, and sends it one order.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { Yaml } from 'cdk8s';

const EXAMPLE = join('examples', 'orders');
const ORDER = JSON.stringify({ sku: 'tea', quantity: 2 });
const GIVE_UP_MS = 60_000;

function synthesize(): void {
  const synth = spawnSync('cdk8s synth --no-check-upgrade', { cwd: EXAMPLE, encoding: 'utf8', shell: true });
  if (synth.status !== 0) throw new Error(synth.stdout + synth.stderr);
  const path = join(EXAMPLE, 'dist', 'orders.k8s.yaml');
  const kinds = Yaml.load(path).map(({ kind }: { kind: string }) => kind);
  console.log(`Wrote ${kinds.length} objects to ${path}:\n${[...new Set(kinds)].join(', ')}.\n`);
}

async function sendOneOrder(): Promise<void> {
  console.log('Running those manifests on this machine, with `cdk8s-fn dev`.\n');
  const dev = spawn(process.execPath, [resolve('dist/cli/main.js'), 'dev', '--port', '0'], {
    cwd: EXAMPLE,
    env: { FORCE_COLOR: process.stdout.isTTY ? '1' : '0', ...process.env },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: GIVE_UP_MS,
  });
  const closed = once(dev, 'close');
  let hasArrived = false;
  try {
    for await (const line of createInterface(dev.stdout)) {
      console.log(line);
      const text = stripVTControlCharacters(line);
      const url = /http:\/\/localhost:\d+\/checkout\b/.exec(text)?.[0];
      if (url) await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: ORDER });
      hasArrived ||= /→ notify .* 202 /.test(text);
      if (hasArrived) dev.kill('SIGINT');
    }
  } finally {
    dev.kill('SIGINT');
    await closed;
  }
  if (!hasArrived) throw new Error('The order did not reach notify.');
}

async function main(): Promise<void> {
  synthesize();
  await sendOneOrder();
  console.log(`
That was the order ${ORDER}, on its way through ${join(EXAMPLE, 'chart.ts')}. Next:

  cd ${EXAMPLE}
  npx cdk8s-fn dev     # then edit a handler, or order an unknown sku to see retries and a dead letter
  npx cdk8s-fn graph
`);
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
