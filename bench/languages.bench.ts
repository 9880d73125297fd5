// The runtime before a server, a command and a Lambda handler, each beside the least that could do its work.
import { mkdtempSync, cpSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { median } from './median';
import { type Contender, ours } from './runtime/contenders';
import { load } from './runtime/load';
import { Server } from './runtime/server';
import { bundlePodPrograms } from '../scripts/bundle-pod-programs';
import { EXEC_STYLE, SERVER_STYLE, HEAP_FLAGS } from '../src/contract/child';
import { adapterFolder, PodProgram } from '../src/contract/pod-layout';
import { type RuntimeConfig, RuntimeEnv } from '../src/contract/runtime-config';
import { freePort } from '../test/support/free-port';

const WARM_UP_TURNS = 6;
const TURNS = 21;
const TURN_MS = 500;
const PROGRAMS = join(__dirname, 'runtime/programs');
const SERVER = [process.execPath, join(PROGRAMS, 'bare-node.cjs')];
const COMMAND = ['sed', 's/.*"name":"\\([^"]*\\)".*/{"greeting":"Hello, \\1"}/'];
const work = mkdtempSync(join(tmpdir(), 'cdk8s-fn-bench-'));

interface Pair {
  readonly title: string;
  readonly contenders: readonly [ours: Contender, peer: Contender];
  readonly target?: number;
}

/** The runtime with an adapter among its files, as a pod has it. */
function adapted(settings: Partial<RuntimeConfig> & { style: string }): Contender {
  const { style } = settings;
  const folder = join(work, style);
  for (const name of [PodProgram.node.folder, adapterFolder('node', style)]) {
    cpSync(join(__dirname, '../dist/pod', name), folder, { recursive: true });
  }
  const plain = ours(style, 'node', 'handler', RuntimeEnv.PUBLIC_PORT);
  const config = { ...JSON.parse(plain.env![RuntimeEnv.CONFIG]), drainDelayMs: 0, ...settings };
  return {
    ...plain,
    command: [...plain.command.slice(0, -1), ...HEAP_FLAGS, join(folder, PodProgram.node.main)],
    env: { ...plain.env, [RuntimeEnv.CONFIG]: JSON.stringify(config) },
  };
}

function bare(file: string, args: readonly string[], env?: Record<string, string>): Contender {
  return { name: file, command: [process.execPath, join(PROGRAMS, file), ...args], env, portVariable: 'PORT' };
}

async function pairs(): Promise<Pair[]> {
  const proxy = bare('bare-proxy.cjs', SERVER, { SERVER_PORT: String(await freePort()) });
  const lambda = { client: 'node', processes: 8, fitsMemory: true } as const;
  return [
    {
      title: '`Runtime.server`, against a bare `node:http` proxy',
      contenders: [adapted({ style: SERVER_STYLE, child: { command: SERVER } }), proxy],
      target: 0.85,
    },
    {
      title: '`Runtime.exec`, against bare `spawn`',
      contenders: [
        adapted({ style: EXEC_STYLE, child: { command: COMMAND }, maxConcurrency: 32 }),
        bare('bare-spawn.cjs', COMMAND),
      ],
      target: 0.85,
    },
    {
      title: 'A Lambda handler, against a plain one',
      contenders: [
        adapted({ style: 'lambda', entry: 'lambda.cjs', child: { command: [] }, lambda, maxConcurrency: 100 }),
        ours('plain', 'node', 'handler', RuntimeEnv.PUBLIC_PORT),
      ],
    },
  ];
}

/** The two take turns, so that a busy spell on the machine does not fall on one alone. */
async function compare({ contenders }: Pair): Promise<number[][]> {
  const servers: Server[] = [];
  const turns: number[][] = [];
  try {
    for (const contender of contenders) servers.push(await Server.start(contender));
    while (turns.length < WARM_UP_TURNS + TURNS) {
      turns.push([await load(servers[0], TURN_MS), await load(servers[1], TURN_MS)]);
    }
  } finally {
    await Promise.all(servers.map((server) => server.stop('SIGTERM')));
  }
  return turns.slice(WARM_UP_TURNS);
}

async function main(): Promise<void> {
  await bundlePodPrograms();
  console.log('| | Calls/s | Peer | Ratio | Target |\n|---|--:|--:|--:|--:|');
  for (const pair of await pairs()) {
    const turns = await compare(pair);
    const rates = [0, 1].map((side) => Math.round(median(turns.map((turn) => turn[side]))).toLocaleString('en-US'));
    const ratio = median(turns.map(([own, peer]) => own / peer));
    const isMissed = ratio < (pair.target ?? 0);
    const target = pair.target ? `${pair.target}x${isMissed ? ': MISSED' : ''}` : '';
    console.log(`| ${pair.title} | ${rates.join(' | ')} | ${ratio.toFixed(2)}x | ${target} |`);
    if (isMissed) process.exitCode = 1;
  }
}

void main().finally(() => rmSync(work, { recursive: true, force: true }));
