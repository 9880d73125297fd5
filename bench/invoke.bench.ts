// One function calls another over loopback, with context.invoke and with its language's own HTTP client.
import { median } from './median';
import { type Contender, ours } from './runtime/contenders';
import { Server } from './runtime/server';
import { bundlePodPrograms } from '../scripts/bundle-pod-programs';
import { RuntimeEnv } from '../src/contract/runtime-config';

const WARM_UP_TURNS = 3;
const TURNS = 9;
const TARGET = 2;
const CALLERS = [
  { language: 'node', entry: 'invoker.cjs', title: 'Node, against `fetch`' },
  { language: 'python', entry: 'invoker.py', title: 'Python, against `urllib`' },
] as const;

function invokerOf({ language, entry, title }: (typeof CALLERS)[number], url: string): Contender {
  const contender = ours(title, language, 'handler', RuntimeEnv.PORT);
  const config = { ...JSON.parse(contender.env![RuntimeEnv.CONFIG]), entry, invoke: { greet: url } };
  return { ...contender, env: { ...contender.env, [RuntimeEnv.CONFIG]: JSON.stringify(config), GREET_URL: url } };
}

async function callsInOneSecond({ port }: Server, way: string, atOnce: number): Promise<number> {
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ way }) };
  const counts = Array.from({ length: atOnce }, async () => {
    const response = await fetch(`http://127.0.0.1:${port}`, request);
    if (!response.ok) throw new Error(`The caller answered ${response.status}.`);
    return Number(await response.text());
  });
  return (await Promise.all(counts)).reduce((sum, count) => sum + count);
}

/** The two ways take turns, so that a busy spell on the machine does not fall on one alone. */
async function compare(caller: Server, atOnce: number): Promise<[invoke: number, plain: number]> {
  const rates = { invoke: [] as number[], plain: [] as number[] };
  for (let turn = 0; turn < WARM_UP_TURNS + TURNS; turn++) {
    for (const [way, list] of Object.entries(rates)) list.push(await callsInOneSecond(caller, way, atOnce));
  }
  return [median(rates.invoke.slice(WARM_UP_TURNS)), median(rates.plain.slice(WARM_UP_TURNS))];
}

async function main(): Promise<void> {
  await bundlePodPrograms();
  const servers = [await Server.start(ours('callee', 'node', 'handler', RuntimeEnv.PORT))];
  let isMet = true;
  console.log('| Caller | At once | `invoke`, calls/s | Plain, calls/s | Ratio |\n|---|--:|--:|--:|--:|');
  try {
    for (const kind of CALLERS) {
      const caller = await Server.start(invokerOf(kind, `http://127.0.0.1:${servers[0].port}`));
      servers.push(caller);
      for (const atOnce of [1, 32]) {
        const [invoke, plain] = await compare(caller, atOnce);
        const rates = [invoke, plain].map((rate) => rate.toLocaleString('en-US'));
        console.log(`| ${kind.title} | ${atOnce} | ${rates.join(' | ')} | ${(invoke / plain).toFixed(2)}x |`);
        if (kind.language === 'node' && invoke < TARGET * plain) isMet = false;
      }
    }
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
  console.log(`\n${isMet ? 'Met' : 'MISSED'}: twice the calls of fetch`);
  if (!isMet) process.exitCode = 1;
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
