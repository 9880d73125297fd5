// How soon an edit of a Go function is in a registry, and live under `dev`, beside `go build` and crane.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from './median';
import { locate } from '../test/api/control-plane/programs';
import { TestRegistry } from '../test/images/support/registry';
import { freePort } from '../test/support/free-port';
import { ROOT, run } from '../test/support/run';

/** Below examples/, where this checkout can be imported by its name. */
const PROJECT = join(ROOT, 'examples/.bench-go');
const [OURS, PEER] = ['app/greet', 'peer'].map((folder) => join(PROJECT, folder));
const APP = join(PROJECT, 'app');
const CLI = join(ROOT, 'dist/cli/main.js');
const ROUNDS = 9;
const TARGET = 1.5;
const GIVE_UP_MS = 120_000;

/** Gives what the program now answers, which no build has seen before. */
function edit(folder: string): string {
  const word = randomUUID();
  const code = `package main

import (
	"encoding/json"
	"net/http"
	"os"
)

func main() {
	http.ListenAndServe(os.Getenv("HOST")+":"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		json.NewEncoder(w).Encode("${word}")
	}))
}
`;
  writeFileSync(join(folder, 'main.go'), code);
  return word;
}

function writeProject(host: string): void {
  for (const folder of [OURS, PEER]) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'go.mod'), 'module example.com/greet\n\ngo 1.22\n');
    edit(folder);
  }
  const app = `
    import { App, Chart } from 'cdk8s';
    import { Cluster, Code, Function, Runtime } from 'cdk8s-fn';
    const app = new App();
    Cluster.configure(app, { imageRepository: '${host}/ours', platforms: ['linux/amd64'] });
    new Function(new Chart(app, 'bench'), 'greet', { code: Code.fromAsset('greet'), runtime: Runtime.go({ image: '${host}/base:1' }) });
    app.synth();`;
  writeFileSync(join(APP, 'main.ts'), app);
  writeFileSync(join(APP, 'cdk8s.yaml'), 'app: node --import tsx main.ts\n');
}

async function timed(task: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

function goBuild(): Promise<string> {
  edit(PEER);
  const args = ['build', '-trimpath', '-buildvcs=false', '-ldflags=-s -w', '-o', 'greet', '.'];
  return run('go', args, { cwd: PEER, env: { CGO_ENABLED: '0' } });
}

/** Each round gives the peer's time, and then one of ours for each title. The first warms the caches. */
async function compare(
  rows: readonly [title: string, target?: number][],
  round: () => Promise<number[]>,
): Promise<void> {
  const rounds: number[][] = [];
  await round();
  while (rounds.length < ROUNDS) rounds.push(await round());
  for (const [index, [title, target]] of rows.entries()) {
    const seconds = [index + 1, 0].map((column) => (median(rounds.map((times) => times[column])) / 1000).toFixed(2));
    const ratio = median(rounds.map((times) => times[index + 1] / times[0]));
    const isMissed = ratio > (target ?? Infinity);
    const verdict = target ? `${target}x${isMissed ? ': MISSED' : ''}` : '';
    console.log(`| ${title} | ${seconds.join(' | ')} | ${ratio.toFixed(2)}x | ${verdict} |`);
    if (isMissed) process.exitCode = 1;
  }
}

async function comparePublishing(host: string): Promise<void> {
  const crane = locate('crane');
  const options = { cwd: APP, env: { DOCKER_CONFIG: PROJECT } };
  const rows: [string, number?][] = [
    ['`publish -f dist`, against `go build` and `crane append`', TARGET],
    ['The same, with the synth before it', TARGET],
  ];
  await compare(rows, async () => {
    const peer = await timed(async () => {
      await goBuild();
      await run('tar', ['-cf', 'layer.tar', 'greet'], { cwd: PEER });
      const args = ['append', '-b', `${host}/base:1`, '-t', `${host}/peer:${randomUUID()}`, '-f', 'layer.tar'];
      await run(crane, args, { ...options, cwd: PEER });
    });
    edit(OURS);
    const synth = await timed(() => run(process.execPath, ['--import', 'tsx', 'main.ts'], options));
    const publish = await timed(() => run(process.execPath, [CLI, 'publish', '-f', 'dist'], options));
    return [peer, publish, synth + publish];
  });
}

async function compareDev(): Promise<void> {
  const port = await freePort();
  const untilLive = async (word: string): Promise<void> => {
    for (const deadline = Date.now() + GIVE_UP_MS; Date.now() < deadline; await sleep(10)) {
      const text = await fetch(`http://127.0.0.1:${port}/function/greet`).then((response) => response.text(), String);
      if (text.includes(word)) return;
    }
    throw new Error('`dev` never served the edit.');
  };
  const dev = spawn(process.execPath, [CLI, 'dev', '--port', String(port)], { cwd: APP, stdio: 'ignore' });
  try {
    await untilLive('"');
    await compare([['Live under `dev`, against `go build`', TARGET]], async () => {
      // As between two edits by a person.
      await sleep(2000);
      return [await timed(goBuild), await timed(() => untilLive(edit(OURS)))];
    });
  } finally {
    dev.kill('SIGINT');
    await once(dev, 'exit');
  }
}

async function main(): Promise<void> {
  const registry = await TestRegistry.start();
  try {
    await registry.pushBase('base:1', { cpus: ['amd64'] });
    writeProject(registry.host);
    console.log('| An edit of a Go function | Seconds | Peer | Ratio | Target |\n|---|--:|--:|--:|--:|');
    await comparePublishing(registry.host);
    await compareDev();
  } finally {
    registry.close();
    rmSync(PROJECT, { recursive: true, force: true });
  }
}

void main();
