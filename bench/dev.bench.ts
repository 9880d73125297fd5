// How soon `dev` answers, from its start and from an edit, beside a bare synth of the same app.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from './median';
import { freePort } from '../test/support/free-port';

const ROOT = resolve(__dirname, '..');
/** Below examples/, where this checkout can be imported by its name. */
const PROJECT = join(ROOT, 'examples/.bench');
const NAMES = Array.from({ length: 10 }, (_, index) => `fn${index}`);
const ROUNDS = 5;
const GIVE_UP_MS = 30_000;

const CASES = {
  synth: { title: 'A synth alone' },
  first: { title: 'From `dev` to the first answer', targetMs: 3000 },
  all: { title: 'From `dev` to an answer from all ten' },
  handler: { title: 'From an edit of a handler to its new answer', targetMs: 1000 },
  app: { title: 'From an edit of the app to its new answer' },
} as const satisfies Record<string, { title: string; targetMs?: number }>;
type Round = Record<keyof typeof CASES, number>;

function writeHandler(name: string, version: string): void {
  const code = `export const handler = (): string => \`${version} \${process.env.APP}\`;`;
  writeFileSync(join(PROJECT, 'functions', `${name}.ts`), code);
}

function writeApp(version: string): void {
  const code = `
    import { App, Chart } from 'cdk8s';
    import { Code, Function, Runtime, Source, Trigger } from 'cdk8s-fn';
    const app = new App();
    const chart = new Chart(app, 'bench');
    for (const name of ${JSON.stringify(NAMES)}) {
      const env = { APP: name === 'fn0' ? '${version}' : 'one' };
      const target = new Function(chart, name, { code: Code.fromAsset(\`functions/\${name}.ts\`), runtime: Runtime.NODE_24, env });
      new Trigger(chart, \`\${name}-web\`, { source: Source.http({ host: 'example.com', path: \`/\${name}\` }), target });
    }
    app.synth();`;
  writeFileSync(join(PROJECT, 'main.ts'), code);
}

/** Asks until the answer is the expected one, and gives the time since `start`. */
async function timeUntil(url: string, expected: string, start: number): Promise<number> {
  while (performance.now() - start < GIVE_UP_MS) {
    const text = await fetch(url).then((response) => response.text(), String);
    if (text === expected) return performance.now() - start;
    await sleep(10);
  }
  throw new Error(`${url} never answered "${expected}".`);
}

async function runRound(): Promise<Round> {
  NAMES.forEach((name) => writeHandler(name, 'one'));
  writeApp('one');
  let start = performance.now();
  const { status } = spawnSync(process.execPath, ['--import', 'tsx', 'main.ts'], { cwd: PROJECT, stdio: 'inherit' });
  if (status !== 0) throw new Error('The app does not synthesize.');
  const synth = performance.now() - start;

  const port = await freePort();
  const urls = NAMES.map((name) => `http://127.0.0.1:${port}/${name}`);
  start = performance.now();
  const dev = spawn(process.execPath, [join(ROOT, 'dist/cli/main.js'), 'dev', '--port', String(port)], {
    cwd: PROJECT,
    stdio: 'ignore',
  });
  try {
    const first = await timeUntil(urls[9], 'one one', start);
    const all = Math.max(...(await Promise.all(urls.map((url) => timeUntil(url, 'one one', start)))));
    const afterEdit = async (edit: () => void, expected: string): Promise<number> => {
      // As between two edits by a person.
      await sleep(3000);
      edit();
      return timeUntil(urls[0], expected, performance.now());
    };
    const handler = await afterEdit(() => writeHandler(NAMES[0], 'two'), 'two one');
    return { synth, first, all, handler, app: await afterEdit(() => writeApp('two'), 'two two') };
  } finally {
    dev.kill('SIGINT');
    await once(dev, 'exit');
  }
}

async function main(): Promise<void> {
  mkdirSync(join(PROJECT, 'functions'), { recursive: true });
  writeFileSync(join(PROJECT, 'cdk8s.yaml'), 'app: node --import tsx main.ts\n');
  const rounds: Round[] = [];
  try {
    while (rounds.length < ROUNDS) rounds.push(await runRound());
  } finally {
    rmSync(PROJECT, { recursive: true, force: true });
  }

  const medianOf = (name: string): number => median(rounds.map((round) => round[name as keyof Round]));
  console.log('| Ten TypeScript functions | Seconds | Against a synth | Target |\n|---|--:|--:|--:|');
  for (const [name, { title, ...goal }] of Object.entries(CASES)) {
    const ms = medianOf(name);
    const isMissed = 'targetMs' in goal && ms >= goal.targetMs;
    const target = 'targetMs' in goal ? `under ${goal.targetMs / 1000} s${isMissed ? ': MISSED' : ''}` : '';
    console.log(`| ${title} | ${(ms / 1000).toFixed(2)} | ${(ms / medianOf('synth')).toFixed(2)}x | ${target} |`);
    if (isMissed) process.exitCode = 1;
  }
}

void main();
